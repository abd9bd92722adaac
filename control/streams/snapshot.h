// Every namespace, stream and subscription: what was asked for, and what that compiles to. A copy
// shares all that it does not change. Immutable once it is shared, and then any thread may read it.
#pragma once

#include "control/streams/documents.h"

namespace switchyard {

struct StreamSnapshot {
  stream::Directory directory;
  // A namespace that only its streams imply has none.
  NamedSet<StreamDefinition> definitions;
  std::size_t partitions = 0;
  std::size_t subscriptions = 0;

  // By path. Each throws a Refusal when there is none.
  const stream::Space& space_at(std::string_view path) const;
  const stream::Stream& stream_at(std::string_view path) const;
  const stream::Subscription& subscription_at(std::string_view path) const;

  // In the order of their names.
  std::vector<const stream::Stream*> streams_in(std::string_view space) const;
  bool has_streams_in(std::string_view space) const;
  // Null when the definition has it so, and when there is no definition.
  const Json& field_of(std::string_view path, std::string_view name) const;
};

// The sections that are not empty, for a document of rules.
Json::Object describe_streams(const StreamSnapshot& snapshot);

// One figure of each partition.
stream::Offsets read_gauges(const stream::Stream& stream, Counter stream::PartitionGauge::*which);
std::uint64_t stored_bytes(const stream::Stream& stream);
// 0 when nothing is unacknowledged.
std::chrono::milliseconds oldest_unacknowledged_age(const stream::Subscription& subscription);

}  // namespace switchyard
