// Who gets what under each type of named subscription, and in what order.
#include "tests/sim/named_scene.h"

namespace switchyard::testing {
namespace {

std::set<std::string> distinct(const Client& client, Bytes name) {
  const std::vector<std::string> values = attributes(client, name);
  return {values.begin(), values.end()};
}

TEST(NamedTypes, SharedGivesEachMessageToOneConsumerThatHasRoom) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {}, 3);
    Client& full = named.holder({.properties = receive_maximum(2)});
    Client& one = named.consumer();
    Client& other = named.consumer();
    named.send(numbered(0, 42));
    named.refuse_last(full);
    EXPECT_THAT(full.letters, SizeIs(2));
    EXPECT_THAT(one.letters, SizeIs(20));
    std::vector<std::string> all;
    for (const Client* client : {&full, &one, &other})
      std::ranges::copy(client->payloads(), std::back_inserter(all));
    EXPECT_THAT(all, ::testing::UnorderedElementsAreArray(numbered(0, 42)));
    named.send(numbered(0, 3));
    EXPECT_EQ(full.letters.size() + one.letters.size() + other.letters.size(), 45);
  });
}

TEST(NamedTypes, AFailoverStandbyTakesOverAtTheFirstUnacknowledgedMessage) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::failover});
    Client& active = named.holder();
    Client& standby = named.consumer();
    named.send(numbered(0, 5));
    named.answer(active, 0);
    named.answer(active, 1);
    EXPECT_EQ(active.payloads(), numbered(0, 5));
    scene.drop(active);
    named.send(numbered(5, 7));
    EXPECT_THAT(standby.letters, IsEmpty());
    scene.advance(1100ms);
    EXPECT_EQ(standby.payloads(), numbered(2, 7));
  });
}

TEST(NamedTypes, FailoverHasOneActiveConsumerForEachPartition) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::failover}, 4);
    Client& first = named.consumer();
    Client& second = named.consumer();
    named.send(numbered(0, 16));
    EXPECT_THAT(distinct(first, "partition"), ElementsAre("0", "2"));
    EXPECT_THAT(distinct(second, "partition"), ElementsAre("1", "3"));
  });
}

TEST(NamedTypes, APartitionSendsNothingNewUntilARefusedMessageIsAcknowledged) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::exclusive});
    Client& client = named.holder();
    named.send({"a"});
    named.refuse_last(client);
    named.send({"b", "c"});
    scene.advance(1100ms);
    EXPECT_THAT(client.payloads(), ElementsAre("a", "a"));
    named.answer(client, 1);
    EXPECT_THAT(client.payloads(), ElementsAre("a", "a", "b", "c"));
  });
}

TEST(NamedTypes, AKeyStaysWithOneConsumerAndMovesOnlyOnceItsMessageIsAcknowledged) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::key_shared}, 2);
    Client& first = named.holder();
    for (const std::string& key : numbered(0, 20)) named.send({"a", "b"}, key);
    Client& second = named.consumer();
    EXPECT_THAT(first.payloads(), AllOf(SizeIs(20), Each("a")));
    EXPECT_THAT(second.letters, IsEmpty());
    first.acknowledges = true;
    for (std::size_t letter = 0; letter < 20; ++letter) named.answer(first, letter);
    first.letters.erase(first.letters.begin(), first.letters.begin() + 20);
    for (const std::string& key : numbered(0, 20)) named.send({"c"}, key);
    EXPECT_EQ(first.letters.size() + second.letters.size(), 40);
    EXPECT_EQ(distinct(first, "key").size() + distinct(second, "key").size(), 20);
    EXPECT_FALSE(first.letters.empty() || second.letters.empty());
  });
}

TEST(NamedTypes, AKeyThatWaitsHoldsUpOnlyItself) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::key_shared});
    Client& client = named.holder();
    named.send({"0"}, "stuck");
    named.refuse_last(client);
    client.acknowledges = true;
    named.send(numbered(1, 300), "stuck");
    named.send({"free"}, "other");
    EXPECT_THAT(client.payloads(), ElementsAre("0", "free"));
    EXPECT_EQ(named.gauge().backlog.get(), 300);
    client.letters.clear();
    scene.advance(1s);
    EXPECT_EQ(client.payloads(), numbered(0, 300));
  });
}

TEST(NamedTypes, OnlySharedGetsMessagesFromAfterAGrowthBeforeThoseFromBeforeAreAcknowledged) {
  for (const Type type : {Type::exclusive, Type::failover, Type::shared, Type::key_shared}) {
    simulate_named([&](Scenario& scene) {
      Named named(scene, {.type = type}, 2);
      Client& client = named.holder();
      named.send({"before"}, "21");
      named.grow(1);
      named.send(numbered(0, 6));
      EXPECT_THAT(client.letters, SizeIs(type == Type::shared ? 7 : 1));
      named.answer(client, 0);
      EXPECT_THAT(client.letters, SizeIs(7));
    });
  }
}

}  // namespace
}  // namespace switchyard::testing
