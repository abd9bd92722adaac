#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "bench/load/checker.h"
#include "bench/workload/presets.h"

namespace switchyard::bench {
namespace {

using namespace std::chrono_literals;
using ::testing::StartsWith;

struct Message {
  std::string topic;
  std::string payload;
};

// Two publishers, each with an audience of two. The payload is not a whole number of words.
class LoadChecker : public ::testing::Test {
 protected:
  Message message(std::uint16_t publisher, std::uint32_t sequence, Duration due = 0ns) const {
    Message made{topics_.topic_of(publisher), std::string(workload_.payload_bytes, '\0')};
    write_payload(made.payload.data(), made.payload.size(),
                  {sequence, publisher, publisher, topics_.key_of(publisher), Instant(due)});
    return made;
  }

  // "ok", or the checker's complaint.
  std::string deliver(std::size_t client, const Message& sent, Duration now = 0ns) {
    checker_.begin_read(client, Instant(now));
    if (checker_.accept(sent.topic, sent.payload)) return "ok";
    return checker_.explain(sent.topic, sent.payload).message;
  }

  // Flips each bit of one part of a message in turn.
  void expect_every_flip_caught(std::string Message::*part) {
    const Message sound = message(0, 0);
    for (std::size_t bit = 0; bit < 8 * (sound.*part).size(); ++bit) {
      Message damaged = sound;
      char& byte = (damaged.*part)[bit / 8];
      byte = static_cast<char>(byte ^ 1 << bit % 8);
      EXPECT_THAT(deliver(0, damaged), StartsWith("damaged")) << "bit " << bit;
    }
    EXPECT_EQ(deliver(0, sound), "ok");
  }

  Workload workload_{.publishers = 2, .audiences = 2, .audience_size = 2, .payload_bytes = 67};
  Topics topics_{workload_};
  Checker checker_{workload_, topics_};
};

TEST_F(LoadChecker, CompletesAMessageWhenItsWholeAudienceHasIt) {
  EXPECT_EQ(deliver(2, message(1, 0)), "ok");
  EXPECT_EQ(deliver(2, message(1, 1)), "ok");
  EXPECT_EQ(checker_.completed(1), 0U);
  EXPECT_EQ(deliver(3, message(1, 0)), "ok");
  EXPECT_EQ(checker_.completed(1), 1U);
  EXPECT_EQ(checker_.completed(0), 0U);
  EXPECT_EQ(checker_.deliveries(), 3U);
}

TEST_F(LoadChecker, CatchesALostMessage) {
  EXPECT_EQ(deliver(0, message(0, 0)), "ok");
  EXPECT_EQ(deliver(0, message(0, 2)),
            "lost or reordered message: number 2 from publisher 0 came in place of number 1");
}

TEST_F(LoadChecker, CatchesARepeatedMessage) {
  EXPECT_EQ(deliver(0, message(0, 0)), "ok");
  EXPECT_THAT(deliver(0, message(0, 0)), StartsWith("repeated"));
  EXPECT_EQ(checker_.deliveries(), 1U);
}

TEST_F(LoadChecker, CatchesAMessageThatOvertakesAnother) {
  EXPECT_THAT(deliver(0, message(0, 1)), StartsWith("lost or reordered"));
  EXPECT_EQ(deliver(0, message(0, 0)), "ok");
}

TEST_F(LoadChecker, CatchesAMessageForAnotherAudience) {
  EXPECT_THAT(deliver(2, message(0, 0)), StartsWith("misrouted"));
}

TEST_F(LoadChecker, CatchesAMessageToAPublisher) {
  EXPECT_THAT(deliver(workload_.subscribers(), message(1, 0)), StartsWith("misrouted"));
}

TEST_F(LoadChecker, CatchesAnyFlippedBitOfThePayload) {
  expect_every_flip_caught(&Message::payload);
}

TEST_F(LoadChecker, CatchesAnyFlippedBitOfTheTopic) { expect_every_flip_caught(&Message::topic); }

TEST_F(LoadChecker, CatchesPartsOfTheWrongLengthOrFromAnotherMessage) {
  const auto [topic, payload] = message(0, 0);
  const Message cases[] = {{topic, ""},
                           {topic, payload + 'x'},
                           {topic, std::string(payload.size(), '\0')},
                           {topic, payload.substr(0, 40) + message(0, 1).payload.substr(40)},
                           {"", payload},
                           {topic + "/x", payload},
                           {topics_.topic_of(1), payload}};
  for (const Message& each : cases) EXPECT_THAT(deliver(0, each), StartsWith("damaged"));
}

TEST_F(LoadChecker, TimesEachMessageFromWhenItWasDue) {
  checker_.begin_read(0, Instant(100ns));
  std::uint32_t sequence = 0;
  for (const Duration due : {10ns, 10ns, 70ns}) {
    const Message sent = message(0, sequence++, due);
    ASSERT_TRUE(checker_.accept(sent.topic, sent.payload));
  }
  EXPECT_EQ(deliver(0, message(0, sequence, 70ns), 200ns), "ok");

  const Histogram latencies = checker_.take_latencies();
  EXPECT_EQ(latencies.count(), 4U);
  EXPECT_EQ(latencies.percentile(25), 30ns);
  EXPECT_EQ(latencies.percentile(75), 90ns);
  EXPECT_EQ(latencies.max(), 130ns);
  EXPECT_EQ(checker_.take_latencies().count(), 0U);
}

TEST_F(LoadChecker, TakesEachMessageOnceFromAnyMemberOfASharedGroup) {
  checker_ = Checker({.publishers = 2,
                      .audience_size = 3,
                      .is_shared = true,
                      .window_messages = 4,
                      .payload_bytes = workload_.payload_bytes},
                     topics_);
  for (std::uint32_t first = 0; first < 12; first += 3) {
    EXPECT_EQ(deliver(0, message(0, first + 2)), "ok");
    EXPECT_THAT(deliver(1, message(0, first + 2)), StartsWith("repeated"));
    EXPECT_EQ(deliver(2, message(0, first)), "ok");
    EXPECT_THAT(deliver(2, message(0, first)), StartsWith("repeated"));
    EXPECT_EQ(checker_.completed(0), first + 1);
    EXPECT_EQ(deliver(1, message(0, first + 1)), "ok");
    EXPECT_EQ(checker_.completed(0), first + 3);
  }
}

class LoadCheckerOfReadings : public ::testing::Test {
 protected:
  // As a view would cut it out of the first publisher's document.
  Message reading(std::uint64_t number, std::size_t index) const {
    std::string document(document_bytes(), '\0');
    write_document(document.data(), 0, number);
    const std::string id = "s" + std::to_string(index);
    const std::size_t start = document.find(R"({"id":")" + id);
    return {topics_.topic_of(number % 2) + "/" + id,
            document.substr(start, document.find('}', start) + 1 - start)};
  }
  bool accepts(const Message& sent, std::size_t client = 0) {
    checker_.begin_read(client, Instant());
    return checker_.accept(sent.topic, sent.payload);
  }

  Workload workload_{.routing = Routing::by_region,
                     .publishers = 2,
                     .devices_per_publisher = 2,
                     .audiences = 2,
                     .expands = true};
  Topics topics_{workload_};
  Checker checker_{workload_, topics_};
};

TEST_F(LoadCheckerOfReadings, CompletesADocumentWithItsLastReading) {
  for (std::uint64_t number = 0; number < 3; ++number) {
    for (std::size_t index = 0; index < kReadingsPerDocument; ++index) {
      EXPECT_EQ(checker_.completed(0), number);
      ASSERT_TRUE(accepts(reading(number, index)));
    }
  }
  EXPECT_EQ(checker_.deliveries(), 3U);
}

TEST_F(LoadCheckerOfReadings, CatchesOneThatIsLostRepeatedMisroutedOrDamaged) {
  ASSERT_TRUE(accepts(reading(0, 0)));
  for (const Message& wrong : {reading(0, 0), reading(0, 2), reading(1, 1), reading(2, 1)})
    EXPECT_FALSE(accepts(wrong)) << wrong.payload;
  for (const std::size_t client : {1, 2}) EXPECT_FALSE(accepts(reading(0, 0), client));
  for (const auto part : {&Message::topic, &Message::payload}) {
    for (std::size_t at = 0; at < (reading(0, 1).*part).size(); ++at) {
      Message damaged = reading(0, 1);
      (damaged.*part)[at] ^= 1;
      EXPECT_FALSE(accepts(damaged)) << damaged.topic << damaged.payload;
    }
  }
  EXPECT_TRUE(accepts(reading(0, 1)));
}

TEST(LoadTopics, PatchingGivesTheTopicOfAnyDeviceInEveryWorkload) {
  for (const Workload& workload : presets()) {
    const Topics topics(workload);
    std::string topic = topics.topic_of(0);
    for (const std::size_t device : {workload.devices() - 1, workload.devices() / 3}) {
      topics.patch(topic.data(), topics.key_of(device));
      EXPECT_EQ(topic, topics.topic_of(device)) << workload.name;
      EXPECT_TRUE(topics.matches(topic, topics.key_of(device))) << workload.name;
    }
  }
}

}  // namespace
}  // namespace switchyard::bench
