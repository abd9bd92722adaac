#include "tests/sim/scenario.h"

namespace switchyard::testing {
namespace {

constexpr const char* kGroup = "$share/g/t";

TEST(Group, SharesMessagesEvenlyAndEachGroupGetsThemAll) {
  simulate([](Scenario& scene) {
    const std::vector<Client*> members = {&scene.subscriber(kGroup), &scene.subscriber(kGroup),
                                          &scene.subscriber(kGroup)};
    Client& other_group = scene.subscriber("$share/h/$smart/t*");
    scene.publish_each(scene.connect(), "t", numbered(0, 30), 0);
    std::vector<std::string> all;
    for (const Client* member : members) {
      EXPECT_THAT(member->letters, SizeIs(10));
      for (const Letter& letter : member->letters) all.push_back(letter.payload);
    }
    EXPECT_THAT(all, ::testing::UnorderedElementsAreArray(numbered(0, 30)));
    EXPECT_EQ(other_group.payloads(), numbered(0, 30));
  });
}

TEST(Group, AMemberThatLeavesHandsOverItsUnacknowledgedQos1ButNotQos2) {
  simulate([](Scenario& scene) {
    Client& leaver = scene.subscribe(scene.connect_persistent(), {kGroup}, 2);
    leaver.acknowledges = false;
    Client& publisher = scene.connect();
    scene.publish(publisher, {"t", "one", 1});
    scene.publish(publisher, {"t", "two", 2});
    Client& heir = scene.subscriber(kGroup, 2);
    scene.drop(leaver);
    EXPECT_THAT(heir.payloads(), ElementsAre("one"));
    leaver.letters.clear();
    leaver.acknowledges = true;
    scene.reconnect(leaver);
    EXPECT_THAT(leaver.letters, IsEmpty());
    EXPECT_THAT(leaver.reasons(PacketType::pubrel), SizeIs(1));
  });
}

TEST(Group, ItsOnlyMemberKeepsItsMessagesWhileAway) {
  simulate([](Scenario& scene) {
    Client& member = scene.subscribe(scene.connect_persistent(), {kGroup}, 1);
    member.acknowledges = false;
    Client& publisher = scene.connect();
    scene.publish(publisher, {"t", "0", 1});
    scene.drop(member);
    scene.publish(publisher, {"t", "1", 1});
    scene.reconnect(member);
    ASSERT_THAT(member.payloads(), ElementsAre("0", "0", "1"));
    EXPECT_TRUE(member.letters[1].duplicate);
  });
}

TEST(Group, WhatWaitsWithAnAbsentMemberGoesToOneThatComesOnline) {
  simulate([](Scenario& scene) {
    Client& absent = scene.subscribe(scene.connect_persistent(), {kGroup}, 1);
    scene.drop(absent);
    scene.publish_each(scene.connect(), "t", numbered(0, 5), 1);
    EXPECT_EQ(scene.subscriber(kGroup, 1).payloads(), numbered(0, 5));
    scene.reconnect(absent);
    EXPECT_THAT(absent.letters, IsEmpty());
  });
}

TEST(Group, PassesOverAMemberThatHasFallenBehind) {
  simulate([](Scenario& scene) {
    Client& slow = scene.subscribe(scene.connect({.properties = receive_maximum(1)}), {kGroup}, 1);
    slow.acknowledges = false;
    Client& quick = scene.subscriber(kGroup, 1);
    Client& publisher = scene.connect();
    for (const std::string& payload : numbered(0, 100, 1000))
      scene.publish(publisher, {"t", payload, 1});
    EXPECT_GE(quick.letters.size(), 95);
  });
}

TEST(Group, AClientMayJoinOnlySoMany) {
  simulate([](ShardSettings& settings) { settings.limits.max_shared_subscriptions = 1; },
           [](Scenario& scene) {
             Client& client = scene.subscribe(scene.connect(), {kGroup, "$share/h/t", "t", kGroup});
             EXPECT_THAT(client.reasons(PacketType::suback), ElementsAre(0, 0x97, 0, 0));
           });
}

TEST(Group, CountsWhatItsLastMemberLeftBehind) {
  simulate([](Scenario& scene) {
    Client& member = scene.subscriber(kGroup, 1);
    member.acknowledges = false;
    scene.publish_each(scene.connect(), "t", numbered(0, 3), 1);
    scene.drop(member);
    EXPECT_EQ(scene.total(DropCause::no_group_member), 3);
    EXPECT_EQ(scene.fabric().total_dropped(), 3);
  });
}

}  // namespace
}  // namespace switchyard::testing
