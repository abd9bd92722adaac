// Empties a draining node over about twenty seconds: disconnects its clients, and has other nodes
// take the sessions of those that are away. One shard's thread only.
#pragma once

#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Shedding {
 public:
  Shedding(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  void tick();

 private:
  Agent& agent_;
  Shard& shard_;
  std::uint64_t each_tick_ = 0;
  std::uint32_t next_session_ = 0;
  std::size_t turn_ = 0;
};

}  // namespace switchyard::node
