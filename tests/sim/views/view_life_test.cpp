// The life cycle of reference topics: state and events, precedence, chains and restarts.
#include "tests/sim/view_scene.h"

namespace switchyard::testing {
namespace {

TEST(ViewState, PublishesOnlyWhatChangesAndRemovesWhatGoes) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out/#", 1 | kAsPublished);
    scene.publish(publisher, state("in", R"({"a":1,"b":2})"));
    put_view(scene, 1, "map in to out/<expand()>");
    scene.settle();
    EXPECT_THAT(reader.letters, Each(::testing::Field(&Letter::retain, true)));
    EXPECT_THAT(take_letters(reader), UnorderedElementsAre("out/a = 1", "out/b = 2"));

    scene.publish(publisher, state("in", R"({"c":4,"a":1})", user_property("trace", "7")));
    EXPECT_THAT(take_letters(reader), UnorderedElementsAre("out/c = 4", "out/b = "));
    EXPECT_EQ(scene.subscriber("out/a").letters.at(0).properties, user_property("trace", "7"));
    scene.publish(publisher, state("in", "{not json"));
    EXPECT_THAT(take_letters(reader), UnorderedElementsAre("out/a = ", "out/c = "));
    scene.publish(publisher, state("in", "[5]"));
    scene.publish(publisher, state("in", ""));
    EXPECT_THAT(take_letters(reader), ElementsAre("out/0 = 5", "out/0 = "));

    scene.publish(publisher, state("in", "[6]"));
    const views::Counts counts = view_counts(scene, 1);
    EXPECT_EQ(std::tuple(counts.sources, counts.published, counts.removed, counts.topics),
              std::tuple(5, 5, 4, 1));
    EXPECT_EQ(std::tuple(counts[Skip::unchanged], counts[Skip::not_json]), std::tuple(1, 1));
    put_view(scene, 1, "");
    scene.settle();
    EXPECT_THAT(take_letters(reader), ElementsAre("out/0 = 6", "out/0 = "));
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("in", "[6]")));
  });
}

TEST(ViewState, AReplacedViewPublishesOnlyTheDifference) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    for (const char* name : {"a", "b"})
      scene.publish(publisher, state(std::string("in/") + name, name));
    scene.publish(publisher, state("other/c", "c"));
    put_view(scene, 1, "map ?in/ to out/<path(1)>");
    Client& reader = scene.subscriber("out/#");
    take_letters(reader);
    put_view(scene, 1, "map #>in/a////?other/ to out/<path(1)>");
    scene.settle();
    EXPECT_THAT(take_letters(reader), UnorderedElementsAre("out/b = ", "out/c = c"));
  });
}

TEST(ViewState, PreservedTopicsStayUntilTheSourceOrTheViewGoes) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    const auto fill = [&] {
      for (const char* id : {"1", "2"}) scene.publish(publisher, state("in", id));
      EXPECT_THAT(retained_in(scene, "out/#"), ElementsAre(Pair("out/1", "1"), Pair("out/2", "2")));
    };

    put_view(scene, 1, "map in to out/<scalar()> preserve topics");
    fill();
    scene.publish(publisher, state("in", ""));
    EXPECT_THAT(retained_in(scene), IsEmpty());
    fill();
    put_view(scene, 1, "map in to new/<scalar()> preserve topics");
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("in", "2"), Pair("new/2", "2")));
  });
}

TEST(ViewState, TopicsGoWhenTheirSourceOrTheirOwnTimeExpires) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out/#");
    put_view(scene, 1, "map in to out/same");
    put_view(scene, 2, "map in to out/brief with properties EXPIRY:2s");
    const Letter source = state("in", "v", u32_property(PropertyId::message_expiry, 10));
    scene.publish(publisher, source);
    scene.advance(8s);
    EXPECT_THAT(take_letters(reader),
                UnorderedElementsAre("out/same = v", "out/brief = v", "out/brief = "));
    scene.publish(publisher, source);
    scene.advance(8s);
    EXPECT_THAT(take_letters(reader), ElementsAre("out/brief = v", "out/brief = "));
    EXPECT_THAT(retained_in(scene, "out/#"), ElementsAre(Pair("out/same", "v")));
    scene.advance(4s);
    EXPECT_THAT(take_letters(reader), ElementsAre("out/same = "));
  });
}

TEST(ViewEvents, KeepQosPropertiesAndOrderAndLeaveNoState) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    // Its own subscription shows that a reference message is not the publisher's.
    scene.subscribe(publisher, {"out/#"}, 2 | 0x04);
    put_view(scene, 1, "map ?in/ to out/<path(1)>/<expand()>");
    const int qos = static_cast<int>(scene.random.below(3));
    std::vector<std::string> expected;
    for (const std::string& number : numbered(0, 40)) {
      const std::string name = scene.random.one_in(2) ? "a" : "b";
      publisher.publish({"in/" + name, "[7," + number + "]", qos, false, user_property("k", "v")});
      expected.push_back("out/" + name + "/0 = 7");
      expected.push_back(("out/" + name + "/1 = ").append(number));
    }
    scene.settle();
    EXPECT_THAT(publisher.letters,
                Each(AllOf(::testing::Field(&Letter::qos, qos),
                           ::testing::Field(&Letter::properties, user_property("k", "v")))));
    EXPECT_EQ(take_letters(publisher), expected);
    EXPECT_EQ(publisher.unacknowledged(), 0);
    EXPECT_THAT(retained_in(scene), IsEmpty());
  });
}

TEST(ViewEvents, AreRenamedWholeWhateverTheirPayloadAndVersion) {
  simulate([](Scenario& scene) {
    Client& publisher =
        scene.connect({.version = scene.random.one_in(2) ? Version::v311 : Version::v5});
    Client& first = scene.subscriber("out/#", 1);
    Client& second = scene.subscriber("copy/#", 1);
    put_view(scene, 1, "map ?in// to out/<path(1)>");
    const bool has_two = scene.random.one_in(2);
    if (has_two) put_view(scene, 2, "map in/a to copy/<path(1)>/end");
    const std::vector<std::string> topics{"in/a", "in/a", "in/a", "in/b/c", "in"};
    const int qos = static_cast<int>(scene.random.below(2));
    std::vector<std::string> expected;
    std::vector<std::string> copies;
    for (int number = 0; number < 400; ++number) {
      const std::string& topic = scene.random.pick(topics);
      const std::string payload =
          std::to_string(number) + std::string(scene.random.one_in(50) ? 20 * kKiB : 2, '\xFF');
      publisher.publish({topic, payload, qos});
      if (topic != "in") expected.push_back("out" + topic.substr(2) + " = " + payload);
      if (has_two && topic == "in/a") copies.push_back("copy/a/end = " + payload);
    }
    scene.settle();
    EXPECT_TRUE(take_letters(first) == expected);
    EXPECT_TRUE(take_letters(second) == copies);
    const views::Counts counts = view_counts(scene, 1);
    EXPECT_EQ(std::tuple(counts.sources, counts.published, counts[Skip::path_past_end]),
              std::tuple(400, expected.size(), 400 - expected.size()));
  });
}

TEST(ViewEvents, DoNotOvertakeARetainedMessage) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("end");
    put_view(scene, 1, "map in to middle");
    put_view(scene, 2, "map middle to end");
    for (const std::string& number : numbered(0, 60))
      publisher.publish({"in", number, 0, number == "0" || scene.random.one_in(3)});
    scene.settle();
    EXPECT_EQ(reader.payloads(), numbered(0, 60));
  });
}

TEST(ViewEvents, AreNotOvertakenByARetainedMessage) {
  simulate(60, unchanged, [](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("end");
    const std::vector<std::string> clauses{"", " as <value()>",
                                           " throttle to 99 updates every hour"};
    put_view(scene, 1, "map in to a" + scene.random.pick(clauses));
    put_view(scene, 2, "map a to b" + scene.random.pick(clauses));
    put_view(scene, 3, "map b to end");
    const int qos = static_cast<int>(scene.random.below(2));
    for (const std::string& number : numbered(0, 60)) {
      publisher.publish({"in", number, qos, number != "0" && scene.random.one_in(4)});
      if (scene.random.one_in(4)) scene.settle();
      for (std::size_t steps = scene.random.below(4); steps > 0; --steps) scene.step();
    }
    scene.settle();
    EXPECT_EQ(reader.payloads(), numbered(0, 60));
  });
}

TEST(ViewEvents, PropertiesOverrideTheSources) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect({.version = Version::v311});
    Client& reader = scene.subscriber("out/#", 2 | kAsPublished);
    put_view(scene, 1,
             "map event to out/<scalar()> with properties QOS:1, RETAIN:true, EXPIRY:60s");
    put_view(scene, 2, "map state to out/state with properties QOS:0, RETAIN:false");
    scene.publish_each(publisher, "event", {"1", "1", "2"}, 0);
    for (const char* payload : {"s", "s", ""}) scene.publish(publisher, state("state", payload));
    ASSERT_THAT(reader.letters, SizeIs(5));
    EXPECT_EQ(std::tuple(reader.letters[0].qos, reader.letters[0].retain), std::tuple(1, true));
    EXPECT_THAT(reader.letters[0].numbers(PropertyId::message_expiry), ElementsAre(60));
    EXPECT_EQ(std::tuple(reader.letters[4].qos, reader.letters[4].retain), std::tuple(0, false));
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("out/1", "1"), Pair("out/2", "2")));
    put_view(scene, 1, "");
    EXPECT_THAT(retained_in(scene), IsEmpty());
  });
}

TEST(ViewEvents, InsertReadsAnyShardsRetainedValue) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out/#");
    for (const std::string& id : numbered(0, 5))
      scene.publish(publisher, state("name/" + id, '"' + id + '"'));
    put_view(
        scene, 1,
        "map in to out/<expand()> insert name/<scalar(/id)> at /name default 0 as <value(/name)>");
    scene.publish(publisher, {"in", R"([{"id":3},{"id":0},{"id":9},{"id":1},{"id":3},{"id":4}])"});
    EXPECT_THAT(reader.payloads(), ElementsAre("\"3\"", "\"0\"", "0", "\"1\"", "\"3\"", "\"4\""));
  });
}

TEST(ViewPrecedence, RealThenOlderViewThenLowerSource) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out");
    scene.publish(publisher, state("out", "real"));
    put_view(scene, 1, "map ?z/ to out");
    put_view(scene, 2, "map ?a/ to out");
    for (const char* topic : {"a/1", "z/b", "z/B/c"}) scene.publish(publisher, state(topic, topic));
    EXPECT_EQ(view_counts(scene, 1)[Skip::outranked], 2);
    scene.publish(publisher, state("out", "real again"));
    for (const char* topic : {"out", "z/B/c", "z/b", "a/1"})
      scene.publish(publisher, state(topic, ""));
    EXPECT_THAT(reader.payloads(),
                ElementsAre("real", "real again", "", "z/B/c", "z/b", "a/1", ""));
  });
}

TEST(ViewPrecedence, APublishToAReferenceTopicIsRefusedForAsLongAsItIsSeen) {
  simulate([](Scenario& scene) {
    Client& source = scene.connect();
    Client& reader = scene.subscriber("out");
    Client& intruder = scene.connect({.will = Letter{"out", "will"}});
    put_view(scene, 1, "map in to out");
    const auto until_seen = [&](const char* payload) {
      source.publish(state("in", payload));
      for (reader.letters.clear(); reader.letters.empty();) ASSERT_TRUE(scene.step());
    };
    until_seen("value");
    for (const Letter& letter :
         {Letter{"out", "x", 1}, Letter{"out", "x", 1}, state("out", "x"), state("out", "")})
      intruder.publish(letter);
    scene.publish(intruder, {"out", "x", 2});
    EXPECT_THAT(intruder.reasons(PacketType::puback), AllOf(SizeIs(4), Each(0x87)));
    EXPECT_THAT(intruder.reasons(PacketType::pubrec), ElementsAre(0x87));
    scene.drop(intruder);
    EXPECT_THAT(reader.payloads(), ElementsAre("value"));
    EXPECT_EQ(scene.total(DropCause::not_authorized), 6);

    scene.reconnect(intruder);
    until_seen("");
    scene.publish(intruder, state("out", "mine"));
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("out", "mine")));
  });
}

TEST(ViewChains, EndAfterEightViews) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("c/#");
    put_view(scene, 1, "map ?c/ to c/x/<path(1)>");
    const bool retains = scene.random.one_in(2);
    scene.publish(publisher, {"c/0", "v", 1, retains});
    EXPECT_THAT(reader.letters, SizeIs(9));
    EXPECT_EQ(replica_of(reader).count("c/x/x/x/x/x/x/x/x/0"), 1);
    EXPECT_EQ(view_counts(scene, 1)[Skip::chain_too_long], 1);
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0));
    scene.publish(publisher, state("c/0", ""));
    EXPECT_THAT(retained_in(scene), IsEmpty());
  });
}

TEST(ViewChains, ATopicNeverUpholdsItself) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    put_view(scene, 1, "map a to b");
    put_view(scene, 2, "map b to a");
    put_view(scene, 3, "map in to a");
    scene.publish(publisher, state("in", "v"));
    EXPECT_THAT(retained_in(scene), SizeIs(3));
    EXPECT_EQ(view_counts(scene, 2)[Skip::cycle], 1);
    scene.publish(publisher, state("in", ""));
    EXPECT_THAT(retained_in(scene), IsEmpty());
  });
}

// Each of three topics, while it has its own value, takes the next one's from it.
TEST(ViewChains, ARingThatCannotSettleIsStopped) {
  simulate([](Scenario& scene) {
    Client& publisher = scene.connect();
    put_view(scene, 1, "map ?ring/ to ring/<scalar(/next)> as <value(/next)>");
    put_view(scene, 2, "map in to ring/<expand()>");
    scene.publish(publisher, state("in", R"([{"next":1},{"next":2},{"next":0}])"));
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0));
    EXPECT_THAT(retained_in(scene, "ring/#"), SizeIs(3));
    EXPECT_GT(view_counts(scene, 1)[Skip::chain_too_long], 0);
    scene.publish(publisher, state("in", ""));
    EXPECT_THAT(retained_in(scene), IsEmpty());
  });
}

TEST(ViewRestarts, RebuildTopicsWithoutPublishingThem) {
  simulate([](Scenario& scene) {
    Client& reader = scene.subscribe(scene.connect_persistent(), {"out/#"}, 1);
    const stream::StreamId stream = put_stream(scene, stream_on({"out/#"}));
    put_view(scene, 1, "map ?middle/ to out/<path(1)>");
    put_view(scene, 2, "map in to middle/<expand()>");
    scene.publish(scene.connect(), state("in", "[1,2]"));
    scene.stop();
    start_again(scene);
    take_letters(reader);
    scene.reconnect(reader);
    EXPECT_THAT(retained_in(scene, "out/#"), ElementsAre(Pair("out/0", "1"), Pair("out/1", "2")));
    Client& publisher = scene.connect();
    scene.publish(publisher, state("out/0", "x"));
    scene.publish(publisher, state("in", "[1,3]"));
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0x87, 0));
    EXPECT_THAT(take_letters(reader), ElementsAre("out/1 = 3"));
    EXPECT_THAT(browse(scene, stream).payloads(), UnorderedElementsAre("1", "2", "3"));

    // Nothing of them was stored, not even by a new generation's snapshot.
    scene.next_settings.views = std::make_shared<views::Directory>();
    survive_power_cut(scene);
    EXPECT_THAT(retained_in(scene), ElementsAre(Pair("in", "[1,3]")));
  });
}

TEST(ViewRestarts, APersistentSubscriberMissesNothingThatWasAcknowledged) {
  simulate(40, unchanged, [](Scenario& scene) {
    Client& reader = scene.subscribe(scene.connect_persistent(), {"out/#"}, 1);
    Client& publisher = scene.connect_persistent();
    scene.drop(reader);
    put_view(scene, 1, "map ?middle/ to out/<path(1)>");
    put_view(scene, 2, "map ?in/ to middle/<path(1)>/<expand()>");
    const int qos = static_cast<int>(scene.random.between(1, 2));
    std::vector<std::string> expected;
    for (int round = 0; round < 6; ++round) {
      const std::string number = std::to_string(round);
      // The second changes nothing, so it is through its views sooner.
      for (int copy = 0; copy < 2; ++copy)
        publisher.publish({"in/state", "[" + number + "]", qos, true});
      publisher.publish({"in/event", "[" + number + "]", qos});
      expected.insert(expected.end(), {"out/state/0 = " + number, "out/event/0 = " + number});
      for (std::size_t steps = scene.random.below(150); steps > 0; --steps) scene.step();
      survive_power_cut(scene);
      scene.reconnect(publisher);
      ASSERT_EQ(publisher.unacknowledged(), 0);
    }
    scene.reconnect(reader);
    EXPECT_THAT(take_letters(reader), ::testing::IsSupersetOf(expected));
  });
}

}  // namespace
}  // namespace switchyard::testing
