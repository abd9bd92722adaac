// Sessions and wills in a simulated cluster, under scripted faults.
#include <numeric>

#include "tests/sim/cluster_scene.h"

namespace switchyard::testing {
namespace {

constexpr std::uint64_t kSessionSeeds = 4;

Client::Options lasting(std::string id = {}) {
  return {.id = std::move(id), .clean_start = false, .properties = expiry(600)};
}

NodeId leader_for(ClusterScene& scene, const std::string& client_id) {
  const auto metadata = scene.metadata();
  return metadata->leader_of(cluster::ReplicaGroup::of_sessions(metadata->partition_of(client_id)));
}

// Whose partition that node leads.
std::string id_led_by(ClusterScene& scene, NodeId node) {
  for (;;) {
    if (std::string id = "id-" + std::to_string(scene.random.next()); leader_for(scene, id) == node)
      return id;
  }
}

void publish_all(ClusterScene& scene, Client& publisher, const std::string& topic,
                 const std::vector<std::string>& payloads, int qos = 1) {
  for (const std::string& payload : payloads) publisher.publish({topic, payload, qos});
  ASSERT_TRUE(scene.advance_until([&] { return publisher.unacknowledged() == 0; }));
  ASSERT_THAT(publisher.reasons(qos == 1 ? PacketType::puback : PacketType::pubrec), Each(0));
}

TEST(ReplicatedSessions, ASessionOutlivesItsLeaderAndItsClientsNode) {
  simulate_cluster(2 * kSessionSeeds, [](ClusterScene& scene) {
    Client& reader = scene.subscribe(
        scene.connect(scene.random.one_in(2) ? 2 : 3, lasting(id_led_by(scene, 2))), "mail", 1);
    reader.reads = false;
    Client& publisher = scene.connect(1);
    publish_all(scene, publisher, "mail", numbered(0, 5));
    scene[2].broker.cut_power();
    const Instant killed = scene.now();
    reader.drop();
    publish_all(scene, publisher, "mail", numbered(5, 105));
    EXPECT_LE(scene.now() - killed, 3s);
    reader.reads = true;
    scene.reconnect(reader, 3);
    scene.advance(1s);
    EXPECT_TRUE(reader.session_present);
    EXPECT_EQ(reader.payloads(), numbered(0, 105));
  });
}

TEST(ReplicatedSessions, WhatAClientHasAcknowledgedDoesNotReturnWithAnOldNode) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& reader = scene.subscribe(scene.connect(2, lasting(id_led_by(scene, 2))), "mail", 1);
    reader.drop();
    publish_all(scene, scene.connect(1), "mail", numbered(0, 3));
    scene[2].broker.kill();
    scene.reconnect(reader, 3);
    scene.start(2);
    ASSERT_TRUE(scene.becomes_whole());
    scene.stop(3);
    scene.reconnect(reader, 2);
    scene.advance(1s);
    EXPECT_EQ(reader.payloads(), numbered(0, 3));
  });
}

TEST(ReplicatedSessions, AnAcknowledgementWaitsForTheDiskOfEveryReplicaInSync) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    scene.subscribe(scene.connect(1, lasting(id_led_by(scene, 1))), "mail", 1);
    Client& publisher = scene.connect(2);
    scene[3].broker.disk_stalls = true;
    publisher.publish({"mail", "slow", 1});
    scene.advance(2s);
    EXPECT_EQ(publisher.unacknowledged(), 1);
    EXPECT_TRUE(scene.advance_until([&] { return publisher.unacknowledged() == 0; }, 5s));
  });
}

TEST(ReplicatedSessions, ABacklogSurvivesSnapshotsAndFailoversWhileItIsRead) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client::Options options = lasting("hoarder");
    options.properties += receive_maximum(4);
    Client& reader = scene.subscribe(scene.connect(1, options), "mail", 2);
    // Its traffic makes garbage in every partition.
    for (int count = 0; count < 12; ++count)
      scene.subscribe(scene.connect(1, lasting()), "noise", 1);
    int sent = 0;
    for (int round = 0; round < 4; ++round) {
      reader.drop();
      Client& publisher = scene.connect(1);
      for (int step = 0; step < 3; ++step, sent += 20) {
        publish_all(scene, publisher, "mail",
                    numbered(sent, sent + 20, scene.random.one_in(5) ? 70'000 : 5000), 2);
        for (const std::string& payload : numbered(0, 10, 100'000))
          publisher.publish({"noise", payload, 1});
        scene.advance(std::chrono::milliseconds(scene.random.below(700)));
      }
      reader.connect(scene[1].broker.network());
      for (const std::size_t before = reader.letters.size();
           reader.letters.size() < before + 30 && scene.step();) {
      }
      const NodeId leader = leader_for(scene, "hoarder");
      scene[leader].broker.cut_power();
      scene.advance(3s);
      scene.start(leader);
      ASSERT_TRUE(scene.becomes_whole());
    }
    scene.reconnect(reader, 2);
    scene.advance(2s);
    std::vector<int> numbers;
    for (const Letter& letter : reader.letters) numbers.push_back(std::stoi(letter.payload));
    std::vector<int> all(sent);
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(numbers, all);
  });
}

TEST(ReplicatedSessions, ALogStaysShortUnderSteadyTraffic) {
  simulate_cluster(1, [](ClusterScene& scene) {
    scene.subscribe(scene.connect(1, lasting("steady")), "mail", 1);
    Client& publisher = scene.connect(2);
    for (int round = 0; round < 20; ++round) {
      publish_all(scene, publisher, "mail", numbered(0, 10, 50'000));
      scene.advance(300ms);
    }
    scene.advance(2s);
    const auto group = cluster::ReplicaGroup::of_sessions(scene.metadata()->partition_of("steady"));
    for (NodeId id = 1; id <= 3; ++id) {
      Simulator& broker = scene[id].broker;
      EXPECT_LT(broker.shard(group.slot() % broker.fabric().shards())
                    .persistence.commits.storage.find(group.log())
                    ->bytes(),
                300 * kKiB);
    }
  });
}

// Only the clients of the node that stops are disconnected.
TEST(ReplicatedSessions, ARollingRestartLosesAndRepeatsNothing) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    std::vector<std::pair<Client*, NodeId>> clients;
    for (NodeId id = 1; id <= 6; ++id) {
      const auto node = static_cast<NodeId>(id % 3 + 1);
      clients.emplace_back(&scene.subscribe(scene.connect(node, lasting()), "mail", 1), node);
    }
    Client& publisher = *clients.emplace_back(&scene.connect(1, lasting()), 1).first;
    int sent = 0;
    NodeId stopping = cluster::kNoNode;
    Instant last_heard = scene.now();
    std::size_t heard = 0;
    const auto work = [&] {
      for (auto& [client, node] : clients) {
        if (!client->wire().client_closed) continue;
        EXPECT_EQ(node, stopping) << client->options.id;
        client->connect(scene[node = static_cast<NodeId>(node % 3 + 1)].broker.network());
      }
      for (int count = 0; count < 3; ++count)
        publisher.publish({"mail", std::to_string(sent++), 1});
      if (std::exchange(heard, clients[0].first->letters.size()) !=
          clients[0].first->letters.size())
        last_heard = scene.now();
      EXPECT_LE(scene.now() - last_heard, 1s);
      for (std::size_t steps = scene.random.below(200); steps > 0 && scene.step();) --steps;
    };
    for (stopping = 1; stopping <= 3; ++stopping) {
      scene.stop(stopping, work);
      work();
      scene.start(stopping);
      for (int round = 0; round < 40; ++round, scene.advance(50ms)) work();
    }
    scene.advance(1s);
    clients.pop_back();
    for (const auto& [client, node] : clients) EXPECT_EQ(client->payloads(), numbered(0, sent));
  });
}

TEST(ReplicatedSessions, AConnectionKeepsItsAliasesAndItsWillWhenItsPartitionMoves) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& witness = scene.subscribe(scene.connect(1, lasting()), "#", 1);
    Client::Options options = lasting(id_led_by(scene, 2));
    options.will = Letter{"gone", "will", 1};
    Client& mover = scene.connect(scene.random.one_in(2) ? 1 : 3, options);
    const std::string alias = u16_property(PropertyId::topic_alias, 1);
    mover.publish({"news", "before", 1, false, alias});
    scene.stop(2);
    mover.publish({"", "after", 1, false, alias});
    scene.advance(10s);
    EXPECT_THAT(witness.payloads(), ElementsAre("before", "after"));
    mover.drop();
    scene.advance(200ms);
    EXPECT_THAT(witness.payloads(), ElementsAre("before", "after", "will"));
  });
}

TEST(ReplicatedSessions, TheWillsOfADeadNodeComeOnceAndNotForClientsThatAreBack) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& witness = scene.subscribe(scene.connect(1, lasting(id_led_by(scene, 1))), "gone", 2);
    const auto connect = [&](const std::string& name, Client::Options options,
                             std::uint32_t delay = 0) -> Client& {
      options.will = Letter{"gone", name, 2, false,
                            delay != 0 ? u32_property(PropertyId::will_delay, delay) : ""};
      return scene.connect(2, std::move(options));
    };
    std::vector<Client*> returning;
    for (NodeId leader = 1; leader <= 2; ++leader) {
      connect("clean", {id_led_by(scene, leader)});
      connect("persistent", lasting(id_led_by(scene, leader)));
      connect("delayed", lasting(id_led_by(scene, leader)), 20);
      returning.push_back(&connect("back", {id_led_by(scene, leader)}));
      returning.push_back(&connect("back", lasting(id_led_by(scene, leader))));
    }
    Client& nameless = scene.add_client({.will = Letter{"gone", "nameless", 2}});
    scene.reconnect(nameless, 2);
    scene.random.one_in(2) ? scene[2].broker.kill() : void(scene[2].is_paused = true);
    for (Client* const client : returning) client->connect(scene[3].broker.network());
    scene.advance(15s);
    for (const Client* const client : returning) EXPECT_EQ(client->connack, mqtt::Reason::success);
    EXPECT_THAT(witness.payloads(),
                UnorderedElementsAre("clean", "clean", "persistent", "persistent", "nameless"));
    scene[2].is_paused = false;
    if (!scene[2].broker.is_running()) scene.start(2);
    scene.advance(30s);
    EXPECT_THAT(witness.payloads(), AllOf(SizeIs(7), Contains("delayed").Times(2)));
  });
}

TEST(ReplicatedSessions, ADisconnectTakesBackAWillAfterItsNodeWasTakenForDead) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& witness = scene.subscribe(scene.connect(1, lasting(id_led_by(scene, 1))), "gone", 1);
    const auto connect = [&](const char* name) -> Client& {
      return scene.connect(2, {.id = id_led_by(scene, 1), .will = Letter{"gone", name, 1}});
    };
    Client& leaver = connect("left");
    connect("stayed");
    scene[2].reaches_etcd = false;
    ASSERT_TRUE(scene.advance_until([&] { return !scene.metadata()->live.contains(2); }));
    scene.advance(200ms);
    leaver.disconnect();
    scene.advance(200ms);
    scene[2].reaches_etcd = true;
    scene.advance(10s);
    EXPECT_THAT(witness.payloads(), ElementsAre("stayed"));
  });
}

TEST(ReplicatedSessions, ATakeoverFromAnotherNodeClosesTheOldConnectionAndPublishesItsWill) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& witness = scene.subscribe(scene.connect(1), "gone", 1);
    std::size_t wills = 0;
    for (const bool was_clean : {true, false}) {
      for (const bool is_clean : {true, false}) {
        const std::string id = "id-" + std::to_string(scene.random.next());
        Client::Options options = was_clean ? Client::Options{id} : lasting(id);
        options.will = Letter{"gone", id, 1};
        Client& old = scene.connect(2, options);
        Client& fresh = scene.connect(3, is_clean ? Client::Options{id} : lasting(id));
        scene.advance(200ms);
        EXPECT_EQ(fresh.connack, mqtt::Reason::success);
        EXPECT_EQ(fresh.session_present, !was_clean && !is_clean);
        EXPECT_THAT(old.reasons(PacketType::disconnect), ElementsAre(0x8E));
        EXPECT_THAT(witness.payloads(), AllOf(SizeIs(++wills), Contains(id)));
      }
    }
  });
}

TEST(ReplicatedSessions, ANewLeaderKnowsWhoHasAnIdThoughItsClaimWasNeverStored) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    for (const bool is_killed : {true, false}) {
      const std::string id = id_led_by(scene, 2);
      Client& first = scene.connect(1, {id});
      is_killed ? scene[2].broker.kill() : scene.stop(2);
      Client& second = scene.connect(3, {id});
      EXPECT_EQ(second.connack, mqtt::Reason::success);
      scene.settle();
      EXPECT_THAT(first.reasons(PacketType::disconnect), ElementsAre(0x8E));
      EXPECT_TRUE(second.is_connected());
      scene.start(2);
      ASSERT_TRUE(scene.becomes_whole());
      scene.advance(30s);
    }
  });
}

TEST(ReplicatedSessions, AClientResumesASessionThatIsToEndWithItsConnection) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    scene.subscribe(scene.connect(1, lasting("last")), "mail", 1).drop();
    publish_all(scene, scene.connect(2), "mail", {"kept"});
    Client& last = scene.connect(3, {.id = "last", .clean_start = false});
    scene.advance(200ms);
    EXPECT_THAT(last.payloads(), ElementsAre("kept"));
    last.disconnect();
    scene.advance(200ms);
    EXPECT_FALSE(scene.connect(2, lasting("last")).session_present);
  });
}

TEST(ReplicatedSessions, NoLocalHoldsThroughAPartition) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& talker = scene.subscribe(scene.connect(1, lasting()), "chat", 1 | 4);
    publish_all(scene, talker, "chat", {"own"});
    publish_all(scene, scene.connect(2), "chat", {"other"});
    EXPECT_THAT(talker.payloads(), ElementsAre("other"));
  });
}

TEST(ReplicatedSessions, APublisherThatCannotReachTheLeaderIsNotAcknowledged) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& reader = scene.subscribe(scene.connect(2, lasting(id_led_by(scene, 2))), "mail", 1);
    Client& publisher = scene.connect(1);
    scene[2].deaf_to.add(1);
    publisher.publish({"mail", "late", 1});
    scene.advance(10s);
    EXPECT_EQ(publisher.unacknowledged(), 1);
    scene[2].deaf_to = {};
    scene.advance(2s);
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0));
    ASSERT_TRUE(scene.becomes_whole());
    scene[2].deaf_to.add(1);
    publisher.publish({"mail", "in doubt", 1});
    scene.advance(16s);
    EXPECT_EQ(publisher.unacknowledged(), 1);
    EXPECT_THAT(publisher.reasons(PacketType::disconnect), ElementsAre(0x89));
    EXPECT_THAT(reader.payloads(), ElementsAre("late"));
  });
}

TEST(ReplicatedSessions, AConnectThatItsClientHasGivenUpTakesNothingOver) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& reader = scene.subscribe(scene.connect(2, lasting()), "mail", 2);
    Client& writer = scene.add_client(lasting(id_led_by(scene, 2)));
    scene[1].reaches_etcd = false;
    scene.advance(3s);
    writer.connect(scene[1].broker.network());
    writer.publish({"mail", "once", 2});
    scene.advance(1s);
    writer.drop();
    scene.reconnect(writer, 2);
    scene.advance(1s);
    scene[1].reaches_etcd = true;
    scene.advance(3s);
    EXPECT_TRUE(writer.is_connected());
    if (!reader.is_connected()) scene.reconnect(reader, 2);
    scene.advance(1s);
    EXPECT_THAT(reader.payloads(), ElementsAre("once"));
  });
}

TEST(ReplicatedSessions, ACleanSessionThatHasMissedAMessageIsDisconnected) {
  simulate_cluster(2 * kSessionSeeds, [](ClusterScene& scene) {
    const bool subscribes_first = scene.random.one_in(2);
    Client& reader = scene.connect(2);
    Client& idle = scene.connect(2);
    Client& publisher = scene.connect(1);
    if (subscribes_first) scene.subscribe(reader, "live", 1);
    scene[2].deaf_to.add(1);
    if (!subscribes_first) reader.subscribe({"live"}, 1);
    scene.advance(10s);
    publisher.publish({"live", "missed", 1});
    scene.advance(20s);
    EXPECT_EQ(publisher.unacknowledged(), 0);
    scene[2].deaf_to = {};
    scene.advance(2s);
    EXPECT_THAT(reader.payloads(), IsEmpty());
    EXPECT_THAT(reader.reasons(PacketType::disconnect), ElementsAre(0x89));
    EXPECT_TRUE(idle.is_connected());
  });
}

// The folder of a node that had a replica of everything, as after a restore.
TEST(ReplicatedSessions, GoToABrokerThatStandsAloneAndBackIntoACluster) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& reader = scene.subscribe(scene.connect(2, lasting()), "mail", 2);
    reader.drop();
    publish_all(scene, scene.connect(3), "mail", numbered(0, 100, 3000), 2);
    for (NodeId id = 1; id <= 3; ++id) scene[id].broker.kill();

    Simulator& alone = scene[1].broker;
    alone.next_settings.node.reset();
    for (const int first : {100, 110}) {
      alone.next_settings.shards = scene.random.between(1, 3);
      alone.next_settings.directory = ClusterScene::directory();
      ASSERT_TRUE(alone.start());
      alone.settle();
      Client& publisher = alone.add_client({"publisher"});
      publisher.connect();
      for (const std::string& payload : numbered(first, first + 10, 3000))
        publisher.publish({"mail", payload, 2});
      alone.advance(1s);
      ASSERT_EQ(publisher.unacknowledged(), 0);
      EXPECT_THAT(alone.drive().names("sessions"), IsEmpty());
      alone.cut_power();
    }

    scene.agreement = {};
    for (NodeId id = 2; id <= 3; ++id) scene.replace_disk(id);
    scene.start(1);
    ASSERT_TRUE(scene.advance_until([&] { return scene.serving().size() == 1; }));
    for (NodeId id = 2; id <= 3; ++id) scene.start(id);
    ASSERT_TRUE(scene.becomes_whole());
    scene[1].broker.cut_power();
    scene.reconnect(reader, 3);
    scene.advance(1s);
    EXPECT_EQ(reader.payloads(), numbered(0, 120, 3000));
  });
}

TEST(ReplicatedSessions, AClientThatMovesUnderLoadGetsEachMessageOnceAndInOrder) {
  simulate_cluster(3 * kSessionSeeds, [](ClusterScene& scene) {
    Client& rover = scene.subscribe(
        scene.connect(1, {.clean_start = false, .properties = expiry(600)}), "mail", 2);
    Client& publisher = scene.connect(2);
    int sent = 0;
    for (int hop = 0; hop < 6; ++hop) {
      rover.drop(scene.random.below(8));
      rover.connect(scene[static_cast<NodeId>(scene.random.between(1, 3))].broker.network());
      for (int count = 0; count < 15; ++count) {
        publisher.publish({"mail", std::to_string(sent++), 2});
        for (std::size_t steps = scene.random.below(60); steps > 0; --steps) scene.step();
      }
      ASSERT_TRUE(scene.advance_until([&] { return rover.connack.has_value(); }));
      ASSERT_TRUE(rover.session_present);
    }
    scene.advance(1s);
    EXPECT_EQ(rover.payloads(), numbered(0, sent));
  });
}

TEST(ReplicatedSessions, ADrainHandsOverTheSessionsOfAbsentClients) {
  simulate_cluster(kSessionSeeds, [](ClusterScene& scene) {
    Client& absent = scene.subscribe(
        scene.connect(1, {.clean_start = false, .properties = expiry(600)}), "mail", 1);
    absent.drop();
    Client& publisher = scene.connect(2);
    publisher.publish({"mail", "before", 1});
    scene.agreement.change([](cluster::ClusterMetadata& metadata) { metadata.draining.add(1); });
    scene.advance(5s);
    scene[1].broker.kill();
    scene.advance(7s);
    publisher.publish({"mail", "after", 1});
    scene.reconnect(absent, 3);
    scene.advance(1s);
    EXPECT_THAT(absent.payloads(), ElementsAre("before", "after"));
  });
}

}  // namespace
}  // namespace switchyard::testing
