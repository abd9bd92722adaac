// What views keep across a restart or a crash, and what they do when a destination refuses.
#include "tests/sim/view_scene.h"

namespace switchyard::testing {
namespace {

constexpr const char* kLastValues = "map readings to last/<expand()> with properties RETAIN:true";

void restart_somehow(Scenario& scene) {
  scene.random.one_in(3) ? scene.stop() : scene.cut_power();
  start_again(scene);
}

// The power goes at the very step at which the acknowledgement has come.
void publish_and_crash(Scenario& scene, const Letter& letter) {
  Client& publisher = scene.connect();
  publisher.publish(letter);
  while (publisher.unacknowledged() != 0) ASSERT_TRUE(scene.step());
  ASSERT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0));
  survive_power_cut(scene);
}

Client& absent_reader(Scenario& scene, const std::string& filter) {
  Client& reader = scene.subscribe(scene.connect_persistent(), {filter}, 1);
  scene.drop(reader);
  return reader;
}

TEST(ViewStorage, RetainedEventsAreOnDiskByTheirAcknowledgement) {
  simulate([](Scenario& scene) {
    put_view(scene, 1, kLastValues);
    put_view(scene, 2, "map last/heat to chained");
    publish_and_crash(scene, {"readings", R"({"heat":91,"rpm":3000})", 1});
    publish_and_crash(scene, {"readings", R"({"heat":93})", 1});
    restart_somehow(scene);
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("chained", "93"), Pair("last/heat", "93"),
                                                Pair("last/rpm", "3000")));
    EXPECT_EQ(view_counts(scene, 1).topics, 2);
    Client& intruder = scene.connect();
    scene.publish(intruder, state("last/rpm", "0"));
    EXPECT_THAT(intruder.reasons(PacketType::puback), ElementsAre(0x87));
    // Before MQTT 5 the only refusal is to end the connection.
    Client& old_intruder = scene.connect({.version = Version::v311});
    scene.publish(old_intruder, {"last/rpm", "0", 1});
    EXPECT_THAT(old_intruder.reasons(PacketType::puback), IsEmpty());
    EXPECT_FALSE(old_intruder.is_connected());
    publish_and_crash(scene, {"readings", "", 1});
    EXPECT_THAT(retained_in(scene), IsEmpty());
  });
}

TEST(ViewStorage, AStartDoesNotPutARetainedSourceOverLaterEvents) {
  simulate([](Scenario& scene) {
    put_view(scene, 1, kLastValues);
    publish_and_crash(scene, state("readings", R"({"heat":1,"old":1})"));
    publish_and_crash(scene, {"readings", R"({"heat":2,"new":2})", 1});
    EXPECT_THAT(retained_in(scene, "last/#"),
                ElementsAre(Pair("last/heat", "2"), Pair("last/new", "2"), Pair("last/old", "1")));
    publish_and_crash(scene, state("readings", R"({"heat":2})"));
    EXPECT_THAT(retained_in(scene, "last/#"), ElementsAre(Pair("last/heat", "2")));
  });
}

TEST(ViewStorage, PreservedTopicsLastUntilTheirSourceOrTheirViewGoes) {
  simulate(24, frequent_snapshots, [](Scenario& scene) {
    const std::string spec = "map middle to out/<scalar()> preserve topics";
    put_view(scene, 1, "map in to middle");
    put_view(scene, 2, spec);
    const std::vector<std::string> ids = numbered(0, 40, 500);
    Client& publisher = scene.connect();
    for (const std::string& id : ids) scene.publish(publisher, state("in", id));
    publish_and_crash(scene, state("in", "40", u32_property(PropertyId::message_expiry, 100)));
    restart_somehow(scene);
    EXPECT_THAT(retained_in(scene, "out/#"), SizeIs(41));

    const std::size_t ending = scene.random.below(4);
    if (ending == 0) {
      publish_and_crash(scene, state("in", ""));
    } else if (ending == 1) {
      scene.stop();
      scene.wait(101s);
      start_again(scene);
    } else if (ending == 2) {
      put_view(scene, 2, "");
      survive_power_cut(scene);
    } else {
      // The view was replaced in the store, and the shards never heard of it.
      const auto replaced = std::make_shared<views::Directory>(*scene.next_settings.views);
      replaced->set(2, compiled_view("map middle to new/<scalar()> preserve topics", {}, 3));
      scene.next_settings.views = replaced;
      survive_power_cut(scene);
    }
    EXPECT_THAT(retained_in(scene, "out/#"), IsEmpty());
  });
}

TEST(ViewStorage, KeptTopicsKeepTheirPrecedence) {
  simulate([](Scenario& scene) {
    scene.publish(scene.connect(), state("out", "real"));
    put_view(scene, 1, "map ?z/ to out with properties RETAIN:true");
    put_view(scene, 2, "map ?a/ to out with properties RETAIN:true");
    for (const char* topic : {"z/1", "a/1", "z/2"}) publish_and_crash(scene, {topic, topic, 1});
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("out", "real")));
    publish_and_crash(scene, state("out", ""));
    for (const char* winner : {"z/1", "z/2", "a/1"}) {
      EXPECT_THAT(retained_in(scene), ElementsAre(Pair("out", winner)));
      publish_and_crash(scene, {winner, "", 1});
    }
    EXPECT_THAT(retained_in(scene), IsEmpty());
  });
}

TEST(ViewStorage, ACrashAtAnyStepLosesNeitherAKeptTopicNorItsPublication) {
  simulate(40, frequent_snapshots, [](Scenario& scene) {
    Client& reader = absent_reader(scene, "out/#");
    Client& publisher = scene.connect_persistent();
    const bool retains = scene.random.one_in(2);
    const std::string delay = scene.random.one_in(2) ? "" : " delay by 1 second";
    put_view(scene, 1,
             "map in to out/<scalar()>" + delay +
                 (retains ? " preserve topics" : " with properties RETAIN:true"));
    RetainedValues expected;
    for (const std::string& id : numbered(0, 8)) {
      publisher.publish({"in", id, 1, retains});
      expected["out/" + id] = id;
      for (std::size_t steps = scene.random.below(100); steps > 0; --steps) scene.step();
      survive_power_cut(scene);
      scene.reconnect(publisher);
      ASSERT_EQ(publisher.unacknowledged(), 0);
      scene.wait(1100ms);
      for (std::size_t steps = scene.random.below(100); steps > 0; --steps) scene.step();
      survive_power_cut(scene);
      scene.reconnect(publisher);
    }
    scene.advance(2s);
    scene.reconnect(reader);
    EXPECT_EQ(replica_of(reader), expected);
    EXPECT_EQ(retained_in(scene, "out/#"), expected);
  });
}

TEST(ViewStorage, AFullDiskRefusesAnEventThatWouldBeKept) {
  simulate([](ShardSettings& settings) { settings.storage.prepare_bytes = 0; },
           [](Scenario& scene) {
             put_view(scene, 1, kLastValues);
             Client& publisher = scene.connect();
             scene.drive().capacity = scene.drive().used_bytes();
             for (const char* payload : {"[1]", "[2]"})
               scene.publish(publisher, {"readings", payload, 1});
             EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0x97, 0x97));
           });
}

TEST(ViewStorage, DelayedValuesAndRemovalsKeepTheirTimeAcrossACrash) {
  simulate([](Scenario& scene) {
    Client& reader = absent_reader(scene, "out");
    put_view(scene, 1, "map in to out delay by 1 minute");
    publish_and_crash(scene, state("in", "1"));
    scene.advance(61s);
    for (const char* payload : {"2", "3", ""}) publish_and_crash(scene, state("in", payload));
    scene.advance(55s);
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("out", "1")));
    scene.advance(6s);
    EXPECT_THAT(retained_in(scene), IsEmpty());
    scene.advance(2min);
    scene.reconnect(reader);
    EXPECT_THAT(reader.payloads(), ElementsAre("1", "2", "3", ""));
  });
}

TEST(ViewStorage, WhatAThrottleKeepsBackOutlivesACrash) {
  simulate(24, unchanged, [](Scenario& scene) {
    Client& reader = absent_reader(scene, "end");
    const bool retains = scene.random.one_in(2);
    put_view(scene, 1, "map in to out throttle to 1 update every minute");
    put_view(scene, 2, "map out to end");
    scene.publish(scene.connect(), {"in", "1", 1, retains});
    for (const char* payload : {"2", "3"}) publish_and_crash(scene, {"in", payload, 1, retains});
    scene.advance(55s);
    scene.reconnect(reader);
    EXPECT_THAT(reader.payloads(), ElementsAre("1"));
    if (retains) {
      EXPECT_THAT(retained_in(scene, "end"), ElementsAre(Pair("end", "1")));
    }
    scene.advance(6s);
    EXPECT_THAT(reader.payloads(), ElementsAre("1", "3"));
    scene.advance(1s);
    restart_somehow(scene);
    scene.reconnect(reader);
    scene.advance(2min);
    EXPECT_THAT(reader.payloads(), ElementsAre("1", "3"));
  });
}

void refusing_queues(ShardSettings& settings) {
  settings.limits.overflow = Overflow::refuse;
  settings.limits.max_backlog_bytes = 0;
  settings.limits.max_queue_bytes = 4 * kKiB;
}

// A subscriber of `out` that is away, and whose queue can be made to refuse.
struct FullQueue {
  explicit FullQueue(Scenario& given) : scene(given) {}

  void fill() {
    Client& filler = scene.connect();
    scene.publish_each(filler, "out/filler", numbered(0, 200), 1);
    ASSERT_EQ(filler.reasons(PacketType::puback).back(), 0x97);
  }
  std::vector<std::string> read_after(Duration wait) {
    scene.reconnect(reader);
    scene.advance(wait);
    std::erase_if(reader.letters, [](const Letter& each) { return each.topic == "out/filler"; });
    return reader.payloads();
  }

  Scenario& scene;
  Client& reader = absent_reader(scene, "out/#");
};

TEST(ViewRefusals, ReachTheSourcesPublisherWhoseRepeatIsThenPublished) {
  simulate(24, refusing_queues, [](Scenario& scene) {
    FullQueue queue(scene);
    const Letter letter{"in", "[12345]", 1, scene.random.one_in(2)};
    put_view(scene, 1, "map in to middle/<expand()>");
    put_view(scene, 2, "map middle/0 to out/a");
    queue.fill();
    Client& publisher = scene.connect();
    scene.publish(publisher, letter);
    ASSERT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0x97));
    if (scene.random.one_in(2)) {
      scene.advance(200ms);
      survive_power_cut(scene);
      scene.reconnect(publisher);
    }
    EXPECT_THAT(queue.read_after(0s), IsEmpty());
    scene.publish(publisher, letter);
    EXPECT_EQ(publisher.reasons(PacketType::puback).back(), 0);
    EXPECT_THAT(queue.read_after(5s), ElementsAre("12345"));
  });
}

TEST(ViewRefusals, ADelayedMessageWaitsInItsOrder) {
  simulate(refusing_queues, [](Scenario& scene) {
    FullQueue queue(scene);
    const bool retains = scene.random.one_in(2);
    put_view(scene, 1, "map in to out/a delay by 1 second");
    queue.fill();
    Client& publisher = scene.connect();
    const std::vector<std::string> payloads = numbered(0, 5, 20);
    for (const std::string& payload : payloads)
      scene.publish(publisher, {"in", payload, 1, retains});
    EXPECT_EQ(accepted(publisher, payloads), payloads);
    scene.advance(10s);
    EXPECT_EQ(view_counts(scene, 1).waiting, 5);
    if (scene.random.one_in(2)) restart_somehow(scene);
    std::vector<std::string> seen = queue.read_after(2min);
    seen.erase(std::unique(seen.begin(), seen.end()), seen.end());
    EXPECT_EQ(seen, payloads);
  });
}

TEST(ViewRefusals, AThrottledMessageWaits) {
  simulate(refusing_queues, [](Scenario& scene) {
    FullQueue queue(scene);
    const bool retains = scene.random.one_in(2);
    put_view(scene, 1, "map in to out/a throttle to 1 update every 5 seconds");
    Client& publisher = scene.connect();
    const std::vector<std::string> payloads = numbered(0, 2, 20);
    for (const std::string& payload : payloads)
      scene.publish(publisher, {"in", payload, 1, retains});
    queue.fill();
    scene.advance(12s);
    if (scene.random.one_in(2)) restart_somehow(scene);
    EXPECT_EQ(queue.read_after(2min), payloads);
  });
}

TEST(ViewRefusals, ARemovalIsAnnouncedOnceItCanBe) {
  simulate(refusing_queues, [](Scenario& scene) {
    FullQueue queue(scene);
    put_view(scene, 1, "map in to out/a-long-name-of-a-topic");
    scene.publish(scene.connect(), state("in", "1"));
    queue.fill();
    put_view(scene, 1, "");
    scene.advance(10s);
    EXPECT_THAT(queue.read_after(2min), ElementsAre("1", ""));
  });
}

TEST(ViewRefusals, AFullDelayDeliversEveryValueThatItAccepted) {
  simulate(3, four_mib_a_shard, [](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out", 1);
    put_view(scene, 1, "map in to out delay by 1 second");
    const std::vector<std::string> payloads = numbered(0, 100, 8 * kKiB);
    for (const std::string& payload : payloads) scene.publish(publisher, state("in", payload));
    std::vector<std::string> expected = accepted(publisher, payloads);
    EXPECT_LT(expected.size(), 70);
    expected.push_back(payloads.back());
    scene.advance(2s);
    EXPECT_TRUE(reader.payloads() == expected);
  });
}

TEST(ViewRefusals, WithoutMemoryAnEventIsRefusedAndWhatWasKeptStays) {
  simulate(3, four_mib_a_shard, [](Scenario& scene) {
    Client& publisher = scene.connect();
    put_view(scene, 1, "map ?in/ to out/<path(1)> with properties RETAIN:true");
    const std::vector<std::string> names = numbered(0, 600);
    for (const std::string& name : names)
      scene.publish(publisher, {"in/" + name, std::string(20 * kKiB, 'x'), 1});
    const std::size_t kept = accepted(publisher, names).size();
    EXPECT_LT(kept, names.size());
    scene.publish(publisher, {"in/0", std::string(100 * kKiB, 'y'), 1});
    EXPECT_EQ(publisher.reasons(PacketType::puback).back(), 0x97);
    EXPECT_EQ(view_counts(scene, 1).topics, kept);
    EXPECT_EQ(retained_in(scene, "out/0").at("out/0").size(), 20 * kKiB);
  });
}

}  // namespace
}  // namespace switchyard::testing
