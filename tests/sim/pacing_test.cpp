// Costly packets are spread over turns, or checked aside, and still answered as ever.
#include "tests/sim/guarded_scene.h"
#include "tests/sim/stream_scene.h"
#include "tests/support/compiled_schema.h"

namespace switchyard::testing {
namespace {

void enforce_schema(Scenario& scene, const std::string& schema) {
  const catalog::Event event{"e", *catalog::Template::compile("e/{id}", {}, 3),
                             *catalog::Schema::compile(double_quoted(schema), 3),
                             catalog::Enforce::reject};
  scene.install(std::make_shared<const catalog::Directory>(
      catalog::Directory{{1, std::make_shared<catalog::Event>(event)}}));
}

// Runs the scene to rest, and gives the most that `count` grew in one turn.
template <typename Count>
std::uint64_t most_in_a_turn(Scenario& scene, Count count) {
  std::uint64_t most = 0;
  for (std::uint64_t before = count(); scene.step();)
    most = std::max(most, count() - std::exchange(before, count()));
  return most;
}

std::uint64_t most_steps_in_a_turn(Scenario& scene) {
  return most_in_a_turn(scene, [&] {
    std::uint64_t steps = 0;
    for (std::size_t shard = 0; shard < scene.fabric().shards(); ++shard)
      steps += scene.shard(shard).validation.validator().steps();
    return steps;
  });
}

TEST(Pacing, ABurstOfCostlyPayloadsTakesManyTurnsAndKeepsItsOrder) {
  simulate(2, unchanged, [](Scenario& scene) {
    // A number uses up all of its steps, and anything else passes.
    const std::string doubling =
        chained_schema(60, "{`allOf`:[{`$ref`:`#/$defs/^`},{`$ref`:`#/$defs/^`}]}", "true");
    enforce_schema(scene, "{`if`:{`type`:`number`},`then`:{`$ref`:`#/$defs/0`}," +
                              doubling.substr(doubling.find("`$defs`")));
    Client& reader = scene.subscriber("#", 1);
    Client& publisher = scene.connect();
    std::vector<int> reasons;
    std::vector<std::string> passed;
    for (const std::string& number : numbered(0, 40)) {
      publisher.publish({"e/1", number, 1});
      publisher.publish({"e/1", passed.emplace_back("[" + number + "]"), 1});
      reasons.insert(reasons.end(), {0x99, 0});
    }
    EXPECT_LE(most_steps_in_a_turn(scene), Pacer::kStepsATurn + Pacer::kStepsOfABatch);
    EXPECT_EQ(publisher.reasons(PacketType::puback), reasons);
    EXPECT_EQ(reader.payloads(), passed);
  });
}

TEST(Pacing, ALargePayloadIsCheckedAsideAndKeepsItsPlace) {
  simulate(4, unchanged, [](Scenario& scene) {
    enforce_schema(scene, "{`pattern`:`x$`}");
    Client& reader = scene.subscriber("#", 1);
    Client& publisher = scene.connect();
    const std::string large = '"' + std::string(600 * kKiB, 'a');
    const std::vector<std::string> passed = {"1", large + "x\"", "2"};
    for (const std::string& payload : {passed[0], passed[1], large + "y\"", passed[2]})
      publisher.publish({"e/1", payload, 1});
    publisher.publish({"other", large, 1});
    EXPECT_LT(most_steps_in_a_turn(scene), 1000);
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0, 0, 0x99, 0, 0));
    EXPECT_TRUE(reader.payloads() == (std::vector{passed[0], passed[1], passed[2], large}));
  });
}

TEST(Pacing, ACheckThatOutlivesItsSchemaOrItsClientChangesNothing) {
  simulate(6, unchanged, [](Scenario& scene) {
    enforce_schema(scene, "true");
    Client& reader = scene.subscriber("#", 1);
    Client& publisher = scene.connect();
    publisher.publish({"e/1", '"' + std::string(600 * kKiB, 'a') + '"', 1});
    while (!scene.fabric().payload_checks.has_mail()) ASSERT_TRUE(scene.step());
    // The test plays the other thread, and is slow.
    std::vector<Fabric::PayloadCheck> checks;
    scene.fabric().payload_checks.take_all(checks);
    const bool is_replaced = scene.random.one_in(2);
    enforce_schema(scene, "false");
    if (is_replaced)
      scene.run_everywhere([&](std::size_t) {
        return [&](Shard& shard) {
          if (Session* const session = shard.sessions.find(publisher.options.id))
            shard.sessions.expel(*session, CloseCause::administrative_action, "a test");
          return Progress::done;
        };
      });
    scene.settle();
    catalog::Validator aside(catalog::Validator::kOffShard);
    checks.at(0)(aside);
    scene.settle();
    EXPECT_THAT(reader.letters, IsEmpty());
    EXPECT_EQ(publisher.reasons(PacketType::puback),
              is_replaced ? std::vector<int>() : std::vector{0x99});
  });
}

TEST(Pacing, APacketWithManyFiltersTakesManyTurnsAndGetsOneAnswer) {
  simulate(4, unchanged, [](Scenario& scene) {
    Client& client = scene.random.one_in(2) ? scene.connect_persistent() : scene.connect();
    scene.publish(client, {"t/0", "retained", 0, true});
    std::vector<std::string> filters;
    std::vector<int> granted;
    for (const std::string& number : numbered(0, 9000)) {
      const bool is_denied = number.ends_with("99");
      filters.push_back((is_denied ? "$private/" : "t/") + number);
      granted.push_back(is_denied ? 0x87 : 1);
    }
    client.answers.clear();
    client.subscribe(filters, 1);
    client.publish({"t/8998", "live"});
    EXPECT_LT(most_in_a_turn(scene, [&] { return scene.total(Stat::subscriptions); }), 4000);
    ASSERT_THAT(client.answers, SizeIs(1));
    EXPECT_EQ(client.answers[0].letters_before, 0);
    EXPECT_TRUE(client.reasons(PacketType::suback) == granted);
    EXPECT_THAT(client.payloads(), UnorderedElementsAre("retained", "live"));

    client.unsubscribe(filters);
    scene.settle();
    EXPECT_THAT(client.reasons(PacketType::unsuback), SizeIs(filters.size()));
    EXPECT_EQ(scene.total(Stat::subscriptions), 0);
  });
}

TEST(Pacing, ABurstForVeryManyFiltersTakesManyTurns) {
  simulate(2, unchanged, [](Scenario& scene) {
    std::vector<std::string> filters(1024);
    for (std::size_t number = 0; number < filters.size(); ++number) {
      for (unsigned bit = 0; bit < 10; ++bit)
        filters[number] += (number >> bit & 1) != 0 ? "a/" : "+/";
      filters[number] += '#';
    }
    Client& reader = scene.subscribe(scene.connect(), filters);
    EXPECT_EQ(scene.fabric().trie.most_matches(), filters.size());
    Client& publisher = scene.connect();
    for (const std::string& number : numbered(0, 150))
      publisher.publish({"a/a/a/a/a/a/a/a/a/a", number});
    EXPECT_LE(most_in_a_turn(scene, [&] { return scene.total(Stat::publishes_received); }), 64);
    EXPECT_EQ(reader.payloads(), numbered(0, 150));
    scene.drop(reader);
    EXPECT_EQ(scene.fabric().trie.most_matches(), 0);
  });
}

TEST(Pacing, AMessageForThousandsOfSubscribersIsSentOverSeveralTurns) {
  simulate(
      1,
      [](ShardSettings& settings) {
        settings.shards = 1;
        settings.limits.max_connections = 2000;
      },
      [](Scenario& scene) {
        std::vector<Client*> readers;
        for (const std::string& number : numbered(0, 1100)) {
          readers.push_back(&scene.add_client({.id = number}));
          readers.back()->connect();
          readers.back()->subscribe({"t"});
        }
        scene.settle();
        readers[0]->publish({"t", "x"});
        const std::size_t packet_bytes = 7;
        EXPECT_LT(most_in_a_turn(scene, [&] { return scene.total(Stat::bytes_sent); }),
                  readers.size() * packet_bytes);
        for (const Client* reader : readers) ASSERT_THAT(reader->payloads(), ElementsAre("x"));
      });
}

TEST(Pacing, ASessionWhoseClientIsReplacedInTheMiddleOfASubscribeGoesOn) {
  simulate(3, unchanged, [](Scenario& scene) {
    Client& first = scene.connect(lasting("same"));
    first.subscribe(numbered(0, 9000));
    while (scene.total(Stat::subscriptions) == 0) ASSERT_TRUE(scene.step());
    Client& second = scene.subscribe(scene.connect(lasting("same")), {"t"}, 1);
    EXPECT_THAT(second.reasons(PacketType::suback), ElementsAre(1));
    scene.publish(second, {"0", "x"});
    EXPECT_THAT(second.payloads(), ElementsAre("x"));
  });
}

TEST(Pacing, ALargeMessageReachesManyStreamsAFewATurnWithItsKeyAndInOrder) {
  simulate(3, unchanged, [](Scenario& scene) {
    scene.network().splits = false;
    std::vector<stream::StreamId> streams;
    while (streams.size() < 24) {
      stream::Stream stream = stream_on({"t", "+"});
      stream.name = std::to_string(streams.size());
      stream.key = template_of("${clientId}");
      streams.push_back(put_stream(scene, stream));
    }
    const std::vector<std::string> payloads{"before", std::string(kMiB, 'x'), "after"};
    Client& publisher = scene.connect({.id = "crane"});
    for (const std::string& payload : payloads) publisher.publish({"t", payload, 1});
    EXPECT_LE(most_in_a_turn(scene, [&] { return scene.total(Stat::stream_messages); }),
              streams.size() + 9);
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0, 0, 0));
    survive_power_cut(scene);
    for (const stream::StreamId id : streams) {
      std::vector<std::string> found;
      while (found.size() < payloads.size()) {
        const Page page = browse(scene, id, 0, found.size());
        ASSERT_FALSE(page.messages.empty());
        EXPECT_EQ(page.messages[0].key, "crane");
        std::ranges::move(page.payloads(), std::back_inserter(found));
      }
      EXPECT_TRUE(found == payloads);
    }
  });
}

TEST(Pacing, APacketMayHaveAHundredThousandProperties) {
  simulate(1, unchanged, [](Scenario& scene) {
    scene.network().splits = false;
    Letter letter{"t", "x", 1};
    for (int count = 0; count < 100'000; ++count) letter.properties += user_property("", "");
    Client& publisher = scene.connect();
    scene.publish(publisher, letter);
    letter.properties += user_property("", "");
    scene.publish(publisher, letter);
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0x10));
    EXPECT_THAT(publisher.reasons(PacketType::disconnect), ElementsAre(0x95));
  });
}

}  // namespace
}  // namespace switchyard::testing
