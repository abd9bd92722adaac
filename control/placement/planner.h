// Works out who should keep and lead each replica group. It gives one safe step for each, and the
// next once that step is in the cluster metadata. Any thread.
#pragma once

#include <span>
#include <vector>

#include "dataplane/cluster/node_state.h"
#include "dataplane/stream/directory.h"

namespace switchyard::placement {

struct Need {
  cluster::ReplicaGroup group;
  std::uint32_t replicas = 0;  // 0: the default, like the next.
  std::uint32_t min_in_sync = 0;
  // It is kept and led, where that is possible, by the same nodes as this other group.
  std::optional<cluster::ReplicaGroup> follows;
};

struct Circumstances {
  cluster::NodeSet long_dead;  // Their replicas are made anew elsewhere.
  // Ids up to this were a stand-alone broker's, which is now that node.
  cluster::NodeId founder = cluster::kNoNode;
  std::uint32_t founded_ids = 0;
  bool balances_leaders = true;
};

// What a stream gets of what it asks for, among so many nodes.
std::uint32_t replicas_among(std::uint32_t asked, std::uint32_t nodes);
std::uint32_t min_in_sync_among(std::uint32_t asked, std::uint32_t replicas);
// Those that are not being drained. Dead ones count.
std::uint32_t population_of(const cluster::ClusterMetadata& metadata);

std::vector<Need> needs_of(const stream::Directory& directory,
                           const cluster::ClusterMetadata& metadata);
std::vector<cluster::Proposal> plan(const cluster::ClusterMetadata& metadata,
                                    std::span<const Need> needs,
                                    const Circumstances& circumstances);

// Takes a node whose log cannot be trusted out of those in sync. False if it is the only one.
bool withdraw(cluster::Assignment& assignment, cluster::NodeId node);

}  // namespace switchyard::placement
