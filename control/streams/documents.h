// Namespaces, streams and subscriptions, as JSON. Each is known by its path: "namespace",
// "namespace/name" or "namespace/name/sub". Reading throws a Refusal. Any thread.
#pragma once

#include "control/common/field.h"
#include "dataplane/stream/directory.h"

namespace switchyard {

inline constexpr std::size_t kMostNamespaces = 10'000;
inline constexpr std::size_t kMostStreams = 10'000;
inline constexpr std::size_t kMostPartitionsInAll = 16'384;
inline constexpr std::size_t kMostSubscriptionsOfAStream = 256;
inline constexpr std::size_t kMostSubscriptionsInAll = 10'000;

// A position in a stream, as `start` and a seek give it.
struct StreamPosition {
  enum class Kind : std::uint8_t { earliest, latest, time };

  Kind kind = Kind::latest;
  WallTime time;

  std::string text() const;
  bool operator==(const StreamPosition&) const = default;
};

// What was asked for. Immutable once it is shared.
struct StreamDefinition {
  std::string name;     // The path.
  Json::Object fields;  // All of them, in one fixed form, so that equal ones are written alike.
};

struct NamespaceDraft {
  StreamDefinition definition;
  std::string field;  // Where it stands in its document, with a dot. Empty at the top.
  std::uint64_t max_bytes = 0;
};

struct StreamDraft {
  StreamDefinition definition;
  std::string field;
  stream::Stream stream;  // Without what it keeps for life: its id, gauges and so on.
  std::uint32_t partitions = 1;
};

struct SubscriptionDraft {
  StreamDefinition definition;  // Without `start`, which one that exists may leave out.
  std::string field;
  stream::Subscription subscription;  // Without its id and its offsets.
  std::optional<StreamPosition> start;
};

// The part of a document of rules that is about streams.
struct StreamsDocument {
  std::vector<NamespaceDraft> spaces;
  std::vector<StreamDraft> streams;
  std::vector<SubscriptionDraft> subscriptions;
};

// Each takes back what a GET gave, and passes over the figures in it.
NamespaceDraft read_space(const std::string& path, const Field& body);
StreamDraft read_stream(const std::string& path, const Field& body);
SubscriptionDraft read_subscription(const std::string& path, const Field& body);
StreamsDocument read_streams(const Json& rules);

StreamPosition read_position(const Field& field);

// The path without its last name, and that name.
std::string_view parent_of(std::string_view path);
std::string_view last_name_of(std::string_view path);

}  // namespace switchyard
