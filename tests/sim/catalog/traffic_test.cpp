// Sampling and watches.
#include "dataplane/admin/traffic_tasks.h"
#include "tests/sim/scenario.h"

namespace switchyard::testing {
namespace {

std::map<std::string, catalog::SampledTopic> samples_on(Simulator& scene) {
  std::vector<catalog::SampledTopic> found;
  scene.run_on(0, query::samples({}, found));
  std::map<std::string, catalog::SampledTopic> by_topic;
  for (const catalog::SampledTopic& sample : found) by_topic[sample.topic] = sample;
  return by_topic;
}

std::optional<Watches::Number> open_watch(Simulator& scene, Bytes text) {
  matcher::Filter filter;
  EXPECT_FALSE(filter.parse(text, matcher::Dialect::smart));
  std::optional<Watches::Number> number;
  scene.run_on(0, command::open_watch(filter.key(), number));
  return number;
}

Watched fetch_watched(Simulator& scene, Watches::Number number) {
  Watched found;
  for (std::size_t shard = 0; shard < scene.fabric().shards(); ++shard)
    scene.run_on(shard, query::watched(number, found));
  return found;
}

// A fixed stride would see only one of two topics that take turns.
TEST(Sampler, EstimatesRatesFromFewMessagesWhateverTheirRhythmAndSeesAllOfALull) {
  simulate(
      2, [](ShardSettings& settings) { settings.shards = 1; },
      [](Scenario& scene) {
        Client& client = scene.connect();
        for (int tenth = 0; tenth < 40; ++tenth) {
          for (int count = 0; count < 400; ++count)
            client.publish({count % 4 == 0 ? "a" : "b", "v"});
          scene.advance(100ms);
        }
        auto seen = samples_on(scene);
        EXPECT_NEAR(seen.at("a").rate, 1000, 150);
        EXPECT_NEAR(seen.at("b").rate, 3000, 300);
        EXPECT_LT(seen.at("a").sightings + seen.at("b").sightings, 6000);

        scene.advance(3s);
        scene.publish(client, {"rare", std::string(500, 'p')});
        scene.publish(client, {std::string(257, 't'), "v"});
        seen = samples_on(scene);
        EXPECT_THAT(seen, SizeIs(3));
        EXPECT_EQ(seen.at("rare").payload, std::string(192, 'p'));
        EXPECT_EQ(seen.at("rare").payload_bytes, 500);
        EXPECT_EQ(scene.total(Stat::samples_too_long), 1);
      });
}

TEST(Watches, CopyWhatMatchesCountWhatTheyMissAndChangeNoAnswer) {
  simulate(4, unchanged, [](Scenario& scene) {
    const Watches::Number number = open_watch(scene, "a/>").value_or(0);
    Client& client = scene.connect();
    scene.publish(client, {"b", "other"});
    scene.publish(client, {"a/big", std::string(20 * kKiB, 'x'), 1});
    EXPECT_THAT(client.reasons(PacketType::puback), ElementsAre(0x10));
    scene.publish_each(client, "a/1", numbered(1, 600), 0);
    const Watched watched = fetch_watched(scene, number);
    ASSERT_THAT(watched.messages, SizeIs(Watches::kMostMessages));
    EXPECT_EQ(watched.missed, 100);
    EXPECT_THAT(watched.messages[0].payload.start, SizeIs(Watches::kLongestPayload));
    EXPECT_EQ(watched.messages[0].payload.bytes, 20 * kKiB);
    EXPECT_EQ(watched.messages.back().payload.start, "499");
    EXPECT_THAT(fetch_watched(scene, number).messages, IsEmpty());
  });
}

TEST(Watches, AreFewAndEndUnlessTheyAreRead) {
  simulate(4, unchanged, [](Scenario& scene) {
    const Watches::Number kept = open_watch(scene, "kept").value_or(0);
    for (std::size_t count = 1; count < kMostWatches; ++count) ASSERT_TRUE(open_watch(scene, "t"));
    EXPECT_FALSE(open_watch(scene, "t"));
    Client& client = scene.connect();
    scene.publish(client, {"t", "for those that end"});
    for (int times = 0; times < 2; ++times) {
      scene.advance(20s);
      bool is_open = false;
      scene.run_on(0, command::renew_watch(kept, is_open));
      EXPECT_TRUE(is_open);
    }
    EXPECT_THAT(scene.shard(0).runtime.routes_of("t"), IsEmpty());
    const Watches::Number fresh = open_watch(scene, "t").value_or(0);
    scene.publish(client, {"t", "new"});
    EXPECT_THAT(fetch_watched(scene, fresh).messages, SizeIs(1));
  });
}

}  // namespace
}  // namespace switchyard::testing
