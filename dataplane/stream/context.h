// What the parts of one `Dispatcher` share. The owning shard's thread only.
#pragma once

#include <memory>

#include "dataplane/base/pool.h"
#include "dataplane/stream/dispatcher_host.h"

namespace switchyard::stream {

// These bound a subscription's memory, whatever its backlog.
struct MemoryLimits {
  std::size_t tracked = 100'000;    // Past this many unacknowledged messages, no read begins.
  std::size_t tracked_idle = 1024;  // The same while nobody consumes.
  std::size_t ahead = 8192;         // Messages that are read before a consumer has room for them.
  std::size_t ahead_bytes = 2 * kMiB;
  std::size_t payload_bytes =
      8 * kMiB;  // Payloads past this are dropped, and read again when they are due.
  std::size_t behind_stuck_key =
      64;  // Messages tracked for a stuck key. Later ones are only counted.
  std::size_t parked_keys = 4096;
  std::size_t consumers = 4096;
  std::size_t indexed_letters = 32'768;
  std::size_t purges = 256;  // Purged ranges between redriven dead letters that are still unread.
  std::uint32_t read_bytes = 128 * kKiB;
};

// Which messages a subscription keeps in order.
enum class Ordering : std::uint8_t { none, partition, key };

struct Context {
  Ordering ordering() const {
    if (subscription->type == SubscriptionType::shared) return Ordering::none;
    return subscription->type == SubscriptionType::key_shared ? Ordering::key : Ordering::partition;
  }
  bool selects(const mqtt::Publish& fields) const {
    return subscription->topics.contains(fields.topic) &&
           (!subscription->filter || subscription->filter->matches(fields.properties));
  }
  SubscriptionGauge& gauge() const { return *subscription->gauge; }

  Pool& pool;
  DispatcherHost& host;
  std::shared_ptr<const Stream> stream;
  std::shared_ptr<const Subscription> subscription;
  std::uint64_t seed = 0;  // Secret, and different in every run.
  MemoryLimits limits;
  Instant now;
  WallTime wall;
  bool is_idle = true;       // Nobody has consumed for a while.
  bool has_changed = false;  // Since the cursor was last stored.
};

}  // namespace switchyard::stream
