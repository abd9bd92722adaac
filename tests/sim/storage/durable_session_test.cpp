// What persistent sessions and retained messages keep across a power cut, and when it is promised.
#include "tests/sim/guarded_scene.h"
#include "tests/sim/stream_scene.h"

namespace switchyard::testing {
namespace {

Client& away(Scenario& scene, const std::string& filter, std::uint8_t options = 1) {
  Client& client = scene.subscribe(scene.connect_persistent(), {filter}, options);
  scene.drop(client);
  return client;
}

TEST(Durability, NoAnswerLeavesBeforeTheDiskHasIt) {
  simulate([](Scenario& scene) {
    put_stream(scene, stream_on({"recorded"}));
    away(scene, "queued");
    Client& subscriber = scene.connect_persistent();
    Client& leaver = scene.subscribe(scene.connect_persistent(), {"old"});
    Client& exact = scene.connect_persistent();
    Client& watcher = scene.subscriber("+");
    std::vector<Client*> waiting = {&subscriber, &leaver, &exact};
    for (int count = 0; count < 3; ++count) waiting.push_back(&scene.connect());
    for (Client* const client : waiting) client->answers.clear();

    scene.disk_stalls = true;
    subscriber.subscribe({"new"}, 1);
    leaver.unsubscribe({"old"});
    exact.publish({"exact", "a", 2});
    waiting[3]->publish({"recorded", "b", 1});
    waiting[4]->publish({"queued", "c", 1});
    waiting[5]->publish({"kept", "d", 1, true});
    waiting.push_back(&scene.connect_persistent());
    Client& passer = scene.connect();
    scene.publish(passer, {"volatile", "e", 1});
    for (const Client* const client : waiting) EXPECT_THAT(client->answers, IsEmpty());
    EXPECT_THAT(passer.reasons(PacketType::puback), ElementsAre(0));
    EXPECT_THAT(watcher.payloads(), UnorderedElementsAre("b", "c", "d", "e"));

    scene.disk_stalls = false;
    scene.settle();
    for (const Client* const client : waiting) EXPECT_FALSE(client->answers.empty());
    EXPECT_EQ(watcher.payloads().back(), "a");
  });
}

TEST(Durability, UnderIntervalAnswersLeaveAtOnceAndTheDiskFollows) {
  simulate([](ShardSettings& settings) { settings.fsync = Fsync::interval; },
           [](Scenario& scene) {
             Client& reader = away(scene, "t");
             Client& publisher = scene.connect();
             scene.disk_stalls = true;
             scene.publish(publisher, {"t", "a", 1});
             EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0));
             scene.disk_stalls = false;
             scene.advance(1s);
             survive_power_cut(scene);
             scene.reconnect(reader);
             EXPECT_THAT(reader.payloads(), ElementsAre("a"));
           });
}

TEST(Durability, Qos0ReachesTheDiskWithinASecond) {
  simulate([](Scenario& scene) {
    const stream::StreamId id = put_stream(scene, stream_on({"t"}));
    scene.publish(scene.connect(), {"t", "a", 0, true});
    scene.advance(1s);
    survive_power_cut(scene);
    EXPECT_THAT(browse(scene, id).payloads(), ElementsAre("a"));
    EXPECT_THAT(scene.subscriber("t").payloads(), ElementsAre("a"));
  });
}

TEST(Durability, SubscriptionsKeepTheirOptionsAndRemovalsStay) {
  simulate([](Scenario& scene) {
    Client& reader = scene.connect_persistent();
    scene.subscribe(reader, {"$smart/a/>", "$smart/!a/secret", "gone", "$share/g/s"}, 1,
                    subscription_id(7));
    reader.unsubscribe({"gone"});
    scene.publish(scene.connect(), {"was", "x", 1, true});
    scene.publish(scene.connect(), {"was", "", 1, true});
    survive_power_cut(scene);
    Client& publisher = scene.connect();
    for (const char* topic : {"a/b", "a/secret", "gone", "s"})
      scene.publish(publisher, {topic, topic, 2});
    scene.reconnect(reader);
    ASSERT_THAT(reader.payloads(), ElementsAre("a/b", "s"));
    EXPECT_EQ(reader.letters[0].qos, 1);
    EXPECT_THAT(reader.letters[0].numbers(PropertyId::subscription_identifier), ElementsAre(7));
    EXPECT_THAT(scene.subscriber("was").letters, IsEmpty());
  });
}

TEST(Durability, WhatWasInFlightComesAgainWithItsIds) {
  simulate([](Scenario& scene) {
    Client& reader = scene.subscribe(scene.connect_persistent(), {"t"}, 1);
    reader.acknowledges = false;
    scene.publish_each(scene.connect(), "t", numbered(0, 4), 1);
    const std::vector<Letter> first = std::exchange(reader.letters, {});
    reader.acknowledge(first[0]);
    reader.acknowledge(first[2]);
    scene.advance(1s);
    survive_power_cut(scene);
    scene.reconnect(reader);
    ASSERT_THAT(reader.payloads(), ElementsAre("1", "3"));
    EXPECT_EQ(reader.letters[0].packet_id, first[1].packet_id);
    EXPECT_EQ(reader.letters[1].packet_id, first[3].packet_id);
    EXPECT_TRUE(reader.letters[0].duplicate);
  });
}

TEST(Durability, ACleanStartEndsTheStoredSession) {
  simulate([](Scenario& scene) {
    Client& client = away(scene, "t");
    scene.publish(scene.connect(), {"t", "old", 1});
    scene.connect({.id = client.options.id});
    survive_power_cut(scene);
    scene.reconnect(client);
    EXPECT_FALSE(client.session_present);
    EXPECT_THAT(client.letters, IsEmpty());
  });
}

TEST(Durability, ExpiryKeepsCountingWhileTheBrokerIsDown) {
  simulate([](Scenario& scene) {
    const auto lasts = [](std::uint32_t seconds) {
      return u32_property(PropertyId::message_expiry, seconds);
    };
    Client& brief = scene.connect({.clean_start = false, .properties = expiry(50)});
    Client& longer = scene.connect({.clean_start = false, .properties = expiry(70)});
    scene.drop(brief);
    scene.drop(longer);
    Client& reader = away(scene, "+");
    Client& publisher = scene.connect();
    scene.publish(publisher, {"a", "stale", 1, true, lasts(50)});
    scene.publish(publisher, {"b", "fresh", 1, true, lasts(100)});
    scene.advance(1s);
    scene.cut_power();
    scene.wait(59500ms);
    start_again(scene);
    scene.reconnect(brief);
    EXPECT_FALSE(brief.session_present);
    scene.reconnect(reader);
    for (const Client* const client : {&reader, &scene.subscriber("+")}) {
      ASSERT_THAT(client->payloads(), ElementsAre("fresh"));
      EXPECT_THAT(client->letters[0].numbers(PropertyId::message_expiry), ElementsAre(40));
    }
    scene.advance(11s);
    scene.reconnect(longer);
    EXPECT_FALSE(longer.session_present);
  });
}

TEST(Durability, TheLongestExpiryIsToldAndKept) {
  simulate(
      [](ShardSettings& settings) { settings.limits.max_session_expiry_seconds = 30; },
      [](Scenario& scene) {
        Client& client = scene.connect_persistent();
        EXPECT_EQ(
            mqtt::find_property(client.answers[0].properties, PropertyId::session_expiry).number,
            30);
        Client& old = scene.connect({.version = Version::v311, .clean_start = false});
        scene.drop(client);
        scene.drop(old);
        scene.advance(29s);
        EXPECT_EQ(scene.total(Stat::sessions), 2);
        scene.advance(2s);
        EXPECT_EQ(scene.total(Stat::sessions), 0);
      });
}

TEST(Durability, ADelayedWillIsPublishedOnceAndOnTime) {
  simulate([](Scenario& scene) {
    Client& reader = away(scene, "will", 2);
    Client::Options options = lasting();
    options.will = {"will", "bye", 2, false, u32_property(PropertyId::will_delay, 30)};
    scene.drop(scene.connect(options));
    scene.advance(10s);
    scene.cut_power();
    scene.wait(10s);
    start_again(scene);
    scene.reconnect(reader);
    scene.advance(9s);
    EXPECT_THAT(reader.letters, IsEmpty());
    scene.advance(2s);
    EXPECT_THAT(reader.payloads(), ElementsAre("bye"));
    survive_power_cut(scene);
    scene.reconnect(reader);
    scene.advance(40s);
    EXPECT_THAT(reader.payloads(), ElementsAre("bye"));
  });
}

TEST(Durability, ACrashSetsOffTheWillsOfConnectedClientsAndAStopDoesNot) {
  simulate([](Scenario& scene) {
    Client& reader = away(scene, "will");
    Client::Options options = lasting();
    options.will = {"will", "bye", 1};
    Client& client = scene.connect(options);
    scene.stop();
    start_again(scene);
    scene.reconnect(client);
    survive_power_cut(scene);
    scene.reconnect(reader);
    EXPECT_THAT(reader.payloads(), ElementsAre("bye"));
  });
}

// Two sessions share a client id if a repair has cut out the record that ended the earlier.
TEST(Durability, TheWillOfADuplicateSessionFollowsUnfinishedTransactions) {
  simulate([](Scenario& scene) {
    Client& reader = away(scene, "+");
    Client::Options options = lasting();
    options.id = "twin";
    options.will = {"will", "bye", 1};
    scene.connect(options);
    scene.run_on(scene.fabric().owner_of("twin"), [](Shard& shard) {
      StateLog& state_log = shard.persistence.state_log;
      state_log.write(durable::record::Session{state_log.take_serial(), durable::kNever, 60, 0, 4},
                      Bytes("twin"));
      shard.delivery.transactions.set_paused(true);
      shard.delivery.transactions.publish(Message::encode(
          shard.runtime.pool,
          {.topic = "news", .payload = "first", .qos = mqtt::Qos::at_least_once, .packet_id = 1},
          mqtt::Version::v5, shard.runtime.now));
    });
    scene.advance(1s);
    survive_power_cut(scene);
    scene.reconnect(reader);
    EXPECT_THAT(reader.payloads(), ElementsAre("first", "bye"));
  });
}

TEST(Durability, StoredMessagesObeyTheRulesOfTheNextStart) {
  simulate([](ShardSettings& settings) { settings.limits.max_queue_bytes = 2 * kKiB; },
           [](Scenario& scene) {
             Client& reader = away(scene, "+");
             Client& publisher = scene.connect();
             for (const std::string& payload : numbered(0, 40, 100))
               publisher.publish({payload[0] == '1' ? "open" : "secret", payload, 1});
             scene.settle();
             ASSERT_NE(scene.total(Stat::backlog_bytes), 0);
             const auto rules = std::make_shared<access::AclSnapshot>();
             rules->profiles.set(compiled("anonymous", reader_of({"open"})));
             scene.next_settings.acl_snapshot = rules;
             survive_power_cut(scene);
             scene.reconnect(reader);
             EXPECT_THAT(reader.letters,
                         AllOf(SizeIs(11), Each(::testing::Field(&Letter::topic, "open"))));
             EXPECT_EQ(scene.total(DropCause::not_authorized), 29);
           });
}

TEST(Durability, TheSessionOfAUserWhoHasGoneEndsAtTheStart) {
  simulate([](Scenario& scene) {
    Guard guard(scene);
    guard.add("ada", reader_of({"#"}));
    scene.subscribe(guard.log_in("ada", lasting()), {"t"}, 1);
    survive_power_cut(scene);
    EXPECT_EQ(scene.total(Stat::sessions), 0);
  });
}

TEST(Durability, TheStateLogStaysShortWhateverPassesThrough) {
  simulate(
      3,
      [](ShardSettings& settings) {
        settings.storage = {.cycle_bytes = 16 * kKiB, .prepare_bytes = 0};
      },
      [](Scenario& scene) {
        Client& reader = scene.subscribe(scene.connect_persistent(), {"t"}, 1);
        Client& publisher = scene.connect();
        scene.publish(publisher, {"first", "kept", 1, true});
        for (const std::string& payload : numbered(0, 1000, 1000))
          scene.publish(publisher, {"t", payload, 1, true});
        EXPECT_LT(scene.drive().used_bytes(), 250 * kKiB);
        survive_power_cut(scene);
        EXPECT_THAT(scene.subscriber("+").payloads(),
                    UnorderedElementsAre("kept", numbered(999, 1000, 1000)[0]));
        scene.reconnect(reader);
        EXPECT_TRUE(reader.session_present);
      });
}

TEST(Backlog, TakesNoMoreMemoryAsItGrowsAndLeavesNoFile) {
  simulate(
      3,
      [](ShardSettings& settings) {
        settings.storage = {.cycle_bytes = 256 * kKiB, .prepare_bytes = 0};
      },
      [](Scenario& scene) {
        scene.network().splits = false;
        Client& reader = away(scene, "t");
        Client& publisher = scene.connect();
        const auto memory_after = [&](int first, int end) {
          scene.publish_each(publisher, "t", numbered(first, end, 1000), 1);
          scene.advance(3s);
          return scene.total(Stat::memory_bytes);
        };
        const std::uint64_t memory = memory_after(0, 300);
        EXPECT_LE(memory_after(300, 3000), memory + kKiB);
        survive_power_cut(scene);
        scene.advance(3s);
        EXPECT_LE(scene.total(Stat::memory_bytes), memory + 16 * kKiB);
        scene.reconnect(reader);
        EXPECT_EQ(reader.letters.size(), 3000);
        EXPECT_TRUE(reader.payloads() == numbered(0, 3000, 1000));
        scene.advance(1s);
        EXPECT_THAT(scene.drive().names("backlog"), IsEmpty());
      });
}

TEST(Backlog, KeepsQos0InItsPlace) {
  simulate([](ShardSettings& settings) { settings.limits.max_queue_bytes = 4 * kKiB; },
           [](Scenario& scene) {
             Client& reader =
                 scene.subscribe(scene.connect_persistent(receive_maximum(1)), {"t"}, 1);
             reader.reads = false;
             Client& publisher = scene.connect();
             const std::vector<std::string> payloads = numbered(0, 200, 100);
             for (std::size_t index = 0; index < payloads.size(); ++index)
               publisher.publish({"t", payloads[index], index % 3 == 2 ? 0 : 1});
             scene.settle();
             reader.reads = true;
             scene.settle();
             EXPECT_EQ(reader.payloads(), payloads);
           });
}

TEST(Backlog, PastAQuotaThePolicyDecides) {
  for (const auto quota : {&Limits::max_backlog_bytes, &Limits::max_total_backlog_bytes}) {
    for (const Overflow policy : {Overflow::drop_newest, Overflow::drop_oldest, Overflow::refuse}) {
      simulate(
          3,
          [&](ShardSettings& settings) {
            settings.limits.max_queue_bytes = 4 * kKiB;
            settings.limits.*quota = 20'000;
            settings.limits.overflow = policy;
          },
          [&](Scenario& scene) {
            Client& reader = away(scene, "t");
            Client& publisher = scene.connect();
            scene.publish_each(publisher, "t", numbered(0, 200, 500), 1);
            scene.advance(1s);
            EXPECT_LE(scene.total(Stat::backlog_bytes), 21'000);
            const int kept = 200 - static_cast<int>(scene.fabric().total_dropped());
            EXPECT_GT(kept, 25);
            survive_power_cut(scene);
            scene.reconnect(reader);
            EXPECT_EQ(reader.payloads(), policy == Overflow::drop_oldest
                                             ? numbered(200 - kept, 200, 500)
                                             : numbered(0, kept, 500));
            EXPECT_EQ(std::ranges::count(publisher.reasons(PacketType::puback), 0x97),
                      policy == Overflow::refuse ? 200 - kept : 0);
          });
    }
  }
}

TEST(Backlog, HoldsPublishersAtItsQuotaAndLosesNothing) {
  simulate(
      [](ShardSettings& settings) {
        settings.limits.max_queue_bytes = 4 * kKiB;
        settings.limits.max_backlog_bytes = 20'000;
        settings.limits.overflow = Overflow::hold_publishers;
      },
      [](Scenario& scene) {
        Client& reader = away(scene, "t");
        Client& publisher = scene.connect();
        for (const std::string& payload : numbered(0, 100, 500))
          scene.publish(publisher, {"t", payload, 1});
        EXPECT_GT(publisher.unacknowledged(), 50);
        scene.reconnect(reader);
        EXPECT_EQ(reader.payloads(), numbered(0, 100, 500));
      });
}

TEST(Backlog, OfAnAbsentMemberGoesToOneWhoComes) {
  simulate([](ShardSettings& settings) { settings.limits.max_queue_bytes = 4 * kKiB; },
           [](Scenario& scene) {
             away(scene, "$share/g/t");
             scene.publish_each(scene.connect(), "t", numbered(0, 100, 200), 1);
             survive_power_cut(scene);
             Client& other = scene.subscribe(scene.connect_persistent(), {"$share/g/t"}, 1);
             EXPECT_THAT(other.payloads(),
                         ::testing::UnorderedElementsAreArray(numbered(0, 100, 200)));
           });
}

}  // namespace
}  // namespace switchyard::testing
