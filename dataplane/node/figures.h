// Keeps the gauges of the partitions and subscriptions that other nodes lead, by asking those once
// a second. One shard's thread only.
#pragma once

#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Figures {
 public:
  Figures(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  // Asks now. The token says when every connected node has answered.
  std::uint32_t poll();
  bool has_answers(std::uint32_t token) const;
  void tick();

  void receive(const Caller& caller, const frame::Poll& poll);
  void receive(NodeId node, const frame::Figures& figures, Bytes tail);

 private:
  Agent& agent_;
  Shard& shard_;
  std::uint32_t last_token_ = 0;
  std::array<std::uint32_t, cluster::kLastNode + 1> answered_{};
  Instant next_poll_;
};

}  // namespace switchyard::node
