// One shard's counters. That shard writes them; any thread reads them.
#pragma once

#include <tuple>

#include "dataplane/base/bytes.h"
#include "dataplane/base/counter.h"
#include "dataplane/base/histogram.h"
#include "dataplane/values/causes.h"

namespace switchyard {

enum class Stat : std::uint8_t {
  // Totals since the start.
  accepted,
  accept_failures,
  connects,
  sessions_expired,
  sessions_cut_off,
  bytes_received,
  bytes_sent,
  publishes_received,
  publishes_sent,
  other_packets_received,
  other_packets_sent,
  publishes_forwarded,
  holds,
  throttled,
  notices_suppressed,
  commits,
  stored_bytes,     // Committed, each counted once.
  stream_messages,  // Appended to partitions.
  storage_errors,
  damaged_reads,
  samples_too_long,
  quarantined,
  sent_to_nodes,  // Messages, for subscribers and as retained values.
  received_from_nodes,
  replicated_bytes,  // Sent to followers.
  peer_connections_lost,
  // Present values.
  clients_connected,
  sessions,
  subscriptions,
  retained,
  memory_bytes,
  quarantine_bytes,
  backlog_bytes,  // That sessions have spilled.
  count,
};

class alignas(kCacheLine) Stats {
 public:
  template <typename Which>
  Counter& operator[](Which which) {
    return std::get<Counters<Which>>(counters_)[which];
  }
  template <typename Which>
  const Counter& operator[](Which which) const {
    return std::get<Counters<Which>>(counters_)[which];
  }

  Histogram turns;  // Those that found work.
  Histogram commits;

 private:
  std::tuple<Counters<Stat>, Counters<CloseCause>, Counters<DropCause>> counters_;
};

}  // namespace switchyard
