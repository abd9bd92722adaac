// Retained messages and a node that has been away: what was removed or has expired stays so.
#include "tests/sim/cluster_scene.h"

namespace switchyard::testing {
namespace {

Letter expiring(const std::string& topic, const std::string& payload, std::uint32_t seconds) {
  return {topic, payload, 1, true, u32_property(PropertyId::message_expiry, seconds)};
}

// The reason of its PUBACK.
int retain(ClusterScene& scene, Client& publisher, const Letter& letter) {
  publisher.publish(letter);
  EXPECT_TRUE(scene.advance_until([&] { return publisher.unacknowledged() == 0; }));
  return publisher.reasons(mqtt::PacketType::puback).back();
}

void restart(ClusterScene& scene, NodeId id) {
  if (scene[id].broker.is_running()) scene[id].broker.cut_power();
  scene.start(id);
  ASSERT_TRUE(scene.advance_until([&] { return scene[id].broker.fabric().is_serving(); }));
}

void take_snapshots(ClusterScene& scene, NodeId id) {
  scene[id].broker.run_everywhere([](std::size_t) -> Task {
    return [has_begun = false](Shard& shard) mutable {
      Snapshots& snapshots = shard.persistence.snapshots;
      if (!std::exchange(has_begun, true) && !snapshots.is_under_way()) snapshots.begin();
      return snapshots.is_under_way() ? Progress::working : Progress::done;
    };
  });
}

std::size_t removals_on(ClusterScene& scene, NodeId id) {
  std::size_t count = 0;
  for (std::size_t shard = 0; shard < scene[id].broker.fabric().shards(); ++shard) {
    std::string from;
    scene[id].broker.shard(shard).retaining.retained.store().visit_some(
        from, [&](Bytes, const Message& value, Stamp) {
          count += value ? 0 : 1;
          return true;
        });
  }
  return count;
}

void expect_everywhere(ClusterScene& scene, const std::vector<std::string>& payloads) {
  scene.advance(2s);
  for (const NodeId id : scene.serving()) {
    Client& reader = scene.subscribe(scene.connect(id), "r/#", 0);
    EXPECT_THAT(reader.payloads(), ::testing::UnorderedElementsAreArray(payloads)) << +id;
    reader.disconnect();
  }
}

bool forgets_every_removal(ClusterScene& scene) {
  return scene.advance_until([&] {
    return std::ranges::all_of(scene.serving(),
                               [&](NodeId id) { return removals_on(scene, id) == 0; });
  });
}

// Restarts the node with so little memory that a few hundred long topics reach the limit.
void restart_with_little_memory(ClusterScene& scene, NodeId id) {
  scene[id].broker.next_settings.limits.max_memory_bytes = 48 * kMiB;
  restart(scene, id);
}

TEST(LongAbsence, BringsBackNeitherARemovedValueNorOneWhoseSuccessorExpired) {
  for_each_seed(4, [](Random& random) {
    ClusterScene scene(random);
    Client& publisher = scene.connect(1);
    for (const char* const topic : {"r/kept", "r/removed", "r/expired"})
      retain(scene, publisher, {topic, topic, 1, true});
    scene[3].broker.cut_power();
    retain(scene, publisher, {"r/removed", "", 1, true});
    retain(scene, publisher, expiring("r/expired", "new", 1));
    for (const NodeId id : {NodeId{1}, NodeId{2}, NodeId{1}, NodeId{2}}) {
      scene.skip(std::chrono::days(8));
      scene.advance(5s);
      if (random.one_in(2)) take_snapshots(scene, id);
      restart(scene, id);
    }
    restart(scene, 3);
    expect_everywhere(scene, {"r/kept"});

    ASSERT_TRUE(forgets_every_removal(scene));
    for (NodeId id = 1; id <= 3; ++id) {
      if (random.one_in(2)) take_snapshots(scene, id);
      restart(scene, id);
    }
    expect_everywhere(scene, {"r/kept"});
  });
}

TEST(LongAbsence, KeepsTheRemovalOfAValueThatOnlyTheAbsentNodeHad) {
  for_each_seed(2, [](Random& random) {
    ClusterScene scene(random);
    Client& lonely = scene.connect(3);
    for (NodeId id = 1; id <= 2; ++id) scene[id].broker.cut_power();
    for (const char* const topic : {"r/kept", "r/removed"}) lonely.publish({topic, topic, 0, true});
    scene.advance(8s);

    scene[3].broker.cut_power();
    for (NodeId id = 1; id <= 2; ++id) restart(scene, id);
    retain(scene, scene.connect(1), {"r/removed", "", 1, true});
    for (NodeId id = 1; id <= 3; ++id) restart(scene, id);
    expect_everywhere(scene, {"r/kept"});
  });
}

TEST(LongAbsence, RefusesNewTopicsWhileTooManyRemovalsWaitAndTakesThemAgainAfterwards) {
  for_each_seed(2, [](Random& random) {
    ClusterScene scene(random);
    restart_with_little_memory(scene, 1);
    Client& publisher = scene.connect(1);
    for (const char* const topic : {"r/kept", "r/removed"})
      retain(scene, publisher, {topic, topic, 1, true});
    scene[3].broker.cut_power();
    scene.advance(8s);
    const auto fresh = [&] {
      return "x/" + std::to_string(random.next()) + std::string(30'000, 'x');
    };
    for (int count = 0; count < 300; ++count) retain(scene, publisher, {fresh(), "", 1, true});
    EXPECT_LE(removals_on(scene, 1), 48 * kMiB / 8 / 30'000);
    EXPECT_EQ(retain(scene, publisher, {fresh(), "new", 1, true}), 0x97);
    EXPECT_THAT(publisher.answers.back().properties, ::testing::HasSubstr("wait for a node"));
    EXPECT_LT(retain(scene, publisher, {"r/kept", "changed", 1, true}), 0x80);
    EXPECT_LT(retain(scene, publisher, {"r/removed", "", 1, true}), 0x80);

    restart(scene, 3);
    expect_everywhere(scene, {"changed"});
    ASSERT_TRUE(forgets_every_removal(scene));
    EXPECT_LT(retain(scene, publisher, {fresh(), "new", 1, true}), 0x80);
  });
}

TEST(LongAbsence, ANodeWhoseDiskRefusedARemovalGetsItAgainBeforeItIsForgotten) {
  for_each_seed(2, [](Random& random) {
    ClusterScene scene(random);
    Client& publisher = scene.connect(1);
    retain(scene, publisher, {"r/removed", "old", 1, true});
    Drive& drive = scene[3].broker.drive();
    drive.capacity = 0;
    for (int count = 0; count < 40; ++count) {
      publisher.publish({"x/" + std::to_string(count), std::string(200'000, 'x'), 0, true});
      scene.advance(50ms);
    }
    ASSERT_EQ(retain(scene, publisher, {"r/removed", "", 1, true}), 0x97);
    scene.advance(30s);
    EXPECT_EQ(removals_on(scene, 1), 1);
    drive.capacity = UINT64_MAX;
    ASSERT_TRUE(forgets_every_removal(scene));
    expect_everywhere(scene, {});
  });
}

TEST(LongAbsence, AnIdleClusterWritesNothingToAgreeOnWhatItMayForget) {
  simulate_cluster(1, [](ClusterScene& scene) {
    scene.advance(10s);
    const std::size_t syncs = scene[1].broker.drive().syncs;
    scene.advance(10s);
    EXPECT_EQ(scene[1].broker.drive().syncs, syncs);
  });
}

TEST(LongAbsence, EveryNodeEndsWithTheLastValuesWhateverHappensInBetween) {
  for_each_seed(6, [](Random& random) {
    ClusterScene scene(random);
    std::map<std::string, std::string> lasting;
    for (int step = 0; step < 40; ++step) {
      const auto id = static_cast<NodeId>(random.between(1, 3));
      const std::string topic = "r/" + std::to_string(random.below(5));
      const std::string payload = std::to_string(step);
      if (!scene[id].broker.is_running()) {
        if (random.one_in(2)) restart(scene, id);
      } else if (random.one_in(6)) {
        scene[id].broker.cut_power();
      } else if (random.one_in(8)) {
        take_snapshots(scene, id);
      } else if (random.one_in(8)) {
        scene.advance(20s);
      } else if (scene.serving().size() >= 2) {  // One node alone acknowledges nothing.
        const std::array letters{Letter{topic, payload, 1, true}, Letter{topic, "", 1, true},
                                 expiring(topic, payload, 1)};
        const std::size_t choice = random.below(letters.size());
        Client& publisher = scene.connect(id);
        ASSERT_LT(retain(scene, publisher, letters[choice]), 0x80);
        publisher.disconnect();
        lasting.erase(topic);
        if (choice == 0) lasting[topic] = payload;
      }
      scene.advance(300ms);
    }
    for (NodeId id = 1; id <= 3; ++id) {
      if (!scene[id].broker.is_running()) restart(scene, id);
    }
    std::vector<std::string> payloads;
    payloads.reserve(lasting.size());
    for (const auto& [topic, payload] : lasting) payloads.push_back(payload);
    expect_everywhere(scene, payloads);
    ASSERT_TRUE(forgets_every_removal(scene));
    restart(scene, static_cast<NodeId>(random.between(1, 3)));
    expect_everywhere(scene, payloads);
  });
}

}  // namespace
}  // namespace switchyard::testing
