// Where a payload picks a reference topic's first level, the source's publisher needs the right to
// publish there.
#include "tests/sim/cluster_scene.h"
#include "tests/sim/guarded_scene.h"
#include "tests/sim/view_scene.h"

namespace switchyard::testing {
namespace {

constexpr const char* kSteered = "map ?inbox/ to <scalar(/to)>";

std::string addressed_to(const std::string& topic) { return R"({"to":")" + topic + R"("})"; }

// `clerk` may publish only to the inbox and its own mail, and `engineer` to the plant too.
struct Office {
  explicit Office(Scenario& given) : scene(given) {
    guard.add("clerk", writer_of({"inbox/>", "mail/${clientId}"}));
    guard.add("engineer", writer_of({"inbox/>", "plant/>"}));
    guard.reconnect(reader);
    scene.subscribe(reader, {"plant/#", "mail/#"}, 1);
  }

  void send(const std::string& user, const std::string& to, bool retains) {
    Client& client = guard.log_in(user, {.id = user + "-1"});
    scene.publish(client, {"inbox/" + std::to_string(++sent), addressed_to(to), 1, retains});
    EXPECT_THAT(client.reasons(PacketType::puback), ElementsAre(0));
  }
  void send_of_each(bool retains) {
    send("clerk", "plant/valve", retains);
    send("engineer", "plant/pump", retains);
    send("clerk", "mail/clerk-1", retains);
    send("clerk", "mail/other", retains);
  }
  void restart() {
    scene.next_settings.acl_snapshot =
        std::make_shared<access::AclSnapshot>(scene.shard(0).delivery.authorizer.acl_snapshot());
    survive_power_cut(scene);
    scene.reconnect(reader);
  }
  std::set<std::string> topics_seen() const {
    std::set<std::string> topics;
    for (const auto& [topic, payload] : replica_of(reader)) topics.insert(topic);
    return topics;
  }

  Scenario& scene;
  Guard guard{scene};
  Client& reader = scene.add_client(lasting("reader"));
  int sent = 0;
};

const auto kOnlyThePermitted = ElementsAre("mail/clerk-1", "plant/pump");

TEST(ViewRights, HoldOnEveryRoadThroughViews) {
  const std::vector<std::vector<std::string>> roads{
      {kSteered},
      {kSteered + std::string(" delay by 1 second")},
      {kSteered + std::string(" with properties RETAIN:true")},
      {kSteered + std::string(" with properties RETAIN:false")},
      {"map ?inbox/ to hop/<path(1)>", "map ?hop/ to <scalar(/to)>"},
      {"map ?inbox/ to hop/<path(1)> delay by 1 second", "map ?hop/ to <scalar(/to)>"},
      {"map ?inbox/ to hop/<path(1)> throttle to 1 update every second",
       "map ?hop/ to <scalar(/to)>"},
      // No view takes its first level from the payload, but the chain does.
      {"map ?inbox/ to hop/<scalar(/to)>", "map ?hop/ to <path(1)>"},
      {"map ?inbox/ to a/b/<scalar(/to)>", "map ?a/ to c/<path(2)>", "map ?c/ to <path(1)>"}};
  for (const std::vector<std::string>& road : roads) {
    SCOPED_TRACE(road[0]);
    simulate(6, unchanged, [&](Scenario& scene) {
      Office office(scene);
      views::ViewId last = 0;
      for (const std::string& spec : road) put_view(scene, ++last, spec);
      office.send_of_each(scene.random.one_in(2));
      scene.advance(2s);
      EXPECT_THAT(office.topics_seen(), kOnlyThePermitted);
      EXPECT_EQ(view_counts(scene, last)[Skip::not_authorized], 2);
    });
  }
}

TEST(ViewRights, AreNotNeededWhereTheViewSetsTheFirstLevel) {
  simulate(4, unchanged, [](Scenario& scene) {
    Office office(scene);
    put_view(scene, 1, kSteered, "plant/>");
    put_view(scene, 2, "map ?inbox/ to mail/<scalar(/to)>");
    put_view(scene, 3, "map ?inbox/ to x/plant/<scalar(/to)>");
    put_view(scene, 4, "map ?x/ to <path(1)>");
    office.send("clerk", "plant/valve", scene.random.one_in(2));
    EXPECT_THAT(office.topics_seen(),
                ElementsAre("mail/plant/valve", "plant/plant/valve", "plant/valve"));
  });
}

TEST(ViewRights, HoldForAViewThatIsMadeLaterAndAfterARestart) {
  simulate(24, frequent_snapshots, [](Scenario& scene) {
    Office office(scene);
    const bool is_kept = scene.random.one_in(2);
    if (is_kept) put_view(scene, 1, "map ?inbox/ to hop/<path(1)> with properties RETAIN:true");
    office.send_of_each(!is_kept);
    for (std::size_t left = scene.random.below(3); left > 0; --left) office.restart();
    put_view(scene, 2, is_kept ? "map ?hop/ to <scalar(/to)>" : kSteered);
    scene.settle();
    EXPECT_THAT(office.topics_seen(), kOnlyThePermitted);
    office.restart();
    EXPECT_THAT(retained_in(scene, "plant/#"), ElementsAre(::testing::Key("plant/pump")));
  });
}

TEST(ViewRights, OutliveACrashInADelayOrAThrottle) {
  for (const char* clause : {"delay by 1 minute", "throttle to 1 update every minute"}) {
    simulate(6, unchanged, [&](Scenario& scene) {
      Office office(scene);
      put_view(scene, 1, std::string("map ?inbox/ to hop/<scalar(/to)> ") + clause);
      office.send_of_each(false);
      office.send_of_each(false);
      put_view(scene, 2, "map ?hop/ to <scalar(/to)>");
      office.restart();
      scene.advance(61s);
      EXPECT_THAT(office.topics_seen(), kOnlyThePermitted);
    });
  }
}

TEST(ViewRights, InsertReadsOnlyWhatThePublisherMayWhereAPayloadPicksTheTopic) {
  const std::vector<std::vector<std::string>> roads{
      {"map ?inbox/ to mail/<path(1)> insert <scalar(/to)> at /got default 0 as <value(/got)>"},
      {"map ?inbox/ to hop/<scalar(/to)>",
       "map ?hop/ to mail/x insert <path(1)> at /got default 0 as <value(/got)>"}};
  for (const std::vector<std::string>& road : roads) {
    simulate(6, unchanged, [&](Scenario& scene) {
      Office office(scene);
      office.guard.add("auditor", {.publish = {{{"inbox/>"}}}, .subscribe = {{{"pay/>"}}}});
      scene.publish(scene.connect(), state("pay/boss", "99"));
      views::ViewId last = 0;
      for (const std::string& spec : road) put_view(scene, ++last, spec);
      office.send("clerk", "pay/boss", false);
      office.send("auditor", "pay/boss", false);
      EXPECT_THAT(office.reader.payloads(), ElementsAre("0", "99"));
    });
  }
}

TEST(ViewRights, RetainedTopicsFollowTheRules) {
  simulate([](Scenario& scene) {
    Office office(scene);
    put_view(scene, 1, kSteered);
    office.send_of_each(true);
    office.guard.set_profile("clerk", writer_of({"plant/valve"}));
    EXPECT_THAT(office.topics_seen(), ElementsAre("plant/pump", "plant/valve"));
    office.guard.change([](access::AclSnapshot& rules) { rules.users.erase("engineer"); });
    EXPECT_THAT(office.topics_seen(), ElementsAre("plant/valve"));
    EXPECT_EQ(view_counts(scene, 1).sources, 8);
  });
}

TEST(ViewRights, AWillHasThoseOfItsClient) {
  simulate(24, unchanged, [](Scenario& scene) {
    Office office(scene);
    put_view(scene, 1, kSteered);
    const bool retains = scene.random.one_in(2);
    const bool is_persistent = scene.random.one_in(2);
    for (const std::string user : {"clerk", "engineer"}) {
      Client::Options options = is_persistent ? lasting(user) : Client::Options{.id = user};
      options.will = Letter{"inbox/" + user, addressed_to("plant/" + user), 1, retains,
                            u32_property(PropertyId::will_delay, 100)};
      scene.drop(office.guard.log_in(user, options));
      // A clean start ends the session, so the will outlives it.
      office.guard.log_in(user, {.id = user});
    }
    EXPECT_THAT(office.topics_seen(), ElementsAre("plant/engineer"));
  });
}

TEST(ViewRights, TheAdminHasThemAllAndAnUnknownPublisherNone) {
  simulate([](Scenario& scene) {
    Office office(scene);
    put_view(scene, 1, kSteered);
    const bool retains = scene.random.one_in(2);
    for (const std::string who : {"admin", "unknown"}) {
      const std::string packet = mqtt::encode_publish(
          {.topic = "inbox/" + who, .payload = addressed_to("plant/" + who), .retain = retains},
          Version::v5);
      scene.run_on(0, [&](Shard& shard) {
        shard.routing.router.publish(
            {packet}, {who == "admin" ? PublishSource::rest : PublishSource::broker}, {});

        return Progress::done;
      });
    }
    scene.settle();
    EXPECT_THAT(office.topics_seen(), ElementsAre("plant/admin"));
  });
}

// Each node maps what is retained, also a node that was away.
TEST(ViewRights, HoldOnOtherNodes) {
  simulate_cluster(4, [](ClusterScene& scene) {
    const auto rules = std::make_shared<access::AclSnapshot>();
    access::ProfileSource profile = writer_of({"inbox/>", "event/>", "plant/${clientId}"});
    profile.subscribe.first.allow = {"#"};
    rules->profiles.set(compiled("anonymous", profile));
    const auto directory = std::make_shared<views::Directory>();
    directory->set(1, compiled_view(kSteered, {}, 3));
    directory->set(
        2, compiled_view("map ?event/ to <scalar(/to)> with properties RETAIN:true", {}, 3));
    const auto restart = [&](NodeId id, const std::function<void()>& meanwhile) {
      scene[id].broker.kill();
      meanwhile();
      scene[id].broker.next_settings.acl_snapshot = rules;
      scene[id].broker.next_settings.views = directory;
      scene.start(id);
      ASSERT_TRUE(scene.becomes_whole());
    };
    const auto send = [&](const std::string& id, const std::string& root) {
      Client& client = scene.connect(1, {.id = id});
      for (const std::string& to : {id, std::string("valve")})
        client.publish({(root + id).append(to), addressed_to("plant/" + to), 1, root == "inbox/"});
      ASSERT_TRUE(scene.advance_until([&] { return client.unacknowledged() == 0; }));
    };
    for (const NodeId id : {NodeId{1}, NodeId{2}}) restart(id, [] {});
    restart(3, [&] { send("early", "inbox/"); });
    send("state", "inbox/");
    send("event", "event/");
    for (NodeId id = 1; id <= 3; ++id) {
      EXPECT_THAT(replica_of(scene.subscribe(scene.connect(id), "plant/#", 0)),
                  ElementsAre(::testing::Key("plant/early"), ::testing::Key("plant/event"),
                              ::testing::Key("plant/state")));
    }
  });
}

}  // namespace
}  // namespace switchyard::testing
