// Sends a node the retained values and removals that it may have missed. It keeps the newer of its
// own and these. One shard's thread only.
#pragma once

#include "dataplane/node/switchboard.h"

namespace switchyard::node {

class Repairs {
 public:
  Repairs(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  // It gets all of this shard's, and then `Ready`.
  void note_connected(NodeId node) { walks_[node] = {}; }
  // What it published last may have reached only some nodes.
  void note_death(NodeId dead);
  std::size_t advance();

 private:
  struct Walk {
    std::string from;
    NodeId stamper = cluster::kNoNode;  // Only its values, from `since` on.
    Instant since;
  };

  bool step(NodeId node, Walk& walk);

  Agent& agent_;
  Shard& shard_;
  std::map<NodeId, Walk> walks_;
};

}  // namespace switchyard::node
