// What the control plane may ask of a shard's peer connections.
#pragma once

#include "dataplane/cluster/node_state.h"
#include "dataplane/io/transport.h"
#include "dataplane/runtime/task.h"

namespace switchyard {
struct NodeSettings;
}

namespace switchyard::cluster {

// `node_state` must outlive the shards. They begin with `metadata`.
NodeSettings settings_for(NodeState& node_state, std::shared_ptr<const ClusterMetadata> metadata,
                          const Clock& clock);

Task install(std::shared_ptr<const ClusterMetadata> metadata);
// For the shard whose number is `identity.shard`, modulo this node's number of shards.
Task admit(io::Handle handle, PeerIdentity identity);
Task note_failed_dial(NodeId node);

}  // namespace switchyard::cluster
