// Views in time and under pressure: throttle, delay, large expansions and the limits on memory.
#include "tests/sim/view_scene.h"

namespace switchyard::testing {
namespace {

TEST(ViewThrottle, PassesItsRateAtOnceAndTheLatestWhenThePeriodEnds) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out/a");
    Client& other = scene.subscriber("out/b");
    put_view(scene, 1, "map ?in/ to out/<path(1)> throttle to 2 updates every 10 seconds");
    const bool retains = scene.random.one_in(2);
    const auto send = [&](int first, int end) {
      for (const std::string& number : numbered(first, end))
        publisher.publish({"in/a", number, 1, retains});
      scene.settle();
    };
    send(0, 6);
    scene.publish(publisher, {"in/b", "own", 1, retains});
    EXPECT_THAT(other.payloads(), ElementsAre("own"));
    EXPECT_EQ(publisher.unacknowledged(), 0);
    scene.advance(9900ms);
    EXPECT_THAT(reader.payloads(), ElementsAre("0", "1"));
    EXPECT_EQ(view_counts(scene, 1).waiting, 1);
    scene.advance(200ms);
    EXPECT_THAT(reader.payloads(), ElementsAre("0", "1", "5"));
    send(6, 8);
    EXPECT_THAT(reader.payloads(), ElementsAre("0", "1", "5", "6"));
    scene.advance(30s);
    send(8, 10);
    EXPECT_THAT(reader.payloads(), ElementsAre("0", "1", "5", "6", "7", "8", "9"));
    const views::Counts counts = view_counts(scene, 1);
    EXPECT_EQ(std::tuple(counts.published, counts[Skip::throttled], counts.waiting),
              std::tuple(8, 3, 0));
  });
}

TEST(ViewThrottle, ARemovalDoesNotWaitAndIsNotUndone) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out");
    put_view(scene, 1, "map in to out throttle to 1 update every minute");
    for (const char* payload : {"1", "2", ""}) scene.publish(publisher, state("in", payload));
    EXPECT_THAT(reader.payloads(), ElementsAre("1", ""));
    scene.advance(61s);
    EXPECT_THAT(reader.payloads(), ElementsAre("1", ""));
  });
}

TEST(ViewThrottle, AStopPublishesWhatWasKeptBack) {
  simulate([](Scenario& scene) {
    Client& reader = scene.subscribe(scene.connect_persistent(), {"out"}, 1);
    scene.drop(reader);
    put_view(scene, 1, "map in to out throttle to 1 update every hour");
    Client& publisher = scene.connect();
    const bool retains = scene.random.one_in(2);
    for (const char* payload : {"1", "2", "3"})
      scene.publish(publisher, {"in", payload, 1, retains});
    scene.stop();
    start_again(scene);
    scene.reconnect(reader);
    EXPECT_THAT(reader.payloads(), ElementsAre("1", "3"));
  });
}

TEST(ViewThrottle, WithoutMemoryUpdatesPassAndAreCounted) {
  simulate(3, four_mib_a_shard, [](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out/#");
    put_view(scene, 1, "map ?in/ to out/<path(1)> throttle to 1 update every 5 seconds");
    for (const std::string& name : numbered(0, 400))
      scene.publish_each(publisher, "in/" + name, {"first", std::string(8 * kKiB, 'x')}, 0);
    const views::Counts counts = view_counts(scene, 1);
    EXPECT_GT(counts[Skip::throttle_full], 0);
    EXPECT_LE(counts.waiting * 8 * kKiB, scene.next_settings.limits.max_memory_bytes / 8);
    EXPECT_GE(counts[Skip::throttle_full], 400 - counts.waiting);
    EXPECT_THAT(reader.letters, SizeIs(800 - counts.waiting));
    scene.advance(6s);
    EXPECT_THAT(reader.letters, SizeIs(800));
  });
}

TEST(ViewDelay, KeepsEveryChangeBackInItsOrder) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out");
    scene.publish(publisher, state("in", "before"));
    put_view(scene, 1, "map in to out delay by 5 seconds");
    scene.advance(2s);
    for (const Letter& letter : {Letter{"in", "event", 1}, state("in", "after"), state("in", "")})
      publisher.publish(letter);
    scene.advance(2900ms);
    EXPECT_THAT(reader.letters, IsEmpty());
    EXPECT_EQ(publisher.unacknowledged(), 0);
    EXPECT_EQ(view_counts(scene, 1).waiting, 4);
    scene.advance(2s);
    EXPECT_THAT(reader.payloads(), ElementsAre("before"));
    scene.advance(200ms);
    EXPECT_THAT(reader.payloads(), ElementsAre("before", "event", "after", ""));

    scene.publish(publisher, {"in", "never"});
    put_view(scene, 1, "");
    scene.advance(6s);
    EXPECT_THAT(reader.letters, SizeIs(4));
    EXPECT_EQ(scene.total(DropCause::view_removed), 1);
  });
}

TEST(ViewDelay, AcknowledgedEventsOutliveCrashesAndKeepTheirTime) {
  simulate(frequent_snapshots, [](Scenario& scene) {
    Client& reader = scene.subscribe(scene.connect_persistent(), {"out/#"}, 1);
    put_view(scene, 1, "map ?in/ to out/<path(1)> delay by 1 minute");
    put_view(scene, 2, "map ?in/ to out/dropped delay by 1 hour");
    const std::vector<std::string> payloads = numbered(0, 60, 500);
    for (std::size_t round = 0; round < 3; ++round) {
      Client& publisher = scene.connect();
      for (std::size_t index = 0; index < 20; ++index)
        scene.publish(publisher, {"in/a", payloads[20 * round + index], 1});
      ASSERT_EQ(publisher.unacknowledged(), 0);
      scene.cut_power();
      scene.wait(10s);
      start_again(scene);
    }
    put_view(scene, 2, "");
    EXPECT_EQ(scene.total(DropCause::view_removed), 60);
    scene.reconnect(reader);
    scene.advance(29s);
    EXPECT_THAT(reader.letters, IsEmpty());
    scene.advance(2s);
    EXPECT_EQ(reader.payloads(), numbered(0, 20, 500));
    // The rest fall due while the broker is down.
    scene.stop();
    scene.wait(2h);
    start_again(scene);
    scene.reconnect(reader);
    EXPECT_EQ(reader.payloads(), payloads);
    EXPECT_EQ(scene.total(DropCause::view_removed) + view_counts(scene, 1).waiting, 0);
  });
}

TEST(ViewDelay, WithoutMemoryEventsAreRefusedAndStateEndsRight) {
  simulate(3, four_mib_a_shard, [](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& events = scene.subscriber("out/event");
    put_view(scene, 1, "map ?in/ to out/<path(1)> delay by 1 second");
    const std::vector<std::string> payloads = numbered(0, 200, 8 * kKiB);
    scene.publish_each(publisher, "in/event", payloads, 1);
    const views::Counts counts = view_counts(scene, 1);
    EXPECT_LE(counts.waiting * 8 * kKiB, 4 * kMiB / 8);
    EXPECT_EQ(counts.waiting + counts[Skip::delay_full], 200);
    // Messages that travel together share their answer, so a few that wait were refused too.
    const std::vector<std::string> taken = accepted(publisher, payloads);
    EXPECT_THAT(taken, SizeIs(AllOf(::testing::Gt(0), ::testing::Le(counts.waiting))));
    EXPECT_TRUE(std::equal(taken.begin(), taken.end(), payloads.begin()));
    for (const std::string& payload : payloads) {
      for (const char* topic : {"in/state", "in/gone"})
        scene.publish(publisher, state(topic, payload));
    }
    scene.publish(publisher, state("in/gone", ""));
    EXPECT_LE(view_counts(scene, 1).waiting, 3 * (counts.waiting + 2));
    scene.advance(2s);
    EXPECT_EQ(events.payloads(), numbered(0, static_cast<int>(counts.waiting), 8 * kKiB));
    EXPECT_THAT(retained_in(scene, "out/#"), ElementsAre(Pair("out/state", payloads.back())));
  });
}

TEST(ViewLoad, OneChangeInALargeArrayIsOneMessage) {
  simulate(2, unchanged, [](Scenario& scene) {
    Client& publisher = scene.connect();
    put_view(scene, 1, "map in to out/<expand()>");
    std::string array = counting_array(10'000);
    scene.publish(publisher, state("in", array));
    constexpr std::uint8_t kWithoutRetained = 0x20;
    Client& reader = scene.subscriber("out/#", kWithoutRetained);
    scene.publish(publisher, state("in", array.replace(array.find(",7777,"), 6, ",-1,")));
    EXPECT_THAT(take_letters(reader), ElementsAre("out/7777 = -1"));
  });
}

// No turn does more than a small part of it, so another client's messages pass all the while.
TEST(ViewLoad, OthersAreServedDuringTheLargestExpansion) {
  for (const bool retains : {false, true}) {
    simulate(
        1, [](ShardSettings& settings) { settings.shards = 1; },
        [&](Scenario& scene) {
          Client& publisher = scene.connect();
          Client& bystander = scene.subscriber("chat");
          put_view(scene, 1, "map in to out/<expand()>");
          const views::Counts& counts = scene.shard(0).view_engine.views.find(1)->counts;
          publisher.publish({"in", counting_array(100'001), 1, retains});
          std::uint64_t most_in_a_step = 0;
          std::size_t sent = 0;
          std::size_t served_meanwhile = 0;
          while (publisher.unacknowledged() != 0) {
            const std::uint64_t before = counts.published;
            if (sent == bystander.letters.size()) {
              served_meanwhile += before != 0 && before != 100'000 ? 1 : 0;
              bystander.publish({"chat", std::to_string(++sent)});
            }
            ASSERT_TRUE(scene.step());
            most_in_a_step = std::max(most_in_a_step, counts.published - before);
          }
          EXPECT_EQ(counts.published, 100'000);
          EXPECT_EQ(counts[Skip::too_many_topics], 1);
          EXPECT_LE(most_in_a_step, 10'000);
          EXPECT_GT(served_meanwhile, 0);
        });
  }
}

TEST(ViewLoad, ANewViewGoesOverManySourcesInManyTurns) {
  simulate(2, unchanged, [](Scenario& scene) {
    Client& publisher = scene.connect();
    for (const std::string& name : numbered(0, 5000))
      publisher.publish({"in/" + name, name, 0, true});
    scene.settle();
    const std::uint64_t turn = scene.shard(0).runtime.turn;
    put_view(scene, 1, "map ?in/ to out/<path(1)>");
    EXPECT_EQ(scene.total(Stat::retained), 10'000);
    EXPECT_GT(scene.shard(0).runtime.turn - turn, 10);
    put_view(scene, 1, "");
    EXPECT_EQ(scene.total(Stat::retained), 5000);
  });
}

TEST(ViewLoad, ViewsRunOutOfMemoryBeforeAnythingElseDoes) {
  simulate(3, four_mib_a_shard, [](Scenario& scene) {
    Client& publisher = scene.connect();
    put_view(scene, 1, "map in to out/<expand()>");
    scene.publish(publisher, state("in", counting_array(30'000)));
    const views::Counts counts = view_counts(scene, 1);
    EXPECT_GT(counts[Skip::no_memory], 0);
    EXPECT_EQ(counts[Skip::no_memory] + counts.topics, 30'000);
    scene.publish(publisher, state("real", "value"));
    scene.publish(publisher, state("in", ""));
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0x97, 0, 0));
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("real", "value")));
  });
}

TEST(ViewLoad, APayloadIsNotParsedIfItsIndexWouldNotFit) {
  simulate(2, four_mib_a_shard, [](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out");
    put_view(scene, 1, "map in to out as <value(/0)>");
    // They are as long as each other, but the first has far more values.
    scene.publish(publisher, {"in", "[" + repeated("1", 100'000, ",") + "]", 1});
    scene.publish(publisher, {"in", "[2" + std::string(199'998, ' ') + "]", 1});
    EXPECT_THAT(reader.payloads(), ElementsAre("2"));
    EXPECT_EQ(view_counts(scene, 1)[Skip::no_memory], 1);
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0x97, 0));
  });
}

TEST(ViewLoad, CyclesThatMultiplyEventsAreCutShort) {
  simulate(2, four_mib_a_shard, [](Scenario& scene) {
    Client& publisher = scene.connect();
    std::uint64_t overloaded = 0;
    for (views::ViewId id = 1; id <= 10; ++id) put_view(scene, id, "map loop to loop");
    scene.publish(publisher, {"loop", std::string(200, 'x'), 1});
    for (views::ViewId id = 1; id <= 10; ++id)
      overloaded += view_counts(scene, id)[Skip::overloaded];
    EXPECT_GT(overloaded, 0);
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0x97));
  });
}

TEST(ViewLoad, AReferenceMessageIsNoLargerThanAPacketMayBe) {
  simulate([](ShardSettings& settings) { settings.limits.max_packet_bytes = 100; },
           [](Scenario& scene) {
             Client& publisher = scene.connect();
             Client& reader = scene.subscriber("longer");
             put_view(scene, 1, "map in to longer");
             scene.publish_each(publisher, "in", {std::string(89, 'x'), std::string(90, 'x')}, 0);
             EXPECT_THAT(reader.payloads(), ElementsAre(SizeIs(89)));
             EXPECT_EQ(view_counts(scene, 1)[Skip::too_large], 1);
           });
}

}  // namespace
}  // namespace switchyard::testing
