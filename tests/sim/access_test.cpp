#include "tests/sim/guarded_scene.h"

namespace switchyard::testing {
namespace {

constexpr int kNotAuthorized = 0x87;

template <typename Body>
void guarded(Body body) {
  simulate([&](Scenario& scene) {
    Guard guard(scene);
    body(scene, guard);
  });
}

TEST(Login, WhatFollowsConnectWaitsForThePassword) {
  guarded([](Scenario& scene, Guard& guard) {
    guard.add("ada", access::ProfileSource::initial());
    Client& watcher = scene.subscriber("t");
    for (const char* password : {"wrong", "secret"}) {
      Client& client = scene.add_client({.username = "ada", .password = password});
      client.connect();
      client.publish({"t", password});
      client.disconnect();
      scene.settle();
      EXPECT_THAT(watcher.letters, IsEmpty());
      guard.answer(guard.take_logins());
    }
    EXPECT_THAT(watcher.payloads(), ElementsAre("secret"));
    EXPECT_EQ(guard.log_in("nobody").connack, Reason::bad_user_name_or_password);
    EXPECT_EQ(scene.total(CloseCause::bad_user_name_or_password), 2);
  });
}

TEST(Login, APasswordThatIsChangedDuringItsCheckFails) {
  guarded([](Scenario& scene, Guard& guard) {
    guard.add("ada", {});
    Client& client = scene.connect({.username = "ada", .password = "secret"});
    const std::vector<Login> logins = guard.take_logins();
    guard.set_user({"ada", "another", "ada"});
    guard.answer(logins);
    EXPECT_EQ(client.connack, Reason::bad_user_name_or_password);
  });
}

TEST(Login, OneThatIsNotCheckedInTimeIsToldThatTheBrokerIsBusy) {
  guarded([](Scenario& scene, Guard& guard) {
    guard.add("ada", {});
    Client& client = scene.connect({.username = "ada", .password = "secret"});
    scene.advance(11s);
    guard.answer(guard.take_logins());
    EXPECT_EQ(client.connack, Reason::server_busy);
    EXPECT_EQ(scene.total(Stat::sessions), 0);
  });
}

TEST(Login, TheFirstUserEndsLoopbacksWelcome) {
  simulate(
      [](ShardSettings& settings) {
        settings.listeners[0].anonymous = Anonymous::until_first_user;
      },
      [](Scenario& scene) {
        Guard guard(scene);
        Client& early = guard.log_in("any name");
        EXPECT_EQ(early.connack, Reason::success);
        guard.add("ada", {});
        EXPECT_THAT(early.reasons(PacketType::disconnect), ElementsAre(kNotAuthorized));
        guard.change([](access::AclSnapshot& rules) { rules.users.erase("ada"); });
        EXPECT_EQ(scene.connect().connack, Reason::not_authorized);
      });
}

TEST(Access, ConnectRulesBindTheAddressTheIdAndTheWill) {
  guarded([](Scenario& /*scene*/, Guard& guard) {
    access::ProfileSource source{.addresses = {{"192.0.2.0/24"}}, .client_id = "dev-${username}"};
    guard.add("ada", source);
    EXPECT_EQ(guard.log_in("ada", {.id = "dev-bob"}).connack, Reason::not_authorized);
    EXPECT_EQ(guard.log_in("ada", {.id = "dev-ada", .will = Letter{"t", "gone"}}).connack,
              Reason::not_authorized);
    Client& client = guard.log_in("ada", {.id = "dev-ada"});
    EXPECT_EQ(client.connack, Reason::success);
    source.addresses = {{"192.0.3.0/24"}};
    guard.set_profile("ada", source);
    EXPECT_THAT(client.reasons(PacketType::disconnect), ElementsAre(kNotAuthorized));
    EXPECT_EQ(guard.log_in("ada", {.id = "dev-ada"}).connack, Reason::not_authorized);
  });
}

TEST(Access, ASessionNeverPassesToAnotherUser) {
  for (const bool binds : {false, true}) {
    guarded([&](Scenario& scene, Guard& guard) {
      access::ProfileSource source = reader_of({"t"});
      guard.add("bob", source);
      if (binds) source.client_id = "${username}";
      guard.add("ada", source);
      Client& owner = scene.subscribe(guard.log_in("ada", lasting("ada")), {"t"}, 1);
      scene.drop(owner);
      scene.publish(scene.connect(), {"t", "for ada", 1});
      Client& other = guard.log_in("bob", lasting("ada"));
      EXPECT_EQ(other.connack, binds ? Reason::not_authorized : Reason::success);
      EXPECT_FALSE(other.session_present);
      EXPECT_THAT(other.letters, IsEmpty());
      EXPECT_EQ(guard.reconnect(owner).letters.size(), binds ? 1 : 0);
    });
  }
}

TEST(Access, ANewPasswordDisconnectsAndADeletionEndsTheSessionsWithoutTheirWills) {
  guarded([](Scenario& scene, Guard& guard) {
    guard.add("ada", access::ProfileSource::initial());
    Client& watcher = scene.subscriber("wills");
    Client::Options options = lasting();
    options.will = Letter{"wills", "gone", 0, false, u32_property(PropertyId::will_delay, 60)};
    Client& client = guard.log_in("ada", options);
    guard.set_user({"ada", "secret", "ada", {{"site", "oslo"}}});
    EXPECT_TRUE(client.is_connected());
    guard.set_user({"ada", "another", "ada"});
    EXPECT_THAT(client.reasons(PacketType::disconnect), ElementsAre(kNotAuthorized));
    EXPECT_EQ(scene.total(Stat::sessions), 2);
    guard.change([](access::AclSnapshot& rules) { rules.users.erase("ada"); });
    EXPECT_EQ(scene.total(Stat::sessions), 1);
    scene.advance(61s);
    EXPECT_THAT(watcher.letters, IsEmpty());
  });
}

TEST(Access, ARefusedPublishGets0x87OrIsDroppedAndCounted) {
  guarded([](Scenario& scene, Guard& guard) {
    guard.add("ada", writer_of({"own/${username}"}));
    Client& watcher = scene.subscriber("#");
    Client& client = guard.log_in("ada");
    Client& old = guard.log_in("ada", {.version = Version::v311});
    const std::string alias = u16_property(PropertyId::topic_alias, 1);
    for (Client* const each : {&client, &old}) {
      for (const char* topic : {"own/ada", "own/bob", "own/bob", "own/ada"})
        each->publish({topic, topic, 1, true});
    }
    client.publish({"own/bob", "alias", 2, false, alias});
    scene.publish(client, {"", "alias", 2, false, alias});
    EXPECT_THAT(client.reasons(PacketType::puback),
                ElementsAre(0, kNotAuthorized, kNotAuthorized, 0));
    EXPECT_THAT(client.reasons(PacketType::pubrec), ElementsAre(kNotAuthorized, kNotAuthorized));
    EXPECT_TRUE(old.is_connected());
    EXPECT_THAT(watcher.payloads(), AllOf(SizeIs(4), Each("own/ada")));
    EXPECT_EQ(scene.total(DropCause::not_authorized), 6);
    EXPECT_EQ(scene.total(Stat::retained), 1);
  });
}

TEST(Access, ABurstReachesAWideFilterWithoutItsForbiddenTopics) {
  guarded([](Scenario& scene, Guard& guard) {
    guard.add("ada", reader_of({"news/>"}, {"news/internal/>"}));
    Client& reader = scene.subscribe(guard.log_in("ada"), {"#", "news/internal/+", "other"}, 1);
    EXPECT_THAT(reader.reasons(PacketType::suback), ElementsAre(1, kNotAuthorized, kNotAuthorized));
    Client& publisher = scene.connect();
    std::vector<std::string> permitted;
    for (const std::string& payload : numbered(0, 100)) {
      const bool is_public = scene.random.one_in(2);
      publisher.publish(
          {is_public ? "news/a" : "news/internal/a", payload, payload.size() == 1 ? 1 : 0});
      if (is_public) permitted.push_back(payload);
    }
    scene.settle();
    EXPECT_EQ(reader.payloads(), permitted);
  });
}

TEST(Access, AGroupsMessageWaitsWithTheOnlyReaderWhileOthersAreOnline) {
  guarded([](Scenario& scene, Guard& guard) {
    guard.add("ada", reader_of({"t/a"}));
    guard.add("bob", reader_of({"t/b"}));
    Client& absent = scene.subscribe(guard.log_in("ada", lasting()), {"$share/g/t/+"}, 1);
    Client& present = scene.subscribe(guard.log_in("bob"), {"$share/g/t/+"}, 1);
    scene.drop(absent);
    Client& publisher = scene.connect();
    for (const char* topic : {"t/a", "t/b", "t/c", "t/a"})
      scene.publish(publisher, {topic, topic, 1});
    EXPECT_THAT(present.payloads(), ElementsAre("t/b"));
    EXPECT_THAT(guard.reconnect(absent).payloads(), ElementsAre("t/a", "t/a"));
    EXPECT_EQ(scene.total(DropCause::not_authorized), 1);
  });
}

TEST(Access, ARateLimitSlowsAClientAndDropsNothing) {
  guarded([](Scenario& scene, Guard& guard) {
    access::ProfileSource source = writer_of({"#"});
    source.limits.publishes_per_second = 10;
    guard.add("ada", source);
    Client& watcher = scene.subscriber("t");
    Client& client = guard.log_in("ada", {.keep_alive_seconds = 600});
    scene.publish_each(client, "t", numbered(0, 1000), 0);
    EXPECT_THAT(watcher.letters, SizeIs(10));
    scene.advance(70s + 50ms);
    EXPECT_THAT(watcher.letters, SizeIs(710));
    guard.set_profile("ada", writer_of({"#"}));
    EXPECT_EQ(watcher.payloads(), numbered(0, 1000));
  });
}

TEST(Access, AProfileChoosesWhatItsFullQueueDoes) {
  simulate([](ShardSettings& settings) { settings.limits.max_backlog_bytes = 4 * kKiB; },
           [](Scenario& scene) {
             Guard guard(scene);
             access::ProfileSource source = reader_of({"#"});
             source.limits.overflow = Overflow::refuse;
             guard.add("ada", source);
             scene.drop(scene.subscribe(guard.log_in("ada", lasting()), {"strict"}, 1));
             scene.drop(scene.subscribe(scene.connect_persistent(), {"usual"}, 1));
             Client& publisher = scene.connect();
             scene.publish_each(publisher, "usual", numbered(0, 2, 3000), 1);
             scene.publish_each(publisher, "strict", numbered(0, 2, 3000), 1);
             EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0, 0x10, 0, 0x97));
           });
}

TEST(Reload, LowerLimitsLeaveAClientWhatItWasTold) {
  simulate([](Scenario& scene) {
    Client& watcher = scene.subscriber("t");
    Client& early = scene.connect();
    Limits limits = scene.fabric().settings.limits;
    limits.max_packet_bytes = 100;
    limits.max_topic_aliases = 0;
    run_everywhere(scene, command::set_limits(limits));
    Client& late = scene.connect();
    for (Client* const client : {&early, &late})
      scene.publish(*client, {"t", std::string(200, 'x'), 0, false,
                              u16_property(PropertyId::topic_alias, 1)});
    EXPECT_THAT(watcher.letters, SizeIs(1));
    EXPECT_THAT(late.reasons(PacketType::disconnect), ElementsAre(0x95));
  });
}

}  // namespace
}  // namespace switchyard::testing
