// The limits that an operator may set, of which each shard has a copy, and those on watches.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "dataplane/base/bytes.h"
#include "dataplane/base/overflow.h"
#include "dataplane/base/time.h"

namespace switchyard {

inline constexpr std::size_t kMostWatches = 16;
inline constexpr Duration kWatchLife = std::chrono::seconds(30);  // After the last fetch.

struct Limits {
  std::size_t max_packet_bytes = 16 * kMiB;
  std::size_t max_topic_levels = 256;
  std::size_t max_subscriptions = 100'000;  // Of one client.
  // Of those. A member tells each of its groups whenever it comes, goes or falls behind.
  std::size_t max_shared_subscriptions = 1000;
  std::size_t max_queue_bytes = 16 * kMiB;  // Of one subscriber.
  Overflow overflow = Overflow::end_session;
  // A session's queue goes on in a log, up to these. With 0 it stays in memory.
  std::size_t max_backlog_bytes = 1024 * kMiB;
  std::size_t max_total_backlog_bytes = 16'384 * kMiB;
  std::uint32_t max_session_expiry_seconds = 0;    // 0: whatever the client asks for.
  std::size_t max_quarantine_bytes = 1024 * kMiB;  // Of the whole broker.
  Duration hold_timeout = std::chrono::seconds(30);
  Duration connect_timeout = std::chrono::seconds(10);

  // For the whole broker. The shards split memory and sessions evenly.
  std::size_t max_connections = 0;   // 0: what the descriptor limit allows.
  std::size_t max_memory_bytes = 0;  // 0: half of what the machine or cgroup allows.
  std::size_t max_sessions = 10'000'000;

  std::uint16_t max_keep_alive_seconds = 0;  // 0: whatever the client asks for.
  std::uint16_t receive_maximum = 1024;      // QoS 2 messages that a client has not released.
  std::uint16_t max_inflight = 4096;         // Messages sent to a client and not acknowledged.
  std::uint16_t max_topic_aliases = 64;      // In each direction.
};

}  // namespace switchyard
