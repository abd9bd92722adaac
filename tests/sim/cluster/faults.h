// The faults of a simulated cluster, drawn from its seed.
#pragma once

#include "tests/sim/cluster_scene.h"

namespace switchyard::testing {

class ClusterFaults {
 public:
  explicit ClusterFaults(ClusterScene& scene) : scene_(scene), random_(scene.random) {}

  void strike() {
    const NodeId id = any_node();
    Nodes::Node& node = scene_[id];
    switch (random_.below(11)) {
      case 0: return node.broker.kill();
      case 1: return node.broker.cut_power();
      case 2: node.is_paused = true; return;
      case 3: node.reaches_etcd = false; return;
      case 4: return node.deaf_to.add(any_node());
      case 5:
        node.reaches_etcd = random_.one_in(2);
        node.deaf_to = scene_.metadata()->known;
        for (const NodeId other : scene_.metadata()->known) scene_[other].deaf_to.add(id);
        return;
      case 6: return scene_.set_etcd_up(false);
      case 7:
        for (const NodeId each : scene_.metadata()->known) scene_[each].broker.cut_power();
        return;
      case 8:
        if (node.is_active()) scene_.stop(id);
        return;
      case 9: return lose_disk(id);
      default:
        if (scene_.metadata()->known.size() == 3) return scene_.start(4);
        scene_.agreement.change(
            [&](cluster::ClusterMetadata& metadata) { metadata.draining = NodeSet::of(id); });
    }
  }

  void heal() {
    scene_.set_etcd_up(true);
    for (const NodeId id : scene_.metadata()->known) {
      Nodes::Node& node = scene_[id];
      node.is_paused = false;
      node.reaches_etcd = true;
      node.deaf_to = {};
      if (!node.broker.is_running()) scene_.start(id);
    }
  }

 private:
  NodeId any_node() {
    return static_cast<NodeId>(random_.between(1, scene_.metadata()->known.size()));
  }

  // Never the last disk that is in sync.
  void lose_disk(NodeId id) {
    scene_[id].broker.cut_power();
    const auto present = scene_.metadata();
    if (std::ranges::none_of(present->assignments, [&](const auto& each) {
          return each.second.in_sync == NodeSet::of(id);
        }))
      scene_.replace_disk(id);
  }

  ClusterScene& scene_;
  Random& random_;
};

}  // namespace switchyard::testing
