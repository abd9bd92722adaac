#include <fmt/core.h>

#include <set>

#include "tests/sim/stream_scene.h"

namespace switchyard::testing {
namespace {

constexpr std::uint8_t kOnlyIfNew = 0x10;
constexpr std::uint8_t kNever = 0x20;

TEST(Retained, TheLastValueIsKeptUntilAnEmptyOneRemovesIt) {
  simulate([](Scenario& scene) {
    for (const char* payload : {"old", "new"})
      scene.publish(scene.connect(), {"a/b", payload, 2, true});
    const Letter kept = scene.subscriber("a/+", 1).letters.at(0);
    EXPECT_EQ(kept.payload, "new");
    EXPECT_EQ(kept.qos, 1);
    EXPECT_TRUE(kept.retain);
    EXPECT_THAT(scene.subscriber("a/b").payloads(), ElementsAre("new"));
    EXPECT_THAT(scene.subscriber("$share/g/a/b").letters, IsEmpty());
    scene.publish(scene.connect(), {"a/b", "", 0, true});
    EXPECT_THAT(scene.subscriber("#").letters, IsEmpty());
    EXPECT_EQ(scene.total(Stat::retained), 0);
  });
}

TEST(Retained, EachMessageOfOneWriteTakesEffectInItsOrderAndIsStored) {
  simulate([](Scenario& scene) {
    Client& live = scene.subscriber("a/#");
    Client& publisher = scene.connect();
    std::map<std::string, std::string> values;
    std::vector<std::string> sent;
    for (int count = 0; count < 300; ++count) {
      const std::string topic = "a/" + std::to_string(scene.random.below(40));
      values[topic] = sent.emplace_back(scene.random.one_in(5) ? "" : std::to_string(count));
      publisher.publish({topic, sent.back(), 0, true});
    }
    scene.settle();
    EXPECT_EQ(live.payloads(), sent);
    std::erase_if(values, [](const auto& value) { return value.second.empty(); });
    for (int run = 0; run < 2; ++run) {
      std::map<std::string, std::string> found;
      for (const Letter& letter : scene.subscriber("a/+").letters)
        found[letter.topic] = letter.payload;
      EXPECT_EQ(found, values);
      scene.stop();
      ASSERT_TRUE(scene.start());
      scene.settle();
    }
  });
}

// Some last levels are rare enough for their index and some are not, and removals change which.
TEST(Retained, AFilterWithWildcardsInTheMiddleFindsExactlyItsTopics) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    const auto level = [&](std::size_t count) { return std::to_string(scene.random.below(count)); };
    const auto last_level = [&] { return scene.random.one_in(2) ? "" : level(30); };
    std::map<std::string, std::set<std::string>> by_filter;
    for (int round = 0; round < 3; ++round) {
      for (int count = 0; count < 500; ++count) {
        const std::string site = level(2);
        const std::string last = last_level();
        const std::string topic = fmt::format("{}/{}/{}", site, level(150), last);
        std::set<std::string>& topics = by_filter[fmt::format("{}/+/{}", site, last)];
        const bool removes = !topics.empty() && scene.random.one_in(3);
        publisher.publish(
            {removes ? topics.extract(topics.begin()).value() : *topics.insert(topic).first,
             removes ? "" : "x", 0, true});
      }
      scene.advance(12s);
      for (int count = 0; count < 6; ++count) {
        const std::string filter = level(2) + "/+/" + last_level();
        Client& reader = scene.subscriber(filter);
        std::vector<std::string> found;
        for (const Letter& letter : reader.letters) found.push_back(letter.topic);
        EXPECT_THAT(found, UnorderedElementsAreArray(by_filter[filter])) << filter;
        scene.drop(reader);
      }
    }
  });
}

TEST(Retained, HandlingDecidesWhetherASubscriptionGetsThem) {
  simulate([](Scenario& scene) {
    Client& client = scene.connect();
    scene.publish(client, {"t", "x", 0, true});
    EXPECT_THAT(scene.subscribe(client, {"t"}, kOnlyIfNew).letters, SizeIs(1));
    EXPECT_THAT(scene.subscribe(client, {"t"}, kOnlyIfNew).letters, SizeIs(1));
    EXPECT_THAT(scene.subscribe(client, {"t"}, 0).letters, SizeIs(2));
    EXPECT_THAT(scene.subscribe(client, {"+"}, kNever).letters, SizeIs(2));
  });
}

TEST(Retained, ComesAfterSubackAndBeforeWhatTheClientPublishesNext) {
  simulate([](Scenario& scene) {
    Client& client = scene.connect();
    client.publish({"t", "retained", 0, true});
    client.subscribe({"t"});
    scene.publish(client, {"t", "live"});
    EXPECT_EQ(client.answers.back().letters_before, 0);
    EXPECT_THAT(client.payloads(), ElementsAre("retained", "live"));
  });
}

TEST(Retained, ComesBeforeWhatOthersPublishWhileTheSubackIsOwed) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    scene.publish(publisher, {"t", "retained", 0, true});
    Client& client = scene.connect();
    client.subscribe({"t"});
    while (scene.fabric().trie.size() == 0) scene.step();
    scene.publish(publisher, {"t", "live"});
    EXPECT_EQ(client.answers.back().letters_before, 0);
    EXPECT_THAT(client.payloads(), ElementsAre("retained", "live"));
  });
}

TEST(Retained, FarMoreThanTheQueueHoldsAllArriveAtTheReadersPace) {
  simulate(
      4, [](ShardSettings& settings) { settings.limits.max_queue_bytes = 8 * kKiB; },
      [](Scenario& scene) {
        Client& publisher = scene.connect();
        const std::vector<std::string> payloads = numbered(0, 3000);
        for (const std::string& payload : payloads)
          publisher.publish({"r/" + payload, payload, 1, true});
        scene.settle();
        Client& client = scene.connect_persistent(receive_maximum(5));
        client.reads = false;
        scene.subscribe(client, {"r/+"}, 1);
        client.reads = true;
        scene.reconnect(client);
        const std::vector<std::string> received = client.payloads();
        EXPECT_TRUE(std::multiset(received.begin(), received.end()) ==
                    std::multiset(payloads.begin(), payloads.end()));
        EXPECT_EQ(scene.fabric().total_dropped(), 0);
      });
}

TEST(Retained, AWalkThatARestartCutsShortGoesOnAndAFinishedOneIsNotRepeated) {
  simulate(
      8, [](ShardSettings& settings) { settings.limits.max_queue_bytes = 8 * kKiB; },
      [](Scenario& scene) {
        Client& publisher = scene.connect();
        const std::vector<std::string> payloads = numbered(0, 500);
        for (const std::string& payload : payloads)
          publisher.publish({"r/" + payload, payload, 1, true});
        scene.settle();
        Client& client = scene.connect_persistent(receive_maximum(5));
        client.acknowledges = false;
        scene.subscribe(client, {"r/+"}, 1);
        for (int restart = 0; restart < 2; ++restart) survive_power_cut(scene);
        client.acknowledges = true;
        scene.reconnect(client);
        const std::vector<std::string> received = client.payloads();
        EXPECT_TRUE(std::set(received.begin(), received.end()) ==
                    std::set(payloads.begin(), payloads.end()));
        // Only the five that were unacknowledged come twice.
        EXPECT_EQ(received.size(), payloads.size() + 5);

        scene.advance(1s);
        survive_power_cut(scene);
        scene.reconnect(client);
        EXPECT_EQ(client.payloads().size(), received.size());
      });
}

TEST(Retained, AStormOfSubscribersAllGetTheirs) {
  simulate(3, unchanged, [](Scenario& scene) {
    scene.publish(scene.connect(), {"config", "x", 0, true});
    std::vector<Client*> clients(200);
    for (Client*& client : clients) client = &scene.connect();
    for (Client* client : clients) client->subscribe({"+"});
    for (std::size_t index = 0; index < clients.size(); index += 3) {
      scene.step();
      clients[index]->drop();
    }
    scene.settle();
    for (std::size_t index = 0; index < clients.size(); ++index) {
      if (index % 3 == 0) continue;
      EXPECT_THAT(clients[index]->payloads(), ElementsAre("x"));
    }
  });
}

TEST(Retained, ALargeValueWaitsForMemoryRatherThanPassingTheLimit) {
  simulate(
      3, [](ShardSettings& settings) { settings.limits.max_memory_bytes = settings.shards * kMiB; },
      [](Scenario& scene) {
        const std::string payload(150'000, 'x');
        scene.publish(scene.connect(), {"large", payload, 0, true});
        std::vector<Client*> clients(30);
        for (Client*& client : clients) {
          client = &scene.connect();
          client->reads = false;
          client->wire().window_bytes = 8 * kKiB;
          scene.subscribe(*client, {"#"});
          ASSERT_LE(scene.total(Stat::memory_bytes),
                    scene.fabric().settings.limits.max_memory_bytes);
        }
        for (Client* client : clients) client->reads = true;
        scene.advance(30s);
        for (const Client* client : clients)
          EXPECT_TRUE(client->payloads() == std::vector{payload});
      });
}

TEST(Retained, RemovalsDoNotCrowdOutValues) {
  simulate(
      2, [](ShardSettings& settings) { settings.limits.max_memory_bytes = kMiB; },
      [](Scenario& scene) {
        Client& publisher = scene.connect();
        for (const std::string& topic : numbered(0, 10'000))
          publisher.publish({topic, "", 0, true});
        scene.publish(publisher, {"t", std::string(50'000, 'x'), 1, true});
        EXPECT_THAT(scene.log(), IsEmpty());
        EXPECT_EQ(scene.total(Stat::retained), 1);
      });
}

TEST(Retained, ExpiresAndGivesItsMemoryBack) {
  simulate([](Scenario& scene) {
    scene.publish(scene.connect(), {"t", std::string(100'000, 'x'), 0, true,
                                    u32_property(PropertyId::message_expiry, 10)});
    scene.advance(3500ms);
    EXPECT_THAT(scene.subscriber("t").letters.at(0).numbers(PropertyId::message_expiry),
                ElementsAre(7));
    scene.advance(8s);
    EXPECT_THAT(scene.subscriber("t").letters, IsEmpty());
    EXPECT_EQ(scene.total(Stat::retained), 0);
    EXPECT_LT(scene.total(Stat::memory_bytes), 50'000);
  });
}

TEST(Retained, NewTopicsAreRefusedWhenMemoryRunsOutButKnownOnesStillChange) {
  simulate([](ShardSettings& settings) { settings.limits.max_memory_bytes = kMiB; },
           [](Scenario& scene) {
             Client& publisher = scene.connect();
             for (const std::string& payload : numbered(0, 400, 4000))
               scene.publish(publisher, {"r/" + payload.substr(0, 3), payload, 1, true});
             const std::vector<int> reasons = publisher.reasons(PacketType::puback);
             EXPECT_EQ(reasons.back(), 0x97);
             EXPECT_EQ(std::count(reasons.begin(), reasons.end(), 0), scene.total(Stat::retained));
             EXPECT_LE(scene.total(Stat::memory_bytes), kMiB);

             scene.publish(publisher, {"r/0  ", "changed", 1, true});
             EXPECT_THAT(scene.subscriber("r/0  ").payloads(), ElementsAre("changed"));
             Client& old = scene.connect({.version = Version::v311});
             scene.publish(old, {"another", std::string(20'000, 'x'), 1, true});
             EXPECT_FALSE(old.is_connected());
             EXPECT_EQ(old.unacknowledged(), 1);
           });
}

}  // namespace
}  // namespace switchyard::testing
