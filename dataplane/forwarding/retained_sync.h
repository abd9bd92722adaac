// Sends a node the retained values and removals that it may have missed. It keeps the newer of its
// own and these. A node that has had them all gets a mark each second. One shard's thread only.
#pragma once

#include "dataplane/forwarding/forwarder.h"
#include "dataplane/forwarding/removal_horizon.h"

namespace switchyard::cluster {

class RetainedSync final : public PeerObserver {
 public:
  RetainedSync(Runtime& runtime, Commits& commits, Retained& retained, PeerRpc& peers,
               Forwarder& forwarder);

  // It gets all of this shard's retained messages, and then `Ready`.
  void note_connected(NodeId node) override;
  // What a node published just before it died may have reached only some of the others.
  void note_metadata(const ClusterMetadata& before) override;
  void tick() override;
  std::size_t advance();

 private:
  struct Walk {
    std::string from;
    bool is_whole = true;  // Otherwise only what `departed_` have stamped since the horizon.
  };
  // The values from `RetainedProgress` when the last whole walk for a node began.
  struct Covered {
    std::uint64_t gaps = 0;
    std::uint64_t asked = 0;
  };

  void resync_if_due(NodeId node);
  bool may_be_missed(Stamp stamp) const;
  bool step(NodeId node, Walk& walk);

  Runtime& runtime_;
  Retained& retained_;
  PeerRpc& peers_;
  Forwarder& forwarder_;
  RemovalHorizon horizon_;
  std::map<NodeId, Walk> walks_;
  std::array<Covered, kLastNode + 1> covered_;
  // When each node was last seen to die. Until there is a horizon, any node may have.
  std::array<std::uint64_t, kLastNode + 1> departed_{};
  Instant next_mark_;
};

}  // namespace switchyard::cluster
