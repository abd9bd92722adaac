// What one shard's TCP/IP counts. That shard writes them; any thread reads them.
#pragma once

#include <cstdint>
#include <string_view>

#include "dataplane/base/counter.h"

namespace switchyard::tcp {

enum class Count : std::uint8_t {
  // Totals since the start.
  frames_received,
  frames_sent,
  frames_steered,
  segments_resent,
  fast_recoveries,
  timeouts,
  window_probes,
  cookies_sent,
  cookies_accepted,
  challenges_sent,
  resets_sent,
  resets_received,
  abandoned,
  path_mtu_cuts,
  // Present values.
  connections,
  half_open,
  closing,
  time_wait,
  memory_bytes,
  count,
};

// Why a frame, or its data, was dropped.
enum class Drop : std::uint8_t {
  malformed,
  cut_short,
  bad_checksum,
  unfinished_checksum,
  unsupported,
  fragment,
  not_ours,
  bad_source,
  address_conflict,
  no_connection,
  out_of_window,
  bad_acknowledgement,
  bad_timestamp,
  no_memory,
  steering_full,
  transmit_full,
  count,
};

std::string_view name_of(Drop reason);

class StackCounters {
 public:
  Counter& operator[](Count which) { return counts_[which]; }
  Counter& operator[](Drop which) { return drops_[which]; }

 private:
  Counters<Count> counts_;
  Counters<Drop> drops_;
};

}  // namespace switchyard::tcp
