// Decides what a shard's thread does after each turn: go on, spin, nap or sleep. That thread only.
#pragma once

#include "dataplane/shard/shard.h"

namespace switchyard {

class IdleStrategy {
 public:
  IdleStrategy(Shard& shard, IdleSettings settings, bool shares_cpu, bool polls_device);

  // How long the next turn may wait, given the work that the last one found.
  Duration after(std::size_t work);

 private:
  bool should_coalesce();

  Shard& shard_;
  const IdleSettings settings_;
  const bool shares_cpu_;  // With another shard.
  const bool polls_device_;
  Instant last_work_;

  Instant period_start_;
  std::uint64_t receives_before_period_ = 0;
  std::uint64_t receives_before_turn_ = 0;
  bool fleet_is_busy_ = false;
};

}  // namespace switchyard
