// Answers what named subscriptions ask of the logs that this shard has. One shard's thread only.
#pragma once

#include <map>
#include <set>
#include <tuple>

#include "dataplane/log/log.h"
#include "dataplane/stream/pooled_map.h"
#include "dataplane/streaming/fwd.h"
#include "dataplane/streaming/replication.h"

namespace switchyard {

inline log::Name dead_letters_of(stream::SubscriptionId id) { return {id, 0, log::Kind::dead}; }

class NamedFetches {
 public:
  NamedFetches(Runtime& runtime, Commits& commits, Replication* const& replication,
               NamedSubscriptions& named);

  void receive(const record::Fetch& asked);
  void note_grown(std::span<const log::Name> logs);
  // The stream may have watches of subscriptions that have gone, which `prune` is to forget.
  void doubt(stream::StreamId id) { doubted_.insert(id); }
  void prune();

 private:
  using Key = std::tuple<stream::StreamId, std::uint32_t, stream::SubscriptionId>;

  void answer(const record::Fetch& asked, const log::Reading& reading);
  log::Log* log_for(const record::Fetch& asked) const;

  Runtime& runtime_;
  Commits& commits_;
  Replication* const& replication_;
  NamedSubscriptions& named_;
  // At most one for each partition of each subscription.
  std::map<Key, record::Fetch, std::less<>, PoolAllocator<std::pair<const Key, record::Fetch>>>
      watches_;
  std::set<stream::StreamId> doubted_;
};

}  // namespace switchyard
