#include "dataplane/peers/peer_tasks.h"

#include "dataplane/peers/peer_rpc.h"

namespace switchyard::cluster {

NodeSettings settings_for(NodeState& node_state, std::shared_ptr<const ClusterMetadata> metadata,
                          const Clock& clock) {
  const std::uint32_t session_partitions = metadata->session_partitions;
  return {.id = node_state.self,
          .wall_lead = clock.wall().time_since_epoch() - clock.now().time_since_epoch(),
          .session_partitions = session_partitions,
          .state = &node_state,
          .metadata = std::move(metadata)};
}

Task install(std::shared_ptr<const ClusterMetadata> metadata) {
  return [metadata = std::move(metadata)](PeerRpc& peers) { peers.install(metadata); };
}

// What other nodes send must find the retained messages and the routes as they were stored.
Task admit(io::Handle handle, PeerIdentity identity) {
  return [handle, identity](io::Transport& transport, Recovery& recovery, PeerRpc& peers) {
    if (recovery.has_restored()) {
      peers.admit(handle, identity);
    } else {
      transport.discard(handle);
    }
  };
}

Task note_failed_dial(NodeId node) {
  return [node](PeerRpc& peers) { peers.note_failed_dial(node); };
}

}  // namespace switchyard::cluster
