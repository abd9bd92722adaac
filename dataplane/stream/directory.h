// Every stream and named subscription, as the shards get them: one immutable snapshot. Any thread.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/access/expression.h"
#include "dataplane/base/counter.h"
#include "dataplane/base/shared_map.h"
#include "dataplane/base/time.h"
#include "dataplane/stream/attribute_filter.h"
#include "dataplane/stream/topic_set.h"

namespace switchyard::stream {

// Streams and subscriptions take their ids from one count, from 1, and none is ever used again.
using StreamId = std::uint32_t;
using SubscriptionId = std::uint32_t;
inline constexpr std::uint32_t kLastId = (1U << 26) - 1;
inline constexpr std::uint32_t kMostPartitions = 1024;

// An offset for each partition. A partition that it does not reach has 0.
using Offsets = std::vector<std::uint64_t>;

enum class Routing : std::uint8_t { round_robin, single_partition };
enum class SubscriptionType : std::uint8_t { exclusive, failover, shared, key_shared };

// A partition's figures, for what is on disk. Its shard writes them.
struct alignas(kCacheLine) PartitionGauge {
  Counter first_offset;
  Counter next_offset;
  Counter bytes;
  Counter oldest_sealed_ms;  // When its first segment was last written. 0 if it has no other.
  Counter is_own;            // In a cluster: this node leads it, so the figures are first-hand.
};

inline constexpr Counter PartitionGauge::*kPartitionFigures[] = {
    &PartitionGauge::first_offset, &PartitionGauge::next_offset, &PartitionGauge::bytes,
    &PartitionGauge::oldest_sealed_ms};

// A subscription's figures. Its owner writes them, a few times a second or more.
struct alignas(kCacheLine) SubscriptionGauge {
  Counter backlog;
  Counter oldest_unacknowledged_ms;  // When that message was stored. 0 for none.
  Counter consumers;
  Counter dead;  // Kept, and not redriven.
  // Totals since the broker started.
  Counter delivered;
  Counter acknowledged;
  Counter redeliveries;
  Counter dead_lettered;
  Counter lost;    // Taken from its backlog by retention, or by a repair.
  Counter is_own;  // As for a partition.
  // In a cluster, only its leader has these.
  Counter dead_bytes;  // Of those that `dead` counts.
  Counter exhausted;   // Out of attempts, and waiting to become dead letters.
};

inline constexpr Counter SubscriptionGauge::*kSubscriptionFigures[] = {
    &SubscriptionGauge::backlog,      &SubscriptionGauge::oldest_unacknowledged_ms,
    &SubscriptionGauge::consumers,    &SubscriptionGauge::dead,
    &SubscriptionGauge::delivered,    &SubscriptionGauge::acknowledged,
    &SubscriptionGauge::redeliveries, &SubscriptionGauge::dead_lettered,
    &SubscriptionGauge::lost};

struct Subscription {
  struct DeadLetterPolicy {
    access::Template topic;
    std::uint32_t max_attempts = 5;
  };

  SubscriptionId id = 0;
  std::string name;
  SubscriptionType type = SubscriptionType::shared;
  Offsets start;  // Where it starts reading, until it has stored a cursor.
  TopicSet topics;
  std::optional<AttributeFilter> filter;
  Duration ack_deadline = std::chrono::seconds(60);
  Duration least_retry = std::chrono::seconds(1);
  Duration most_retry = std::chrono::seconds(60);
  std::optional<DeadLetterPolicy> dead_letter;
  // The same object in every later snapshot.
  std::shared_ptr<SubscriptionGauge> gauge = std::make_shared<SubscriptionGauge>();
};

struct Stream {
  StreamId id = 0;
  std::string space;
  std::string name;
  TopicSet topics;
  Routing routing = Routing::round_robin;
  std::optional<access::Template> key;
  std::chrono::milliseconds max_age{0};  // 0: no limit.
  std::uint64_t max_bytes = 0;           // The same.
  std::uint32_t replicas = 0;            // In a cluster. 0: the default.
  std::uint32_t min_in_sync = 0;         // The same.
  // One for each partition, and the same objects in every later snapshot.
  std::vector<std::shared_ptr<PartitionGauge>> gauges;
  // For each time that partitions were added, oldest first: the next offsets of those before.
  std::vector<Offsets> growths;
  std::map<std::string, std::shared_ptr<const Subscription>, std::less<>> subscriptions;

  std::uint32_t partitions() const { return static_cast<std::uint32_t>(gauges.size()); }
  std::size_t shard_of(std::uint32_t partition, std::size_t shards) const {
    return (id + partition) % shards;
  }
};

// The shard that runs a subscription, and keeps its cursor and its dead letters.
inline std::size_t owner_of(SubscriptionId id, std::size_t shards) { return id % shards; }

struct Space {
  std::uint64_t max_bytes = 0;  // Past it, its streams refuse messages. 0: no limit.
  // The same object in every later snapshot. Each shard adds its own bytes. Relaxed: it is only a
  // limit.
  std::shared_ptr<std::atomic<std::uint64_t>> bytes =
      std::make_shared<std::atomic<std::uint64_t>>(0);
};

struct Directory {
  SharedMap<StreamId, std::shared_ptr<const Stream>> streams;
  SharedMap<std::string, StreamId> ids;  // By "namespace/name".
  SharedMap<std::string, Space> spaces;  // At least those that have a stream.
  // The highest id ever given. Files with an unused id up to this are left over from a deletion.
  // Files with a higher id mean that the store is older than the log.
  std::uint32_t last_id = 0;

  const Stream* find(StreamId id) const {
    const auto found = streams.find(id);
    return found == streams.end() ? nullptr : found->second.get();
  }
  // Replaces any stream with the same id. Its namespace is made if it is new.
  void put(std::shared_ptr<const Stream> stream) {
    const StreamId id = stream->id;
    ids.set(stream->space + '/' + stream->name, id);
    if (!spaces.contains(stream->space)) spaces.set(stream->space, {});
    streams.set(id, std::move(stream));
  }
  // The namespace is made if it is new.
  void limit_space(const std::string& name, std::uint64_t max_bytes) {
    Space space = spaces.contains(name) ? spaces.at(name) : Space();
    space.max_bytes = max_bytes;
    spaces.set(name, std::move(space));
  }
};

}  // namespace switchyard::stream
