// Keeps this node live in etcd, and tells the shards how long they may rely on that. Any thread but
// a shard's.
#pragma once

#include "control/cluster/etcd_watcher.h"

namespace switchyard::cluster {

class Lease {
 public:
  static constexpr std::chrono::seconds kLife{4};

  Lease(Etcd& etcd, EtcdWatcher& watcher, NodeState& node_state)
      : etcd_(etcd), watcher_(watcher), node_state_(node_state) {}

  // It may throw a Refusal. Gives the revision from which the node is live.
  std::int64_t acquire();
  void start(const Warn& warn);
  // The node counts as dead from now on, so that others take over at once.
  void give_up();
  // For how long it has been live without a break.
  Duration age() const;

 private:
  Duration renew(const Warn& warn);

  Etcd& etcd_;
  EtcdWatcher& watcher_;
  NodeState& node_state_;
  std::int64_t id_ = 0;
  std::int64_t is_current_from_ = 0;  // The revision that the shards must have seen.
  std::atomic<Instant> since_{Instant::max()};
  Worker worker_;
};

}  // namespace switchyard::cluster
