// Streams as their publishers see them: keys, routing, growth, retention and quotas.
#include "tests/sim/stream_scene.h"

namespace switchyard::testing {
namespace {

std::vector<std::uint64_t> counts_of(Scenario& scene, stream::StreamId id) {
  std::vector<std::uint64_t> counts;
  for (const auto& gauge : stream_of(scene, id).gauges)
    counts.push_back(gauge->next_offset.get() - gauge->first_offset.get());
  return counts;
}

TEST(Stream, RecordsOnceWhatItsFiltersMatchAndSubscribersStillGetIt) {
  simulate([](Scenario& scene) {
    const stream::StreamId id = put_stream(scene, stream_on({"a/>", "*/b", "!a/secret"}));
    Client& watcher = scene.subscriber("#");
    Client& publisher =
        scene.connect({.version = scene.random.one_in(2) ? Version::v5 : Version::v311});
    for (const char* topic : {"a/b", "a/secret", "a/c", "c/b", "c/c"})
      publisher.publish({topic, topic, 1});
    scene.settle();
    EXPECT_EQ(publisher.unacknowledged(), 0);
    EXPECT_THAT(browse(scene, id).payloads(), ElementsAre("a/b", "a/c", "c/b"));
    EXPECT_THAT(watcher.letters, SizeIs(5));
  });
}

TEST(Stream, AKeyGivesKafkasPartitionAndAPropertyComesBeforeTheExpression) {
  simulate([](Scenario& scene) {
    stream::Stream stream = stream_on({"t/*"}, 12);
    stream.key = template_of("${topic(2)}");
    const stream::StreamId id = put_stream(scene, stream);
    Client& publisher = scene.connect();
    for (const char* topic : {"t/21", "t/foobar", "t/abc"}) publisher.publish({topic, topic, 1});
    scene.publish(publisher, {"t/21", "by property", 1, false, user_property("key", "abc")});
    EXPECT_THAT(browse(scene, id, 0).payloads(), ElementsAre("t/21"));
    EXPECT_THAT(browse(scene, id, 6).payloads(), ElementsAre("t/foobar"));
    const Page page = browse(scene, id, 3);
    ASSERT_THAT(page.payloads(), ElementsAre("t/abc", "by property"));
    EXPECT_EQ(page.messages[1].key, "abc");
  });
}

TEST(Stream, RoutesTheRestAsItOrTheProducerSays) {
  using stream::Routing;
  const std::tuple<Routing, const char*, bool> cases[] = {
      {Routing::round_robin, nullptr, true},
      {Routing::round_robin, "single_partition", false},
      {Routing::single_partition, nullptr, false},
      {Routing::single_partition, "round_robin", true},
      {Routing::single_partition, "something else", false},
  };
  for (const auto& each : cases) {
    simulate(3, unchanged, [&](Scenario& scene) {
      const auto [routing, asked, spreads] = each;
      stream::Stream stream = stream_on({"t"}, 4);
      stream.routing = routing;
      const stream::StreamId id = put_stream(scene, stream);
      Client& publisher =
          scene.connect({.properties = asked != nullptr ? user_property("routing", asked) : ""});
      scene.publish_each(publisher, "t", numbered(0, 20), 1);
      EXPECT_THAT(counts_of(scene, id),
                  spreads ? UnorderedElementsAre(5, 5, 5, 5) : UnorderedElementsAre(20, 0, 0, 0));
    });
  }
}

TEST(Stream, AnswersPacketIdsInAnyOrderOfTheirs) {
  simulate([](Scenario& scene) {
    put_stream(scene, stream_on({"t"}, 3));
    Client& publisher = scene.connect();
    const std::vector<int> ids = {7, 8, 9, 3, 65534, 65535, 1, 2};
    for (const int id : ids) {
      publisher.send(mqtt::encode_publish({.topic = "t",
                                           .qos = mqtt::Qos::at_least_once,
                                           .packet_id = static_cast<std::uint16_t>(id)},
                                          Version::v5));
    }
    publisher.answers.clear();
    scene.settle();
    std::vector<int> answered;
    for (const Answer& answer : publisher.answers) answered.push_back(answer.packet_id);
    EXPECT_EQ(answered, ids);
  });
}

TEST(Stream, ACommitCostsAShardOneSyncHoweverManyPartitionsItTouches) {
  simulate([](Scenario& scene) {
    scene.network().splits = false;
    const stream::StreamId id = put_stream(scene, stream_on({"t"}, 256));
    Client& publisher = scene.connect();
    const std::size_t syncs = scene.drive().syncs;
    const std::uint64_t commits = scene.total(Stat::commits);
    scene.publish_each(publisher, "t", numbered(0, 512), 1);
    EXPECT_THAT(counts_of(scene, id), Each(2));
    EXPECT_EQ(scene.drive().syncs - syncs, scene.total(Stat::commits) - commits);
    EXPECT_LT(scene.drive().syncs - syncs, 30);
  });
}

TEST(Stream, KeepsAMessageLargerThanAnyRead) {
  simulate(2, unchanged, [](Scenario& scene) {
    scene.network().splits = false;
    const stream::StreamId id = put_stream(scene, stream_on({"t"}));
    const std::vector<std::string> payloads = {"a", std::string(kMiB, 'b'), "c"};
    scene.publish_each(scene.connect(), "t", payloads, 1);
    survive_power_cut(scene);
    EXPECT_TRUE(browse(scene, id).payloads() == payloads);
  });
}

TEST(Stream, FindsTheFirstOffsetAtATime) {
  simulate([](Scenario& scene) {
    stream::Stream stream = stream_on({"t"}, 2);
    stream.max_bytes = 64 * kKiB;
    const stream::StreamId id = put_stream(scene, stream);
    Client& publisher = scene.connect();
    std::vector<WallTime> times;
    for (int round = 0; round < 6; ++round) {
      scene.advance(50ms);
      times.push_back(scene.shard(0).runtime.wall_of(scene.now()) - 20ms);
      if (round < 5) scene.publish_each(publisher, "t", numbered(0, 6, 1000), 1);
    }
    for (std::size_t round = 0; round < times.size(); ++round) {
      stream::Offsets offsets(2);
      std::string error;
      scene.run_everywhere([&](std::size_t) {
        return query::offsets_at(stream_of(scene, id), times[round], offsets, error);
      });
      EXPECT_THAT(offsets, Each(3 * round));
    }
  });
}

TEST(Retention, ByAgeRemovesWhatIsOldAndNothingYounger) {
  simulate(4, unchanged, [](Scenario& scene) {
    stream::Stream stream = stream_on({"t"});
    stream.max_age = 40s;
    const stream::StreamId id = put_stream(scene, stream);
    Client& publisher = scene.connect();
    for (const std::string& second : numbered(0, 100)) {
      scene.publish(publisher, {"t", second, 1});
      scene.advance(1s);
    }
    const Page page = browse(scene, id);
    EXPECT_THAT(page.messages.size(), AllOf(::testing::Ge(39), ::testing::Le(48)));
    EXPECT_EQ(page.payloads().back(), "99");
    scene.advance(42s);
    EXPECT_THAT(scene.drive().names("stream"), IsEmpty());
    survive_power_cut(scene);
    scene.publish(scene.connect(), {"t", "next", 1});
    EXPECT_EQ(browse(scene, id).messages.at(0).offset, 100);
  });
}

TEST(Retention, BySizeTakesTheStreamsOldestWhicheverPartitionHasIt) {
  simulate(4, unchanged, [](Scenario& scene) {
    stream::Stream stream = stream_on({"*"}, 12);
    stream.key = template_of("${topic()}");
    stream.max_bytes = 100'000;
    const stream::StreamId id = put_stream(scene, stream);
    Client& publisher = scene.connect();
    const auto fill = [&](const char* key, int count) {
      for (const std::string& payload : numbered(0, count, 1000)) {
        scene.publish(publisher, {key, payload, 1});
        scene.advance(2ms);
      }
      scene.advance(2s);
    };
    fill("21", 80);
    EXPECT_EQ(counts_of(scene, id)[0], 80);
    fill("abc", 60);
    survive_power_cut(scene);
    EXPECT_THAT(counts_of(scene, id)[0], AllOf(::testing::Ge(28), ::testing::Le(35)));
    EXPECT_EQ(counts_of(scene, id)[3], 60);
  });
}

TEST(Namespace, AtItsQuotaRefusesUntilAStreamIsDeleted) {
  simulate([](Scenario& scene) {
    const stream::StreamId big = put_stream(scene, stream_on({"big"}, 3));
    stream::Stream other = stream_on({"other"});
    other.name = "other";
    const stream::StreamId id = put_stream(scene, other);
    change_directory(scene,
                     [](stream::Directory& directory) { directory.limit_space("fleet", 5000); });
    scene.publish_each(scene.connect(), "big", numbered(0, 3, 2000), 1);
    survive_power_cut(scene);
    Client& publisher = scene.connect();
    scene.publish(publisher, {"other", "refused", 1});
    change_directory(scene, [&](stream::Directory& directory) { directory.streams.erase(big); });
    scene.publish(publisher, {"other", "taken", 1});
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0x97, 0));
    EXPECT_EQ(scene.total(DropCause::namespace_full), 1);
    EXPECT_THAT(browse(scene, id).payloads(), ElementsAre("taken"));
    scene.advance(3s);
    EXPECT_THAT(scene.drive().names("stream-1-"), IsEmpty());
  });
}

}  // namespace
}  // namespace switchyard::testing
