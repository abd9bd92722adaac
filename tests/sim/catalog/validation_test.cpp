// The catalog's events, as publishers and subscribers meet them.
#include "dataplane/validation/catalog_tasks.h"
#include "tests/sim/catalog_scene.h"

namespace switchyard::testing {
namespace {

constexpr int kBadTopic = 0x90;
constexpr int kBadPayload = 0x99;
constexpr Bytes kWantsDraught = R"({"type": "object", "required": ["draught"]})";

// Checked, bad topics, bad payloads and rejected.
std::vector<std::uint64_t> event_counts(Simulator& scene, catalog::EventId id) {
  catalog::Counts sum;
  for (std::size_t shard = 0; shard < scene.fabric().shards(); ++shard) {
    std::map<catalog::EventId, catalog::Counts> found;
    scene.run_on(shard, query::event_counts(found));
    sum += found[id];
  }
  return {sum.checked, sum.bad_topics, sum.bad_payloads, sum.rejected};
}

int reason_for(Scenario& scene, Client& client, const std::string& topic,
               const std::string& payload = "x") {
  scene.publish(client, {topic, payload, 1});
  return client.reasons(PacketType::puback).back();
}

// Good and bad messages share runs, and behind a persistent subscriber their answers wait.
TEST(Validation, PassesExactlyTheGoodAndAnswersEachInOrderWithItsOwnReason) {
  simulate(40, unchanged, [](Scenario& scene) {
    const bool rejects = !scene.random.one_in(4);
    const bool has_schema = scene.random.one_in(2);
    put_event(scene, 1, "ship/{berth}", rejects ? Enforce::reject : Enforce::warn,
              has_schema ? kWantsDraught : "");
    Client& reader = scene.random.one_in(2) ? scene.connect_persistent() : scene.connect();
    scene.subscribe(reader, {"#"}, 1);
    const bool is_old = scene.random.one_in(4);
    Client& publisher = is_old                   ? scene.connect({.version = Version::v311})
                        : scene.random.one_in(2) ? scene.connect_persistent()
                                                 : scene.connect();
    publisher.answers.clear();
    const int qos = static_cast<int>(scene.random.below(3));
    std::vector<std::string> passed;
    std::vector<std::pair<int, std::string>> answers;
    std::vector<std::uint64_t> counts(4);
    for (const std::string& number : numbered(0, 60)) {
      const std::uint64_t kind = scene.random.below(6);
      const std::string topic = kind == 0 ? "ship/x" + number : kind == 1 ? "ships" : "ship/7";
      const std::string payload = (kind == 2 ? "{\"n\":" : "{\"draught\":") + number + "}";
      publisher.publish({topic, payload, qos});
      const bool is_bad = kind == 0 || (kind == 2 && has_schema);
      counts[0] += kind != 1 ? 1 : 0;
      counts[kind == 0 ? 1 : 2] += is_bad ? 1 : 0;
      if (is_bad && rejects) {
        ++counts[3];
        answers.emplace_back(kind == 0 ? kBadTopic : kBadPayload,
                             kind == 0 ? "{berth} is \"x" + number + '"' : "draught");
      } else {
        passed.push_back(payload);
        answers.emplace_back(0, "");
      }
    }
    scene.settle();
    EXPECT_EQ(reader.payloads(), passed);
    EXPECT_EQ(event_counts(scene, 1), counts);
    EXPECT_EQ(scene.total(DropCause::rejected), counts[3]);
    EXPECT_TRUE(publisher.is_connected());
    EXPECT_EQ(publisher.unacknowledged(), 0);
    if (qos == 0 || is_old) return;
    std::erase_if(publisher.answers,
                  [](const Answer& each) { return each.type == PacketType::pubcomp; });
    ASSERT_THAT(publisher.answers, SizeIs(answers.size()));
    for (std::size_t at = 0; at < answers.size(); ++at) {
      EXPECT_THAT(publisher.answers[at].reasons, ElementsAre(answers[at].first));
      EXPECT_THAT(publisher.answers[at].properties, HasSubstr(answers[at].second));
    }
  });
}

TEST(Validation, FollowsTheLongestRootThroughChangesAndARestart) {
  simulate([](Scenario& scene) {
    Client& client = scene.connect();
    constexpr int kUnheard = 0x10;
    put_event(scene, 1, "ship/{berth}");
    EXPECT_EQ(reason_for(scene, client, "ship/1"), kUnheard);
    EXPECT_EQ(reason_for(scene, client, "ship"), kBadTopic);
    EXPECT_EQ(reason_for(scene, client, "ship/v2/a"), kBadTopic);
    put_event(scene, 2, "ship/v2/{berth}", Enforce::off);
    EXPECT_EQ(reason_for(scene, client, "ship/v2/a"), kUnheard);
    put_event(scene, 2, "ship/v2/{berth}");
    put_event(scene, 1, "ship/{berth}", Enforce::off);
    EXPECT_EQ(reason_for(scene, client, "ship"), kUnheard);
    EXPECT_THAT(event_counts(scene, 1), ElementsAre(3, 2, 0, 2));

    scene.kill();
    ASSERT_TRUE(scene.start());
    scene.reconnect(client);
    EXPECT_EQ(reason_for(scene, client, "ship/v2/a"), kBadTopic);
    put_event(scene, 2, "");
    EXPECT_EQ(reason_for(scene, client, "ship/v2/a"), kUnheard);
    EXPECT_THAT(scene.shard(0).runtime.routes_of("ship/v2/a"), IsEmpty());
  });
}

TEST(Validation, KeepsNoRejectedValueAndLetsAnyRetainedTopicBeRemoved) {
  simulate([](Scenario& scene) {
    Client& client = scene.connect();
    scene.publish(client, state("ship/old", "x"));
    put_event(scene, 1, "ship/{berth}", Enforce::reject, kWantsDraught);
    scene.publish(client, state("ship/1", R"({"draught":1})"));
    scene.publish(client, state("ship/1", "{}"));
    EXPECT_THAT(retained_in(scene),
                ElementsAre(Pair("ship/1", R"({"draught":1})"), Pair("ship/old", "x")));
    scene.publish(client, state("ship/old", ""));
    scene.publish(client, state("ship/1", ""));
    EXPECT_THAT(retained_in(scene), IsEmpty());
  });
}

TEST(Validation, NeverRejectsTheRepeatOfAMessageThatItTook) {
  simulate([](Scenario& scene) {
    Client& reader = scene.subscriber("#");
    Client& client = scene.connect_persistent();
    client.reads = false;
    scene.publish(client, {"ship/x", "once", 2});
    scene.drop(client);
    put_event(scene, 1, "ship/{berth}");
    client.reads = true;
    scene.reconnect(client);
    EXPECT_THAT(client.reasons(PacketType::pubrec), ElementsAre(0));
    EXPECT_THAT(reader.payloads(), ElementsAre("once"));
    EXPECT_THAT(event_counts(scene, 1), Each(0));
  });
}

TEST(Validation, ChecksAWillAtConnectAndAgainWhenItIsDue) {
  simulate([](Scenario& scene) {
    Client& reader = scene.subscriber("#");
    Client& early = scene.connect({.will = Letter{"ship/x", "{}"}});
    put_event(scene, 1, "ship/{berth}", Enforce::reject, kWantsDraught);
    EXPECT_EQ(scene.connect({.will = Letter{"ship/x", "{}"}}).connack, Reason::topic_name_invalid);
    EXPECT_EQ(scene.connect({.will = Letter{"ship/1", "{}"}}).connack,
              Reason::payload_format_invalid);
    scene.drop(early);
    scene.drop(scene.connect({.will = Letter{"ship/1", R"({"draught":1})"}}));
    EXPECT_THAT(reader.payloads(), ElementsAre(R"({"draught":1})"));
    EXPECT_THAT(event_counts(scene, 1), ElementsAre(4, 2, 1, 3));
  });
}

TEST(Validation, HoldsEveryKindOfViewToTheEvent) {
  for (const char* spec : {"map ?in/ to ship/<path(1)>", "map ?in/ to ship/<scalar(/to)>",
                           "map ?in/ to ship/<path(1)> throttle to 9 updates every 1 seconds"}) {
    simulate(4, unchanged, [&](Scenario& scene) {
      put_event(scene, 1, "ship/{berth}");
      put_view(scene, 1, spec);
      Client& reader = scene.subscriber("ship/#");
      Client& client = scene.connect();
      const bool retains = scene.random.one_in(2);
      for (const std::string to : {"1", "x", "2"})
        client.publish({"in/" + to, R"({"to":")" + to + "\"}", 1, retains});
      scene.settle();
      EXPECT_THAT(replica_of(reader),
                  ElementsAre(::testing::Key("ship/1"), ::testing::Key("ship/2")));
      EXPECT_THAT(client.reasons(PacketType::puback), ElementsAre(0, 0, 0));
      EXPECT_EQ(view_counts(scene, 1).published, 2);
      EXPECT_EQ(view_counts(scene, 1)[Skip::rejected], 1);
      EXPECT_THAT(event_counts(scene, 1), ElementsAre(3, 1, 0, 1));
    });
  }
}

TEST(Validation, RemembersTheLastViolationsOfEveryEvent) {
  simulate(
      2, [](ShardSettings& settings) { settings.shards = 1; },
      [](Scenario& scene) {
        Client& client = scene.connect({.id = "pump"});
        for (catalog::EventId id = 1; id <= 70; ++id) {
          put_event(scene, id, std::to_string(id) + "/{berth}", Enforce::warn);
          scene.publish_each(client, std::to_string(id) + "/x", numbered(0, id == 1 ? 20 : 1), 0);
        }
        std::vector<catalog::Violation> found;
        scene.run_on(0, query::violations(found));
        ASSERT_THAT(found, SizeIs(Validation::kViolationsAnEvent + 69));
        EXPECT_EQ(std::tie(found[0].client_id, found[0].topic, found[0].payload, found[7].payload),
                  std::tuple("pump", "1/x", "19", "12"));
        EXPECT_EQ(found.back().event, 70);
      });
}

}  // namespace
}  // namespace switchyard::testing
