// Decides what a shard's thread does after each turn: go on, spin or sleep. That thread only.
#pragma once

#include "dataplane/shard/shard.h"

namespace switchyard {

class IdleStrategy {
 public:
  IdleStrategy(Shard& shard, bool busy_poll, bool shares_cpu)
      : shard_(shard), busy_poll_(busy_poll), shares_cpu_(shares_cpu) {}

  // How the next turn is to wait, given the work that the last one found.
  io::Wait after(std::size_t work);

 private:
  Shard& shard_;
  const bool busy_poll_;
  const bool shares_cpu_;  // With another shard.
  Instant last_work_;
};

}  // namespace switchyard
