// What an operator may see of the nodes, and do to them. Each call may throw a Refusal. Any thread
// but a shard's.
#pragma once

#include "control/cluster/etcd_watcher.h"
#include "dataplane/stream/directory.h"

namespace switchyard::cluster {

// How many replica groups a node has a part in.
struct NodeRoles {
  std::size_t leads = 0;
  std::size_t replicas = 0;
  std::size_t out_of_sync = 0;
  std::size_t only_in_sync = 0;
};
// By node. What has no live leader counts as led by none.
std::array<NodeRoles, kLastNode + 1> roles_of(const ClusterMetadata& metadata);

// The one node that runs the links, or none.
inline NodeId host_of_links(const ClusterMetadata& metadata) {
  return metadata.leader_of(ReplicaGroup::of_links());
}

class NodeMembership {
 public:
  NodeMembership(Etcd& etcd, const EtcdWatcher& watcher) : etcd_(etcd), watcher_(watcher) {}

  static NodeId id_of(const EtcdSnapshot& snapshot, Bytes name);
  // These two give false when they change nothing. A drain that is under way can still be forced.
  bool drain(Bytes name, bool is_forced, const stream::Directory& directory);
  bool resume(Bytes name);
  void remove(Bytes name, bool is_forced, const stream::Directory& directory);

 private:
  void write(const Etcd::Swap& swap);
  void replace(const EtcdSnapshot& snapshot, NodeId id, const NodeRecord& record);

  Etcd& etcd_;
  const EtcdWatcher& watcher_;
};

}  // namespace switchyard::cluster
