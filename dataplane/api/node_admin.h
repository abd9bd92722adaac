// What the control plane may ask of the shards of a cluster's node. Any thread but a shard's. A
// call that has a result waits for the shards.
#pragma once

#include "dataplane/api/peer_socket.h"
#include "dataplane/cluster/node_state.h"
#include "dataplane/layers/shared_layers.h"

namespace switchyard {

class Fabric;

class NodeAdmin {
 public:
  // Stands for a partition that this node does not lead.
  static constexpr std::uint64_t kElsewhere = UINT64_MAX;

  NodeAdmin(Fabric& fabric, layers::SharedLayers& layers) : fabric_(fabric), layers_(layers) {}

  Result<> install(const std::shared_ptr<const cluster::ClusterMetadata>& metadata);
  bool takes_peers() const;
  void admit(PeerSocket connection, const cluster::PeerIdentity& identity);
  void note_failed_dial(const cluster::DialRequest& request);
  // Those to which every shard has a peer connection.
  Result<cluster::NodeSet> connected();

  // The gauges then have what each connected leader had at the call, or later.
  Result<> refresh_gauges();
  // Stops a stream until the next `install` of a directory, and waits until all that this node has
  // taken for it has been acknowledged.
  Result<> fence(stream::StreamId id);
  // As in `StreamAdmin`, for the partitions that this node leads.
  Result<stream::Offsets> offsets_at(const stream::Stream& stream, WallTime time);

 private:
  Fabric& fabric_;
  layers::SharedLayers& layers_;
};

}  // namespace switchyard
