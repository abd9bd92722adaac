// Keeps this node live in etcd, and tells the shards how long they may rely on that. Any thread but
// a shard's.
#pragma once

#include "control/cluster/etcd_watcher.h"

namespace switchyard::cluster {

class Lease {
 public:
  // The shortest that etcd grants by default. A failover waits for it.
  static constexpr std::chrono::seconds kLife{2};

  Lease(Etcd& etcd, EtcdWatcher& watcher, NodeState& node_state)
      : etcd_(etcd), watcher_(watcher), node_state_(node_state) {}

  // It may throw a Refusal. Gives the revision from which the node is live.
  std::int64_t acquire();
  void start(const Warn& warn);
  // Asks the coordinator to take from this node all that it leads. False if etcd did not hear it.
  bool announce_leaving();
  // The node counts as dead from now on, so that others take over at once.
  void give_up();
  // For how long it has been live without a break.
  Duration age() const;

 private:
  Duration renew(const Warn& warn);

  Etcd& etcd_;
  EtcdWatcher& watcher_;
  NodeState& node_state_;
  std::atomic<std::int64_t> id_ = 0;
  std::atomic<bool> is_leaving_ = false;
  std::int64_t is_current_from_ = 0;  // The revision that the shards must have seen.
  std::atomic<Instant> since_{Instant::max()};
  Worker worker_;
};

}  // namespace switchyard::cluster
