#include "dataplane/forwarding/readiness.h"

namespace switchyard::cluster {

std::size_t Readiness::advance() {
  if (is_counted_ || !peers_.started_at()) return 0;
  const ClusterMetadata& metadata = peers_.metadata();
  for (const NodeId node : metadata.known - outdated_) {
    if (metadata.members[node].is_outdated) outdated_.add(node);
  }
  for (const NodeId node : peers_.awaited() | (outdated_ & metadata.known)) {
    const bool is_patient =
        outdated_.contains(node) || runtime_.now - *peers_.started_at() < PeerRpc::kPatience;
    if (!announcer_.is_known_to(node)) return 0;
    for (std::uint32_t shard = runtime_.index; shard < peers_.metadata().members[node].shards;
         shard += runtime_.fabric.shards()) {
      const std::uint32_t source = source_of({node, static_cast<ShardIndex>(shard)});
      if (!interests_.is_ready(source) && (is_patient || peers_.hosts(source))) return 0;
    }
  }
  // Only QoS 0 needs this, so a partition without a leader is not awaited for long.
  if (!sessions_.knows_routes() && runtime_.now - *peers_.started_at() < std::chrono::seconds(1))
    return 0;
  is_counted_ = true;
  peers_.node_state.ready_shards.fetch_add(1);
  for (ShardIndex shard = 0; shard < runtime_.fabric.shards(); ++shard)
    runtime_.fabric.port(shard).doorbell.ring();
  return 1;
}

}  // namespace switchyard::cluster
