// Dead letters, seeking, pulling, and a named subscription's place through restarts and bad disks.
#include "tests/sim/named_scene.h"

namespace switchyard::testing {
namespace {

std::vector<std::uint64_t> ack_ids(const Named::Items& items) {
  std::vector<std::uint64_t> ids;
  for (const stream::Pulled& item : items.value()) ids.push_back(item.ack_id);
  return ids;
}

Bytes payload_of(const stream::MessageCopy& copy) {
  return fields_of(copy.packet, Version::v5).payload;
}

TEST(NamedDeadLetters, ArePublishedKeptAndRedriven) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::key_shared,
                        .least_retry = 0s,
                        .dead_letter = dead_letter("dead/${topic()}", 2)});
    Client& mourner = scene.subscriber("dead/#", 1);
    Client& client = named.holder();
    named.send({"a", "b", "c"}, "k");
    for (int attempt = 0; attempt < 3; ++attempt) named.refuse_last(client);
    scene.drop(client);
    ASSERT_THAT(mourner.payloads(), ElementsAre("a", "b"));
    EXPECT_EQ(mourner.letters[0].topic, "dead/t/a");
    EXPECT_EQ(mourner.letters[1].properties,
              user_property("key", "k") + user_property("origin_stream", "s/t") +
                  user_property("origin_subscription", "sub") +
                  user_property("origin_topic", "t/a") + user_property("origin_partition", "0") +
                  user_property("origin_offset", "1") + user_property("attempts", "2") +
                  user_property("reason", "disconnected"));

    named.restart(true);
    EXPECT_EQ(named.gauge().dead.get(), 2);
    const std::vector<stream::DeadLetter> dead = named.dead(0, 1);
    ASSERT_THAT(dead, SizeIs(1));
    EXPECT_EQ(std::tuple(payload_of(dead[0].message), dead[0].attempts, dead[0].reason),
              std::tuple("a", 2, "refused"));
    EXPECT_EQ(payload_of(named.dead(dead[0].number + 1).at(0).message), "b");
    EXPECT_EQ(named.redrive(), 2);
    EXPECT_EQ(named.redrive(), 0);

    named.restart(true);
    EXPECT_THAT(named.dead(), IsEmpty());
    Client& later = named.consumer();
    EXPECT_THAT(later.payloads(), UnorderedElementsAre("a", "b", "c"));
    EXPECT_THAT(attributes(later, "offset"), UnorderedElementsAre("0", "1", "2"));
    EXPECT_THAT(attributes(later, "attempt"), Each("1"));
    scene.advance(2s);
    EXPECT_EQ(named.gauge().dead.get() + named.gauge().backlog.get(), 0);
    EXPECT_THAT(scene.drive().names("dead"), IsEmpty());
  });
}

TEST(NamedDeadLetters, AreKeptButNotPublishedToABadTopicOrInALoop) {
  const std::pair<const char*, std::size_t> rows[] = {{R"(dead/${property("absent")})", 1},
                                                      {R"(dead/${property("key")})", 1},
                                                      {R"(${"$"}SYS/a)", 1},
                                                      {"t/again", 2}};
  for (const auto& [topic, kept] : rows) {
    simulate(1, unchanged, [&, topic = topic, kept = kept](Scenario& scene) {
      Named named(scene, {.dead_letter = dead_letter(topic, 1)});
      named.consumer({.properties = u32_property(PropertyId::maximum_packet_size, 200)});
      named.send({std::string(200, 'x')}, "#");
      scene.advance(1s);
      ASSERT_THAT(named.dead(), SizeIs(kept)) << topic;
      EXPECT_EQ(named.dead()[0].reason, "too_large");
      EXPECT_EQ(scene.total(DropCause::dead_letter_unpublished), 1);
      EXPECT_THAT(scene.log(), Contains(HasSubstr("kept but not published")));
    });
  }
}

TEST(NamedSeek, ReplaysOrSkipsAndVoidsWhatIsOut) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::exclusive});
    Client& client = named.holder();
    named.send(numbered(0, 4));
    named.seek({2});
    scene.settle();
    EXPECT_THAT(client.payloads(), ElementsAre("0", "1", "2", "3", "2", "3"));
    named.answer(client, 2);
    EXPECT_EQ(named.gauge().backlog.get(), 2);
    named.seek({99});
    named.restart(true);
    Client& later = named.consumer();
    named.send({"4"});
    named.seek({std::nullopt});
    named.seek({0});
    scene.settle();
    EXPECT_THAT(later.payloads(), ElementsAre("4", "0", "1", "2", "3", "4"));
  });
}

TEST(NamedPull, GivesTheBacklogAtOnceAndWhatIsNotAcknowledgedAgain) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.ack_deadline = 2s}, 3);
    named.send(numbered(0, 7));
    const std::vector<std::uint64_t> first = ack_ids(named.pull(4));
    const std::vector<std::uint64_t> rest = ack_ids(named.pull(10));
    EXPECT_THAT(first, SizeIs(4));
    EXPECT_THAT(rest, SizeIs(3));
    EXPECT_EQ(named.acknowledge(first), 4);
    EXPECT_EQ(named.acknowledge({first[0], 0, UINT64_MAX}), 0);

    const Instant before = scene.now();
    EXPECT_THAT(ack_ids(named.pull(10, 1s)), IsEmpty());
    EXPECT_GE(scene.now() - before, 1s);
    const Named::Items again = named.pull(10, 30s);
    EXPECT_LT(scene.now() - before, 3200ms);
    ASSERT_THAT(*again, SizeIs(3));
    EXPECT_EQ(again->front().attempt, 2);
    EXPECT_EQ(named.acknowledge({rest[0], again->front().ack_id}), 1);

    named.restart(true);
    EXPECT_THAT(ack_ids(named.pull(10)), SizeIs(2));
    EXPECT_EQ(named.acknowledge(ack_ids(again)), 0);
  });
}

TEST(NamedPull, IsASecondConsumerToAnExclusiveSubscriptionAndAStandbyToFailover) {
  for (const Type type : {Type::exclusive, Type::failover}) {
    simulate_named([&](Scenario& scene) {
      Named named(scene, {.type = type}, 2);
      Client& client = named.holder({.properties = receive_maximum(1)});
      named.send(numbered(0, 4));
      const Named::Items items = named.pull(10);
      EXPECT_TRUE(type == Type::exclusive ? !items : items.value().empty());
      scene.drop(client);
      scene.advance(1100ms);
      EXPECT_THAT(ack_ids(named.pull(10)), SizeIs(4));
    });
  }
}

TEST(NamedPlace, ACrashRepeatsAtMostTheLastSecondAndAStopNothing) {
  for (const bool cuts_power : {true, false}) {
    simulate_named([&](Scenario& scene) {
      Named named(scene, {.least_retry = 1h, .most_retry = 1h}, 2);
      Client& client = named.holder();
      named.send(numbered(0, 5));
      for (const std::size_t letter : {0, 2, 4}) named.answer(client, letter);
      named.answer(client, 1, Reason::unspecified_error);
      if (cuts_power) scene.advance(1s);
      named.restart(cuts_power);
      Client& later = named.consumer();
      EXPECT_THAT(later.payloads(),
                  UnorderedElementsAre(client.letters[1].payload, client.letters[3].payload));
      EXPECT_THAT(attributes(later, "attempt"), UnorderedElementsAre("2", "1"));
    });
  }
}

TEST(NamedPlace, CountsWhatRetentionTakesFromTheBacklog) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {});
    named.stream.max_bytes = 32 * kKiB;
    named.install();
    for (const std::string& payload : numbered(0, 100, kKiB)) named.send({payload});
    const std::uint64_t lost = named.gauge().lost.get();
    EXPECT_GT(lost, 60);
    EXPECT_EQ(named.gauge().backlog.get(), 100 - lost);
    EXPECT_EQ(named.consumer().payloads(), numbered(static_cast<int>(lost), 100, kKiB));
  });
}

TEST(NamedPlace, StopsAtDamageAndNeverSkipsIt) {
  simulate_named([](Scenario& scene) {
    Named named(scene, {.type = Type::exclusive});
    named.stream.max_bytes = 32 * kKiB;
    named.install();
    for (const char letter : {'a', 'b', 'c', 'd'}) named.send({std::string(5 * kKiB, letter)});
    named.restart(false);
    scene.drive().tamper(scene.drive().names("stream").at(1),
                         [](std::string& file) { file.at(999) ^= 1; });
    Client& client = named.consumer();
    scene.advance(25s);
    EXPECT_THAT(attributes(client, "offset"), ElementsAre("0"));
    EXPECT_EQ(named.gauge().backlog.get(), 3);
    EXPECT_GT(scene.total(Stat::damaged_reads), 0);
  });
}

TEST(NamedPlace, AFullDiskPutsOffDeadLettersButNotConsuming) {
  const auto unprepared = [](ShardSettings& settings) { settings.storage.prepare_bytes = 0; };
  simulate(kNamedSeeds, unprepared, [](Scenario& scene) {
    Named named(scene, {.dead_letter = dead_letter("dead", 1)});
    Client& mourner = scene.subscriber("dead", 1);
    named.send({"a", "b", "c"});
    scene.drive().capacity = 0;
    Client& client = named.holder();
    named.answer(client, 0);
    scene.advance(2s);
    named.refuse_last(client);
    named.answer(client, 1);
    EXPECT_EQ(named.gauge().acknowledged.get(), 2);
    EXPECT_THAT(mourner.letters, IsEmpty());
    scene.drive().capacity = UINT64_MAX;
    scene.advance(5s);
    EXPECT_THAT(mourner.payloads(), ElementsAre("c"));
    named.restart(true);
    EXPECT_THAT(named.consumer().letters, IsEmpty());
  });
}

TEST(NamedPlace, OneOfANewerFormatIsLeftAlone) {
  simulate(1, unchanged, [](Scenario& scene) {
    Named named(scene, {});
    run_everywhere(scene, [&](Shard& shard) {
      if (shard.runtime.index == shard.streaming.named.owner_of(named.id()))
        shard.persistence.metadata.set(named.id(), "\x03");
      return Progress::done;
    });
    scene.advance(1s);
    named.restart(true);
    EXPECT_THAT(named.consumer().reasons(PacketType::suback), ElementsAre(0x8F));
    EXPECT_THAT(scene.log(), Contains(HasSubstr("format version 3")));
  });
}

TEST(NamedPlace, AFrameThatIsNotTheLogsIsForgotten) {
  simulate(
      kNamedSeeds, [](ShardSettings& settings) { settings.shards = 1; },
      [](Scenario& scene) {
        Named named(scene, {});
        named.send({"0", "1"});
        scene.advance(2s);
        scene.run_on(0, [&](Shard& shard) {
          const log::Log& log =
              *shard.persistence.commits.storage.find({named.stream.id, 0, log::Kind::partition});
          shard.persistence.metadata.set(
              named.id(), stream::Cursor{.heads = {{0, log.end().position, 0}}}.encode());
          shard.persistence.commits.storage.request_commit();
          return Progress::done;
        });
        scene.settle();
        named.restart(true);
        const Client& consumer = named.consumer();
        scene.advance(1s);
        EXPECT_THAT(consumer.payloads(), ElementsAre("0", "1"));
      });
}

}  // namespace
}  // namespace switchyard::testing
