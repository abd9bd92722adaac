// Writes assignments to etcd: those that this node's leaders propose, and on the coordinator, which
// is the first live node, the planner's. Each is a comparison, so two coordinators do no harm. Any
// thread but a shard's.
#pragma once

#include "control/cluster/lease.h"
#include "control/placement/planner.h"

namespace switchyard::cluster {

class AssignmentWriter {
 public:
  // After this, a dead node's replicas are made anew on others.
  static constexpr Duration kLongDead = std::chrono::minutes(5);

  using Directory = std::function<std::shared_ptr<const stream::Directory>()>;

  AssignmentWriter(Etcd& etcd, EtcdWatcher& watcher, const Lease& lease, NodeId self)
      : etcd_(etcd), watcher_(watcher), lease_(lease), self_(self) {}

  void start(Warn warn, Directory directory);
  void stop() { worker_.stop(); }
  void nudge() { worker_.nudge(); }
  void propose(const Proposal& proposal);
  // So that the answer to a new stream need not wait for the coordinator. It throws nothing.
  void place_new(const stream::Directory& directory);

 private:
  Duration step();
  void coordinate(const EtcdSnapshot& snapshot, std::map<ReplicaGroup, Etcd::Swap>& swaps);
  void write(const std::map<ReplicaGroup, Etcd::Swap>& swaps);

  Etcd& etcd_;
  EtcdWatcher& watcher_;
  const Lease& lease_;
  const NodeId self_;
  Directory directory_;
  std::map<NodeId, Instant> dead_since_;
  Instant next_balance_;
  std::mutex mutex_;
  std::map<ReplicaGroup, Assignment> proposed_;
  Worker worker_;
};

}  // namespace switchyard::cluster
