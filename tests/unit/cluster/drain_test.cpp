// How the planner empties a node that is being drained while another is dead.
#include <gtest/gtest.h>

#include "tests/simulator/agreement.h"

namespace switchyard::testing {
namespace {

constexpr cluster::ReplicaGroup kStreamPartition{1, 0};

// The replicas of the group, which nodes 2, 3 and 4 had, once node 4 has died, node 3 is being
// drained, and the planner rests. Node 1 is dead too, so only node 5 can take a replica.
cluster::NodeSet replicas_after_drain(cluster::ReplicaGroup group, bool is_forced,
                                      bool is_long_dead) {
  Agreement agreement;
  agreement.change([&](cluster::ClusterMetadata& metadata) {
    metadata.known = cluster::NodeSet(0b111110);
    metadata.live = cluster::NodeSet(0b101100);
    metadata.draining.add(3);
    if (is_forced) metadata.force_drained.add(3);
    metadata.assignments[group] = {.version = 1,
                                   .epoch = 1,
                                   .leader = 2,
                                   .replicas = cluster::NodeSet(0b11100),
                                   .in_sync = cluster::NodeSet(0b01100),
                                   .min_in_sync = 2};
  });
  const placement::Need need{group};
  const placement::Circumstances circumstances{.long_dead = is_long_dead ? cluster::NodeSet(0b10010)
                                                                         : cluster::NodeSet()};
  for (int step = 0; step < 10; ++step) {
    for (const auto& proposal : placement::plan(*agreement.metadata(), {&need, 1}, circumstances))
      agreement.swap(proposal);
    agreement.change([&](cluster::ClusterMetadata& metadata) {
      metadata.assignments[group].in_sync = metadata.assignments[group].replicas & metadata.live;
    });
  }
  return agreement.metadata()->find(group)->replicas;
}

TEST(Drain, LeavesAStreamShortOfCopiesOnlyByForce) {
  const cluster::NodeSet without_it(0b110100);
  EXPECT_TRUE(replicas_after_drain(kStreamPartition, false, false).contains(3));
  EXPECT_TRUE(replicas_after_drain(kStreamPartition, false, true).contains(3));
  EXPECT_EQ(replicas_after_drain(kStreamPartition, true, true), without_it);
  EXPECT_EQ(replicas_after_drain(cluster::ReplicaGroup::of_sessions(0), false, true), without_it);
}

}  // namespace
}  // namespace switchyard::testing
