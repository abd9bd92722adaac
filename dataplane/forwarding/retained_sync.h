// Sends a node the retained values and removals that it may have missed. It keeps the newer of its
// own and these. One shard's thread only.
#pragma once

#include "dataplane/forwarding/forwarder.h"

namespace switchyard::cluster {

class RetainedSync final : public PeerObserver {
 public:
  RetainedSync(Runtime& runtime, Retained& retained, PeerRpc& peers, Forwarder& forwarder)
      : runtime_(runtime), retained_(retained), peers_(peers), forwarder_(forwarder) {}

  // It gets all of this shard's retained messages, and then `Ready`.
  void note_connected(NodeId node) override { walks_[node] = {}; }
  // What a node published just before it died may have reached only some of the others.
  void note_metadata(const ClusterMetadata& before) override;
  std::size_t advance();

 private:
  struct Walk {
    std::string from;
    NodeId stamper = kNoNode;  // Only its values, from `since` on.
    Instant since;
  };

  bool step(NodeId node, Walk& walk);

  Runtime& runtime_;
  Retained& retained_;
  PeerRpc& peers_;
  Forwarder& forwarder_;
  std::map<NodeId, Walk> walks_;
};

}  // namespace switchyard::cluster
