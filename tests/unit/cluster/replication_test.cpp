// The rules of replication that need no shard: what two logs share, and who keeps and leads what.
#include <gtest/gtest.h>

#include "dataplane/cluster/leader_epoch_cache.h"
#include "tests/simulator/agreement.h"
#include "tests/support/seeds.h"

namespace switchyard::testing {
namespace {

using cluster::NodeId;
using cluster::NodeSet;

// Each entry is the epoch in which it was written.
struct ModelReplica {
  log::Point end() const { return {entries.size(), entries.size()}; }

  std::vector<std::uint32_t> entries;
  cluster::LeaderEpochCache epoch_cache;
};

// Any replica may lead here, and a follower may stop at any point.
TEST(LeaderEpochCache, AFollowerKeepsJustWhatItSharesWithItsLeader) {
  for_each_seed(300, [](Random& random) {
    std::array<ModelReplica, 3> replicas;
    for (std::uint32_t epoch = 1; epoch < 30; ++epoch) {
      ModelReplica& leader = replicas[random.below(replicas.size())];
      leader.epoch_cache.begin(epoch, {}, leader.end());
      leader.entries.insert(leader.entries.end(), random.below(4), epoch);
      for (ModelReplica& follower : replicas) {
        if (&follower == &leader || random.one_in(3)) continue;
        const auto same =
            std::ranges::mismatch(follower.entries, leader.entries).in1 - follower.entries.begin();
        const std::uint64_t kept =
            follower.epoch_cache.shared_with(leader.epoch_cache, follower.end())
                .value_or(log::Point())
                .position;
        ASSERT_EQ(kept, same);
        follower.epoch_cache = *cluster::LeaderEpochCache::decode(leader.epoch_cache.encode());
        follower.entries = leader.entries;
        follower.entries.resize(random.between(kept, leader.entries.size()));
      }
    }
  });
}

// The real planner, with leaders that at once bring every live replica into sync.
class PlannedCluster {
 public:
  explicit PlannedCluster(Random& random) {
    for (std::uint32_t id = 1, streams = static_cast<std::uint32_t>(random.between(1, 4));
         id <= streams; ++id) {
      for (auto part = static_cast<std::uint32_t>(random.between(1, 24)); part-- > 0;)
        needs.push_back({{id, part}});
    }
  }

  void add(NodeId node) {
    agreement.change([&](cluster::ClusterMetadata& metadata) {
      metadata.known.add(node);
      metadata.live.add(node);
    });
  }

  // Gives how many replicas were added on the way.
  std::size_t come_to_rest() {
    std::size_t added = 0;
    for (int step = 0; step < 200; ++step) {
      const auto before = agreement.metadata();
      const std::vector<cluster::Proposal> proposals =
          placement::plan(*before, needs, circumstances);
      for (const cluster::Proposal& proposal : proposals) {
        if (const cluster::Assignment* const old = before->find(proposal.group)) {
          check_step(*old, proposal.assignment);
          added += (proposal.assignment.replicas - old->replicas).size();
        }
        agreement.swap(proposal);
      }
      if (!catch_up() && proposals.empty()) return added;
    }
    ADD_FAILURE() << "the planner never rests";
    return added;
  }

  void expect_even_over(NodeSet nodes) const {
    std::map<NodeId, int> leads;
    std::map<NodeId, int> replicas;
    for (const auto& [group, assignment] : agreement.metadata()->assignments) {
      EXPECT_EQ(assignment.in_sync.size(), 3);
      EXPECT_EQ(assignment.replicas - nodes, NodeSet());
      ++leads[assignment.leader];
      for (const NodeId node : assignment.replicas) ++replicas[node];
    }
    const double share = static_cast<double>(needs.size()) / nodes.size();
    for (const NodeId node : nodes) {
      EXPECT_NEAR(replicas[node], 3 * share, 2) << "on node " << +node;
      EXPECT_NEAR(leads[node], share, 2.5) << "on node " << +node;
    }
  }

  Agreement agreement;
  std::vector<placement::Need> needs;
  placement::Circumstances circumstances;

 private:
  static void check_step(const cluster::Assignment& before, const cluster::Assignment& after) {
    EXPECT_EQ(after.in_sync - before.in_sync, NodeSet());
    EXPECT_TRUE(after.in_sync.contains(after.leader));
    EXPECT_GE(after.in_sync.size(), 2);
    EXPECT_TRUE(after.leader == before.leader || after.epoch > before.epoch);
  }

  bool catch_up() {
    const auto metadata = agreement.metadata();
    bool has_changed = false;
    for (auto [group, assignment] : metadata->assignments) {
      const NodeSet able = assignment.replicas & metadata->live;
      const NodeId successor = assignment.successor;
      if (successor != cluster::kNoNode)
        assignment.begin_epoch(successor, metadata->members[successor].incarnation);
      if ((able.size() >= 2 && std::exchange(assignment.in_sync, able) != able) ||
          successor != cluster::kNoNode)
        has_changed = agreement.swap({group, assignment});
    }
    return has_changed;
  }
};

TEST(Planner, FillsSixteenReplicasOfANodeAtATime) {
  Random random(1);
  PlannedCluster planned(random);
  planned.needs.clear();
  for (std::uint32_t part = 0; part < 100; ++part) planned.needs.push_back({{1, part}});
  for (NodeId node = 1; node <= 3; ++node) planned.add(node);
  planned.come_to_rest();
  planned.add(4);
  for (int step = 0; step < 3; ++step) {
    const auto metadata = planned.agreement.metadata();
    for (const auto& proposal : placement::plan(*metadata, planned.needs, {}))
      planned.agreement.swap(proposal);
    EXPECT_EQ(
        std::ranges::count_if(planned.agreement.metadata()->assignments,
                              [](const auto& each) { return each.second.replicas.contains(4); }),
        16);
  }
}

TEST(Planner, GivesAStalledSessionPartitionAnotherReplicaAtOnce) {
  cluster::ClusterMetadata metadata;
  metadata.known = NodeSet(0b11110);
  metadata.live = NodeSet(0b10010);
  const std::array<placement::Need, 2> needs{{{cluster::ReplicaGroup::of_sessions(0)}, {{1, 0}}}};
  for (const placement::Need& need : needs) {
    metadata.assignments[need.group] = {.version = 1,
                                        .epoch = 1,
                                        .leader = 1,
                                        .replicas = NodeSet(0b1110),
                                        .in_sync = NodeSet(0b0110),
                                        .min_in_sync = 2};
  }
  const std::vector<cluster::Proposal> proposals = placement::plan(metadata, needs, {});
  ASSERT_EQ(proposals.size(), 1);
  EXPECT_EQ(proposals[0].group, needs[0].group);
  EXPECT_EQ(proposals[0].assignment.replicas, NodeSet(0b11110));
}

TEST(Planner, ComesToRestWithTheLinksWhereTheirSessionIs) {
  for_each_seed(3, [](Random& random) {
    PlannedCluster planned(random);
    planned.agreement.change([](cluster::ClusterMetadata& metadata) {
      metadata.session_partitions = cluster::kSessionPartitions;
    });
    planned.needs = placement::needs_of({}, *planned.agreement.metadata());
    for (NodeId node = 1; node <= 30; ++node) {
      planned.add(node);
      if (node < 3 || (node < 30 && random.one_in(2))) continue;
      planned.come_to_rest();
      const auto metadata = planned.agreement.metadata();
      EXPECT_EQ(metadata->leader_of(planned.needs.back().group),
                metadata->leader_of(*planned.needs.back().follows));
    }
  });
}

TEST(Planner, SpreadsEvenlyInSafeStepsAsNodesComeAndGo) {
  for_each_seed(40, [](Random& random) {
    PlannedCluster planned(random);
    const auto last = static_cast<NodeId>(random.between(5, 8));
    for (NodeId node = 1; node < last; ++node) planned.add(node);
    planned.come_to_rest();
    planned.expect_even_over(planned.agreement.metadata()->live);

    planned.add(last);
    // Little more is copied than the new node's share.
    EXPECT_LE(planned.come_to_rest(), 3 * planned.needs.size() / last * 3 / 2 + 3);
    planned.expect_even_over(planned.agreement.metadata()->live);

    planned.agreement.change([](cluster::ClusterMetadata& metadata) { metadata.draining.add(1); });
    planned.come_to_rest();
    planned.expect_even_over(planned.agreement.metadata()->live - NodeSet::of(1));

    planned.agreement.change([](cluster::ClusterMetadata& metadata) { metadata.live.remove(2); });
    EXPECT_EQ(planned.come_to_rest(), 0);
    planned.circumstances.long_dead.add(2);
    planned.come_to_rest();
    planned.expect_even_over(planned.agreement.metadata()->live - NodeSet::of(1));
  });
}

}  // namespace
}  // namespace switchyard::testing
