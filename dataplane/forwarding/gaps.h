// Disconnects the clean sessions that may have missed a message at QoS 1 or 2, because this node
// and another could not reach each other. Their clients then know to start afresh. One shard's
// thread only.
#pragma once

#include "dataplane/peers/peer_rpc.h"

namespace switchyard::cluster {

class Gaps {
 public:
  Gaps(Runtime& runtime, Connections& connections, PeerRpc& peers)
      : runtime_(runtime), connections_(connections), peers_(peers) {}

  // A subscription is being acknowledged, although these nodes have not heard of it.
  void note_unheard(NodeSet nodes);
  // The node has this shard's filters again.
  void note_heard(NodeId node, bool was_serving);
  void receive(const Caller& caller, const frame::Missed& missed);

 private:
  void disconnect(Instant subscribed_since);

  Runtime& runtime_;
  Connections& connections_;
  PeerRpc& peers_;
  std::map<NodeId, Instant> unheard_since_;
};

}  // namespace switchyard::cluster
