// Disconnects the clients of a draining node over about twenty seconds. Their sessions are in their
// partitions, which the planner moves. One shard's thread only.
#pragma once

#include "dataplane/ownership/handovers.h"

namespace switchyard::cluster {

class NodeDrain final : public PeerObserver {
 public:
  NodeDrain(Runtime& runtime, Connections& connections, PeerRpc& peers, Relays& relays,
            Handovers& handovers)
      : runtime_(runtime), connections_(connections), peers_(peers), relays_(relays),
        handovers_(handovers) {}

  void tick() override;

 private:
  // False if it is no client of this node.
  bool shed(Connection& connection);

  Runtime& runtime_;
  Connections& connections_;
  PeerRpc& peers_;
  Relays& relays_;
  Handovers& handovers_;
  std::size_t each_tick_ = 0;
  std::uint32_t next_connection_ = 0;
};

}  // namespace switchyard::cluster
