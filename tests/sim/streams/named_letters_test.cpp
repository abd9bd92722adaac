// Which messages become dead letters, and what happens when those cannot be kept or published.
#include "tests/sim/named_scene.h"

namespace switchyard::testing {
namespace {

std::vector<std::string> dead_payloads(Named& named) {
  std::vector<std::string> payloads;
  for (const stream::DeadLetter& letter : named.dead())
    payloads.emplace_back(fields_of(letter.message.packet, Version::v5).payload);
  return payloads;
}

void refuse_all(Named& named, Client& client, std::size_t from = 0) {
  for (; from < client.letters.size(); ++from)
    named.answer(client, from, Reason::unspecified_error);
}

TEST(NamedSuspects, OfTenMessagesOnlyTheOneThatCrashesOrHangsItsConsumerDies) {
  for (const Type type : {Type::exclusive, Type::failover, Type::shared, Type::key_shared}) {
    for (const bool crashes : {true, false}) {
      simulate(2, unchanged, [&](Scenario& scene) {
        Named named(scene,
                    {.type = type, .ack_deadline = 2s, .dead_letter = dead_letter("dead", 3)});
        for (const std::string& payload : numbered(0, 10)) named.send({payload}, payload);
        std::vector<std::string> processed;
        Client* client = nullptr;
        std::size_t next = 0;
        for (int round = 0; round < 400 && named.gauge().backlog.get() != 0; ++round) {
          if (client == nullptr || !client->is_connected()) {
            client = &named.holder();
            next = 0;
          }
          for (; next < client->letters.size() && client->letters[next].payload != "0"; ++next) {
            processed.push_back(client->letters[next].payload);
            named.answer(*client, next);
          }
          if (crashes && next < client->letters.size()) scene.drop(*client);
        }
        EXPECT_THAT(processed, ::testing::UnorderedElementsAreArray(numbered(1, 10)));
        ASSERT_THAT(dead_payloads(named), ElementsAre("0"));
        EXPECT_EQ(named.dead()[0].reason, crashes ? "disconnected" : "ack_deadline");
        EXPECT_TRUE(!crashes || named.dead()[0].attempts == 3);
      });
    }
  }
}

TEST(NamedSuspects, StaySuspectsAcrossARestartAndKeepAllTheirAttempts) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.least_retry = 0s, .dead_letter = dead_letter("dead", 2)});
    named.send({"a", "b"});
    scene.drop(named.holder());
    named.restart(false);
    Client& client = named.holder();
    ASSERT_THAT(client.letters, SizeIs(1));
    refuse_all(named, client);
    EXPECT_THAT(client.payloads(), UnorderedElementsAre("a", "a", "b", "b"));
    EXPECT_THAT(dead_payloads(named), UnorderedElementsAre("a", "b"));
  });
}

TEST(NamedSuspects, WithoutDeadLettersGoAloneFromTheSecondDisconnect) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.least_retry = 0s});
    named.send({"a", "b", "c"});
    for (const std::size_t count : {3, 3, 1}) {
      Client& client = named.holder();
      EXPECT_THAT(client.letters, SizeIs(count));
      scene.drop(client);
    }
  });
}

TEST(NamedDeadLetters, AtTheirLimitLeaveTheMessageUnacknowledgedUntilThereIsRoom) {
  const auto small = [](ShardSettings& settings) { settings.storage.dead_letter_bytes = 2 * kKiB; };
  for (const bool purges : {true, false}) {
    simulate(kNamedSeeds, small, [&](Scenario& scene) {
      Named named(scene, {.dead_letter = dead_letter("dead", 1)});
      const std::vector<std::string> all = numbered(0, 3, kKiB);
      named.send(all);
      refuse_all(named, named.holder());
      scene.advance(1s);
      named.restart(true);
      EXPECT_THAT(dead_payloads(named), ElementsAre(all[0], all[1]));
      EXPECT_EQ(named.gauge().backlog.get(), 1);
      EXPECT_EQ(named.gauge().exhausted.get(), 1);
      EXPECT_GE(named.gauge().dead_bytes.get(), 2 * kKiB);
      EXPECT_THAT(scene.log(), Contains(HasSubstr("redrive or purge")));

      Client& mourner = scene.subscriber("dead", 1);
      EXPECT_EQ(purges ? named.ask<std::uint64_t>(command::purge) : named.redrive(), 2);
      EXPECT_EQ(named.gauge().exhausted.get() + named.gauge().lost.get(), 0);
      EXPECT_THAT(mourner.payloads(), ElementsAre(all[2]));
      named.restart(true);
      EXPECT_THAT(dead_payloads(named), ElementsAre(all[2]));
      EXPECT_EQ(named.consumer().payloads(), numbered(0, purges ? 0 : 2, kKiB));
      scene.advance(2s);
      EXPECT_THAT(scene.drive().names("dead"), SizeIs(1));
    });
  }
}

TEST(NamedDeadLetters, AreRecordedByAStreamWhoseNamespaceIsFull) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.dead_letter = dead_letter("dead", 1)});
    const stream::StreamId id = put_stream(scene, stream_on({"dead"}));
    change_directory(scene,
                     [](stream::Directory& directory) { directory.limit_space("fleet", 1); });
    for (const char* const payload : {"first", "refused"})
      scene.publish(named.producer(), {"dead", payload, 1});
    named.send({"letter"});
    refuse_all(named, named.holder());
    scene.advance(1s);
    EXPECT_THAT(browse(scene, id).payloads(), ElementsAre("first", "letter"));
  });
}

TEST(NamedSeek, CoversRedrivenLettersAndAReplayedMessageIsDeadOnce) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.dead_letter = dead_letter("dead", 1)});
    Client& mourner = scene.subscribe(scene.connect_persistent(), {"dead"}, 2);
    named.send({"a", "b"});
    for (const bool restarts : {false, false, true}) {
      named.seek({0});
      if (restarts) named.restart(true);
      Client& client = named.holder();
      refuse_all(named, client);
      EXPECT_THAT(client.payloads(), ElementsAre("a", "b"));
      EXPECT_EQ(named.gauge().backlog.get(), 0);
      EXPECT_THAT(dead_payloads(named), ElementsAre("a", "b"));
      scene.drop(client);
    }
    scene.reconnect(mourner);
    EXPECT_THAT(mourner.payloads(), ElementsAre("a", "b"));

    EXPECT_EQ(named.redrive(), 2);
    scene.advance(10s);
    named.seek({1});
    EXPECT_EQ(named.gauge().backlog.get(), 1);
    named.restart(true);
    EXPECT_THAT(named.consumer().payloads(), ElementsAre("b"));
  });
}

}  // namespace
}  // namespace switchyard::testing
