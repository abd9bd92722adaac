#include "tests/sim/scenario.h"

namespace switchyard::testing {
namespace {

constexpr int kMessages = 300;
constexpr std::size_t kPayloadBytes = 500;

auto policy(Overflow overflow) {
  return [=](ShardSettings& settings) {
    settings.limits.overflow = overflow;
    settings.limits.max_queue_bytes = 16 * kKiB;
  };
}

Client& stalled_subscriber(Scenario& scene, const std::string& filter, std::uint8_t qos) {
  Client& client = scene.subscriber(filter, qos);
  client.reads = false;
  client.wire().window_bytes = kKiB;
  return client;
}

// One subscriber has stopped reading, while another keeps up.
struct Flood {
  Flood(Scenario& given, int qos, Version version = Version::v5)
      : scene(given), slow(stalled_subscriber(scene, "t", static_cast<std::uint8_t>(qos))),
        quick(scene.subscriber("t")), publisher(scene.connect({.version = version})) {
    for (const std::string& payload : all) scene.publish(publisher, {"t", payload, qos});
  }
  std::vector<std::string> resume_slow() {
    slow.reads = true;
    scene.settle();
    return slow.payloads();
  }

  Scenario& scene;
  Client& slow;
  Client& quick;
  Client& publisher;
  const std::vector<std::string> all = numbered(0, kMessages, kPayloadBytes);
};

TEST(Overflow, DropNewestKeepsTheStartAndCountsTheRest) {
  simulate(policy(Overflow::drop_newest), [](Scenario& scene) {
    Flood flood(scene, static_cast<int>(scene.random.below(3)));
    EXPECT_TRUE(flood.quick.payloads() == flood.all);
    const std::vector<std::string> kept = flood.resume_slow();
    EXPECT_LE(kept.size() * kPayloadBytes, 17 * kKiB);
    EXPECT_TRUE(kept == numbered(0, static_cast<int>(kept.size()), kPayloadBytes));
    EXPECT_EQ(scene.total(DropCause::queue_full), kMessages - kept.size());
    scene.drop(flood.slow);
    EXPECT_THAT(scene.log().back(), AllOf(HasSubstr(flood.slow.options.id),
                                          HasSubstr(std::to_string(kMessages - kept.size()))));
  });
}

TEST(Overflow, DropOldestKeepsTheEndInOrder) {
  simulate(policy(Overflow::drop_oldest), [](Scenario& scene) {
    Flood flood(scene, static_cast<int>(scene.random.below(3)));
    EXPECT_TRUE(flood.quick.payloads() == flood.all);
    const std::vector<std::string> kept = flood.resume_slow();
    EXPECT_LE(kept.size() * kPayloadBytes, 17 * kKiB);
    EXPECT_EQ(kept.back(), flood.all.back());
    EXPECT_TRUE(std::is_sorted(kept.begin(), kept.end(), [](auto& left, auto& right) {
      return std::stoi(left) < std::stoi(right);
    }));
    EXPECT_EQ(scene.total(DropCause::queue_evicted), kMessages - kept.size());
  });
}

TEST(Overflow, DisconnectEndsTheSlowSubscriberAlone) {
  simulate(policy(Overflow::disconnect), [](Scenario& scene) {
    Flood flood(scene, 0);
    EXPECT_TRUE(flood.quick.payloads() == flood.all);
    flood.resume_slow();
    EXPECT_THAT(flood.slow.reasons(PacketType::disconnect), ElementsAre(0x97));
    EXPECT_EQ(scene.total(CloseCause::queue_overflow), 1);
  });
}

TEST(Overflow, RefuseAcknowledgesExactlyWhatTheQueueTook) {
  simulate(policy(Overflow::refuse), [](Scenario& scene) {
    const int qos = static_cast<int>(scene.random.between(1, 2));
    Flood flood(scene, qos);
    std::vector<int> expected(kMessages, 0x97);
    std::fill_n(expected.begin(), flood.resume_slow().size(), 0);
    EXPECT_EQ(flood.publisher.reasons(qos == 1 ? PacketType::puback : PacketType::pubrec),
              expected);
    EXPECT_EQ(expected.back(), 0x97);
  });
}

TEST(Overflow, RefuseDisconnectsAPublisherThatCannotBeToldOtherwise) {
  simulate(policy(Overflow::refuse), [](Scenario& scene) {
    const bool old = scene.random.one_in(2);
    Flood flood(scene, old ? 1 : 0, old ? Version::v311 : Version::v5);
    EXPECT_FALSE(flood.publisher.is_connected());
    EXPECT_EQ(scene.total(CloseCause::publish_refused), 1);
    EXPECT_EQ(flood.publisher.reasons(PacketType::puback).size(),
              old ? flood.resume_slow().size() : 0);
  });
}

TEST(Overflow, HoldPublishersLosesNothingAndStillAnswersTheirPingsAndAcks) {
  simulate(policy(Overflow::hold_publishers), [](Scenario& scene) {
    Client& slow = stalled_subscriber(scene, "t", 0);
    Client& publisher =
        scene.subscribe(scene.connect({.properties = receive_maximum(1)}), {"news"}, 1);
    const std::vector<std::string> all = numbered(0, kMessages, kPayloadBytes);
    for (const std::string& payload : all) scene.publish(publisher, {"t", payload, 1});
    EXPECT_GT(publisher.unacknowledged(), kMessages / 2);

    publisher.send(mqtt::kPingreq);
    scene.publish_each(scene.connect(), "news", numbered(0, 5), 1);
    EXPECT_EQ(publisher.answers.back().type, PacketType::pingresp);
    EXPECT_EQ(publisher.payloads(), numbered(0, 5));
    slow.reads = true;
    scene.settle();
    EXPECT_TRUE(slow.payloads() == all);
  });
}

TEST(Overflow, AHoldEndsAtItsDeadlineWithTheSubscriberThatCausedIt) {
  simulate(policy(Overflow::hold_publishers), [](Scenario& scene) {
    Flood flood(scene, 1);
    scene.advance(29s);
    EXPECT_GT(flood.publisher.unacknowledged(), 0);
    scene.advance(2s);
    EXPECT_EQ(scene.total(CloseCause::hold_timeout), 1);
    EXPECT_TRUE(flood.quick.payloads() == flood.all);
    EXPECT_TRUE(flood.publisher.is_connected());
  });
}

TEST(Overflow, AHeldPublisherIsNoLongerReadOnceItsBufferIsFull) {
  simulate(3, policy(Overflow::hold_publishers), [](Scenario& scene) {
    stalled_subscriber(scene, "t", 0);
    Client& publisher = scene.connect({.keep_alive_seconds = 1});
    scene.publish_each(publisher, "t", numbered(0, 2000, 2000), 0);
    scene.advance(5s);
    EXPECT_TRUE(publisher.is_connected());
    EXPECT_GT(publisher.wire().to_broker.size(), kMiB);
  });
}

TEST(Overflow, AnEmptyQueueTakesAMessageLargerThanItsLimit) {
  simulate(policy(Overflow::drop_newest), [](Scenario& scene) {
    Client& client = scene.subscriber("t", 1);
    const std::string payload(300'000, 'x');
    scene.publish(scene.connect(), {"t", payload, 1});
    EXPECT_TRUE(client.payloads() == std::vector{payload});
  });
}

TEST(Overflow, ALargeMessageInFlightCountsOnce) {
  simulate([](ShardSettings& settings) { settings.limits.max_queue_bytes = 100'000; },
           [](Scenario& scene) {
             Client& client = stalled_subscriber(scene, "t", 1);
             scene.publish_each(scene.connect(), "t", numbered(0, 2, 45'000), 1);
             client.reads = true;
             scene.settle();
             EXPECT_THAT(client.letters, SizeIs(2));
           });
}

void little_memory(ShardSettings& settings) {
  settings.limits.max_memory_bytes = settings.shards * kMiB;
}

TEST(Memory, TheLargestQueuesOverflowFirstAndTheTotalStaysInside) {
  simulate(4, little_memory, [](Scenario& scene) {
    for (const std::string& number : numbered(0, 8)) stalled_subscriber(scene, "t/" + number, 0);
    Client& quick = scene.subscriber("t/+");
    Client& publisher = scene.connect();
    constexpr int kFlood = 3000;
    for (int number = 0; number < kFlood; ++number) {
      scene.publish(publisher, {"t/" + std::to_string(number % 8), std::string(2000, 'x')});
      ASSERT_LE(scene.total(Stat::memory_bytes), scene.fabric().settings.limits.max_memory_bytes);
    }
    EXPECT_THAT(quick.letters, SizeIs(kFlood));
    EXPECT_GT(scene.total(DropCause::queue_full), 0);
  });
}

TEST(Memory, IsTakenForTheBytesOfAPacketThatHaveArrivedAndNoMoreThanThereIs) {
  simulate(little_memory, [](Scenario& scene) {
    Client& client = scene.connect();
    const std::string packet = mqtt::encode_publish({"t", std::string(2 * kMiB, 'x')}, Version::v5);
    client.send(packet.substr(0, 100));
    scene.settle();
    EXPECT_LT(scene.total(Stat::memory_bytes), 32 * kKiB);
    client.send(packet.substr(100));
    scene.settle();
    EXPECT_THAT(client.reasons(PacketType::disconnect), ElementsAre(0x97));
    EXPECT_EQ(scene.total(CloseCause::memory_exhausted), 1);
  });
}

TEST(Memory, AClientThatNeverReadsItsRepliesIsNoLongerRead) {
  simulate(1, unchanged, [](Scenario& scene) {
    Client& client = scene.connect();
    client.reads = false;
    for (std::size_t count = 0; count < 1'500'000; ++count) client.send(mqtt::kPingreq);
    scene.settle();
    EXPECT_GT(client.wire().to_broker.size(), kMiB);
    client.reads = true;
    scene.settle();
    EXPECT_THAT(client.wire().to_broker, IsEmpty());
  });
}

}  // namespace
}  // namespace switchyard::testing
