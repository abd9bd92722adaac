// What an operator may see of the nodes, and do to them. Each call may throw a Refusal. Any thread
// but a shard's.
#pragma once

#include "control/cluster/observer.h"
#include "dataplane/stream/directory.h"

namespace switchyard::cluster {

// How many partitions and subscriptions a node has a part in.
struct Duties {
  std::size_t leads = 0;
  std::size_t replicas = 0;
  std::size_t out_of_sync = 0;
  std::size_t only_in_sync = 0;
};
// By node. What has no live leader counts as led by none.
std::array<Duties, kLastNode + 1> duties_of(const Chart& chart);

// The one node that runs the mesh links.
inline NodeId host_of_links(const Chart& chart) {
  const NodeSet staying = chart.live - chart.draining;
  return (staying.empty() ? chart.live : staying).first();
}

class Roster {
 public:
  Roster(Etcd& etcd, const Observer& observer) : etcd_(etcd), observer_(observer) {}

  static NodeId id_of(const Picture& picture, Bytes name);
  // False when it changes nothing.
  bool set_draining(Bytes name, bool is_on, const stream::Directory& directory);
  void remove(Bytes name, bool is_forced, const stream::Directory& directory);

 private:
  void write(const Etcd::Swap& swap);

  Etcd& etcd_;
  const Observer& observer_;
};

}  // namespace switchyard::cluster
