// Scripted faults in a simulated cluster.
#include "tests/sim/cluster_scene.h"

namespace switchyard::testing {
namespace {

constexpr std::uint64_t kClusterSeeds = 4;

struct Roles {
  std::uint32_t partition;
  NodeId leader;
  NodeId follower;
  NodeId other;
};

// Publishes "first" to t/k, to find the key's partition.
Roles find_roles(ClusterScene& scene) {
  scene.connect(1).publish({"t/k", "first", 1});
  scene.advance(500ms);
  std::uint32_t partition = 0;
  while (scene.payloads_on(1, partition).empty()) ++partition;
  const NodeId leader =
      scene.metadata()->leader_of(cluster::ReplicaGroup{ClusterScene::kStream, partition});
  return {partition, leader, static_cast<NodeId>(leader % 3 + 1),
          static_cast<NodeId>((leader + 1) % 3 + 1)};
}

cluster::Assignment assignment_of(ClusterScene& scene, const Roles& roles) {
  return *scene.metadata()->find({ClusterScene::kStream, roles.partition});
}

TEST(Cluster, AnAcknowledgementWaitsForTheDiskOfEveryReplicaInSync) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    const Roles roles = find_roles(scene);
    Client& publisher = scene.connect(roles.other);
    scene[roles.follower].broker.disk_stalls = true;
    publisher.publish({"t/k", "second", 1});
    scene.advance(2s);
    EXPECT_EQ(publisher.unacknowledged(), 1);
    EXPECT_THAT(scene.payloads_on(roles.leader, roles.partition), ElementsAre("first"));
    EXPECT_TRUE(scene.advance_until([&] { return publisher.unacknowledged() == 0; }, 5s));
    EXPECT_FALSE(assignment_of(scene, roles).in_sync.contains(roles.follower));
    scene[roles.follower].broker.disk_stalls = false;
    EXPECT_TRUE(scene.becomes_whole());
  });
}

TEST(Cluster, WritesResumeSoonAfterTheLeaseOfADeadLeaderHasEnded) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    const Roles roles = find_roles(scene);
    Client& publisher = scene.connect(roles.other);
    scene[roles.leader].broker.cut_power();
    publisher.publish({"t/k", "second", 1});
    EXPECT_TRUE(scene.advance_until([&] { return publisher.unacknowledged() == 0; }, 6s));
    EXPECT_THAT(scene.payloads_on(assignment_of(scene, roles).leader, roles.partition),
                ElementsAre("first", "second"));
  });
}

TEST(Cluster, TooFewReplicasAcknowledgeNothing) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    const Roles roles = find_roles(scene);
    Client& publisher = scene.connect(roles.leader);
    for (const NodeId id : {roles.follower, roles.other}) scene[id].broker.kill();
    publisher.publish({"t/k", "second", 1});
    scene.advance(14s);
    EXPECT_THAT(publisher.answers, SizeIs(1));
    scene.advance(2s);
    EXPECT_EQ(publisher.unacknowledged(), 1);
    EXPECT_EQ(scene[roles.leader].broker.fabric().total(CloseCause::partition_unavailable), 1);
  });
}

TEST(Cluster, OnlyAReplicaInSyncLeads) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    const Roles roles = find_roles(scene);
    scene[roles.follower].broker.kill();
    scene.advance(6s);
    Client& publisher = scene.connect(roles.other);
    publisher.publish({"t/k", "second", 1});
    ASSERT_TRUE(scene.advance_until([&] { return publisher.unacknowledged() == 0; }));
    for (const NodeId id : {roles.leader, roles.other}) scene[id].broker.cut_power();
    scene.start(roles.follower);
    scene.advance(20s);
    EXPECT_NE(assignment_of(scene, roles).leader, roles.follower);
    scene.start(roles.other);
    EXPECT_TRUE(scene.advance_until(
        [&] { return scene.payloads_on(roles.follower, roles.partition).size() == 2; }));
  });
}

TEST(Cluster, ALeaderThatHasLostItsLeaseAcknowledgesNothing) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    const Roles roles = find_roles(scene);
    Client& publisher = scene.connect(roles.leader);
    scene[roles.leader].reaches_etcd = false;
    scene.advance(3s);
    publisher.publish({"t/k", "second", 1});
    scene.advance(10s);
    EXPECT_EQ(publisher.unacknowledged(), 1);
    EXPECT_THAT(publisher.reasons(PacketType::disconnect), ElementsAre(0x89));
    scene[roles.leader].reaches_etcd = true;
    ASSERT_TRUE(scene.becomes_whole());
    Client& later = scene.connect(roles.leader);
    later.publish({"t/k", "third", 1});
    EXPECT_TRUE(scene.advance_until([&] { return later.unacknowledged() == 0; }));
  });
}

TEST(Cluster, WithoutEtcdMessagesFlowAndNoLeaderChanges) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    const Roles roles = find_roles(scene);
    const cluster::Assignment before = assignment_of(scene, roles);
    scene.set_etcd_up(false);
    scene.advance(20s);
    Client& reader = scene.subscribe(scene.connect(roles.follower), "t/k", 1);
    Client& publisher = scene.connect(roles.other);
    publisher.publish({"t/k", "second", 1});
    scene.advance(100ms);
    EXPECT_EQ(publisher.unacknowledged(), 0);
    EXPECT_THAT(reader.payloads(), ElementsAre("second"));
    scene.set_etcd_up(true);
    scene.advance(10s);
    EXPECT_EQ(assignment_of(scene, roles), before);
  });
}

TEST(Cluster, ADamagedReplicaIsRebuilt) {
  simulate_cluster(2 * kClusterSeeds, [](ClusterScene& scene) {
    const Roles roles = find_roles(scene);
    Client& publisher = scene.connect(roles.other);
    for (const std::string& payload : numbered(0, 20, 1000)) {
      publisher.publish({"t/k", payload, 1});
      scene.advance(10ms);
    }
    const NodeId victim = scene.random.one_in(2) ? roles.leader : roles.follower;
    Simulator& broker = scene[victim].broker;
    broker.fabric().begin_shutdown();
    ASSERT_TRUE(scene.advance_until([&] { return broker.fabric().has_shut_down(); }));
    broker.kill();
    scene.start(victim);
    ASSERT_TRUE(scene.becomes_whole());
    const std::string file = broker.drive().names("stream").at(0);
    broker.drive().tamper(file, [](std::string& bytes) { bytes.at(bytes.find("first")) = 'F'; });
    const auto has_noticed = [&] {
      return std::ranges::any_of(broker.log(),
                                 [](Bytes line) { return line.starts_with("rebuilding"); });
    };
    ASSERT_TRUE(scene.advance_until(has_noticed));
    ASSERT_TRUE(scene.becomes_whole());
    scene.advance(1s);
    EXPECT_THAT(scene.payloads_on(victim, roles.partition), AllOf(SizeIs(21), Contains("first")));
  });
}

TEST(Cluster, ALeaderWhoseDiskIsFullOrFailsHandsOver) {
  simulate_cluster(2 * kClusterSeeds, [](ClusterScene& scene) {
    const Roles roles = find_roles(scene);
    Client& publisher = scene.connect(roles.other);
    scene.advance(2s);  // So that the next sync is the stream's.
    Drive& drive = scene[roles.leader].broker.drive();
    drive.fails_next_sync = scene.random.one_in(2);
    if (!drive.fails_next_sync) drive.capacity = drive.used_bytes();
    for (const std::string& payload : numbered(0, 10, 200'000))
      publisher.publish({"t/k", payload, 1});
    ASSERT_TRUE(scene.advance_until([&] { return publisher.unacknowledged() == 0; }, 14s));
    EXPECT_THAT(publisher.reasons(PacketType::puback), Each(0));
    scene.advance(10s);
    const cluster::Assignment after = assignment_of(scene, roles);
    EXPECT_FALSE(after.in_sync.contains(roles.leader));
    EXPECT_THAT(scene.payloads_on(after.leader, roles.partition), SizeIs(11));
  });
}

TEST(Cluster, MessagesAtQosOneOutlastABrokenConnectionOnceEach) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    Client& reader = scene.subscribe(scene.connect(2), "live", 1);
    Client& publisher = scene.connect(1);
    for (const std::string& payload : numbered(0, 30)) {
      publisher.publish({"live", payload, 1});
      for (std::size_t steps = scene.random.below(40); steps > 0; --steps) scene.step();
      if (!scene.random.one_in(5)) continue;
      for (Cable& cable : scene.cables) {
        for (Wire* const wire : {cable.connector.wire.get(), cable.host.wire.get()}) {
          wire->to_broker.clear();
          wire->client_closed = true;
        }
      }
      scene.cables.clear();
      scene.advance(std::chrono::milliseconds(scene.random.below(500)));
    }
    scene.advance(2s);
    EXPECT_EQ(reader.payloads(), numbered(0, 30));
  });
}

TEST(Cluster, BytesBehindABadFrameDoNotReachTheClosedConnection) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    Client& reader = scene.subscribe(scene.connect(2), "live", 1);
    for (Cable& cable : scene.cables) {
      for (Wire* const wire : {cable.connector.wire.get(), cable.host.wire.get()})
        wire->to_broker.append(300, '\xFF');
    }
    scene.advance(2s);
    scene.connect(1).publish({"live", "after", 1});
    scene.advance(1s);
    EXPECT_EQ(reader.payloads(), std::vector<std::string>{"after"});
  });
}

TEST(Cluster, AnOwnerThatMissedAConsumersLeavingStopsLeasingToIt) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    const NodeId owner = scene.metadata()->leader_of(
        cluster::ReplicaGroup::of_subscription(ClusterScene::kStream + 1));
    const auto other = static_cast<NodeId>(owner % 3 + 1);
    scene[other].broker.network().splits = false;
    Client& leaver = scene.subscribe(scene.connect(other), ClusterScene::kFilter, 1);
    leaver.drop();
    scene[other].broker.settle();
    for (const Cable& cable : scene.cables) cable.connector.wire->to_client.clear();
    scene.connect(owner).publish({"t/k", "job", 1});
    scene.advance(1s);
    EXPECT_THAT(scene.subscribe(scene.connect(owner), ClusterScene::kFilter, 1).payloads(),
                ElementsAre("job"));
  });
}

TEST(Cluster, ANodeThatComesBackLearnsWhatWasRetainedAndRemoved) {
  simulate_cluster(kClusterSeeds, [](ClusterScene& scene) {
    Client& publisher = scene.connect(1);
    for (const char* const topic : {"r/changed", "r/removed"})
      publisher.publish({topic, "old", 1, true});
    scene.advance(1s);
    scene[3].broker.cut_power();
    scene.advance(20s);
    publisher.publish({"r/changed", "new", 1, true});
    publisher.publish({"r/removed", "", 1, true});
    scene.advance(1s);
    scene.start(3);
    ASSERT_TRUE(scene.becomes_whole());
    for (NodeId id = 1; id <= 3; ++id)
      EXPECT_THAT(scene.subscribe(scene.connect(id), "r/#", 0).payloads(), ElementsAre("new"));
  });
}

}  // namespace
}  // namespace switchyard::testing
