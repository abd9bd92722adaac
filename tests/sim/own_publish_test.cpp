// What the control plane publishes in the broker's own name, and what it is told of each message.
#include "dataplane/shard/orders.h"
#include "tests/sim/catalog_scene.h"

namespace switchyard::testing {
namespace {

// For each message, "ok", "dropped", or the reason code of its refusal.
std::vector<std::string> outcomes_of(Scenario& scene, const std::vector<Letter>& letters,
                                     CatalogCheck check = CatalogCheck::apply) {
  std::vector<std::string> packets;
  packets.reserve(letters.size());
  for (const Letter& letter : letters) {
    packets.push_back(mqtt::encode_publish({.topic = letter.topic,
                                            .payload = letter.payload,
                                            .qos = static_cast<mqtt::Qos>(letter.qos),
                                            .packet_id = 1},
                                           Version::v5));
  }
  std::vector<PublishResult> results;
  scene.run_on(0, command::publish(packets, check, results));
  std::vector<std::string> outcomes;
  outcomes.reserve(results.size());
  for (const PublishResult& result : results) {
    outcomes.push_back(result.is_refused()   ? std::to_string(static_cast<int>(result.reason))
                       : result.is_dropped() ? "dropped"
                                             : "ok");
  }
  return outcomes;
}

TEST(OwnPublish, GivesEachMessageItsOwnResult) {
  const auto unprepared = [](ShardSettings& settings) { settings.storage.prepare_bytes = 0; };
  simulate(unprepared, [](Scenario& scene) {
    put_stream(scene, stream_on({"recorded"}));
    put_event(scene, 1, "ship/{berth}");
    put_view(scene, 1, "map source to reference");
    scene.publish(scene.connect(), state("source", "1"));
    scene.subscriber("live", 1);
    for (int count = 0; count < 3; ++count)
      scene.drop(scene.subscribe(scene.connect_persistent(), {"away"}, 1));
    EXPECT_THAT(outcomes_of(scene, {{"away", "", 1},
                                    {"away", "", 0},
                                    {"live", "", 0},
                                    {"away", "", 0},
                                    {"reference", "", 1},
                                    {"nobody", "", 1},
                                    {"ship/x", "", 1}}),
                ElementsAre("ok", "dropped", "ok", "dropped", "135", "ok", "144"));
    EXPECT_THAT(outcomes_of(scene, {{"ship/x", "", 1}}, CatalogCheck::skip), ElementsAre("ok"));
    scene.drive().capacity = scene.drive().used_bytes();
    EXPECT_THAT(outcomes_of(scene, {{"recorded", "", 1}, {"live", "", 1}, {"recorded", "", 0}}),
                ElementsAre("151", "ok", "151"));
  });
}

TEST(OwnPublish, TellsAQueueThatRefusesFromOneThatDrops) {
  for (const Overflow policy : {Overflow::refuse, Overflow::drop_newest}) {
    const auto tiny = [&](ShardSettings& settings) {
      settings.limits.overflow = policy;
      settings.limits.max_queue_bytes = settings.limits.max_backlog_bytes = 4 * kKiB;
    };
    simulate(tiny, [&](Scenario& scene) {
      Client& reader = scene.subscribe(scene.connect_persistent(), {"t"}, 1);
      scene.drop(reader);
      const std::vector<std::string> outcomes =
          outcomes_of(scene, std::vector<Letter>(20, {"t", std::string(1000, 'x'), 1}));
      EXPECT_EQ(outcomes.back(), policy == Overflow::refuse ? "151" : "dropped");
      scene.reconnect(reader);
      EXPECT_THAT(reader.letters, SizeIs(std::ranges::count(outcomes, "ok")));
    });
  }
}

TEST(OwnPublish, ARemovalOfRetainedMessagesReachesAnAbsentSubscriber) {
  simulate([](Scenario& scene) {
    Client& reader = scene.subscribe(scene.connect_persistent(), {"#"}, 1);
    Client& publisher = scene.connect();
    for (const char* topic : {"a/1", "a/2", "a/3", "b"})
      scene.publish(publisher, state(topic, "x"));
    scene.drop(reader);
    matcher::Filter filter;
    ASSERT_FALSE(filter.parse("a/#", matcher::Dialect::mqtt));
    RetainedRemoval outcome;
    for (std::size_t shard = 0; shard < scene.fabric().shards(); ++shard)
      scene.run_on(shard, command::remove_retained(filter.key(), outcome));
    EXPECT_EQ(std::tie(outcome.removed, outcome.refusal), std::tuple(3, ""));
    scene.cut_power();
    ASSERT_TRUE(scene.start());
    scene.reconnect(reader);
    EXPECT_THAT(replica_of(reader), ElementsAre(Pair("b", "x")));
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("b", "x")));
  });
}

}  // namespace
}  // namespace switchyard::testing
