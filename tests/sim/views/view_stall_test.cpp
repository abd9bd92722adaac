// Large texts and costly patterns, which the shard leaves to another thread.
#include "tests/sim/view_scene.h"

namespace switchyard::testing {
namespace {

void one_shard(ShardSettings& settings) { settings.shards = 1; }

// Steps until the shard has left a job to the other thread.
bool goes_aside(Scenario& scene) {
  while (!scene.fabric().payload_checks.has_mail()) {
    if (!scene.step()) return false;
  }
  return true;
}

TEST(ViewStalls, OnlyCostlyWorkLeavesTheShard) {
  const std::string padding(200 * kKiB, ' ');
  const std::string doubling = repeated(R"({"op":"copy","from":"","path":"/-"})", 17, ",");
  const struct {
    std::string spec;
    Letter letter;
    bool is_costly;
  } cases[] = {
      {"map in to out as <value(/0)>", {"in", "[7]"}, false},
      {"map in to out with properties QOS:1", {"in", "7" + padding}, false},
      {"map *[a-z]*a[a-z]{20} to out", {std::string(30, 'a'), "7"}, false},
      {"map in to out as <value(/0)>", {"in", "[7]" + padding}, true},
      {"map in to out insert large at /0 as <value(/0)>", {"in", "[0]"}, true},
      {"map in to out patch '[" + doubling + "]' as <value(/0)>", {"in", "[7]"}, true},
      {"map *[a-z]*a[a-z]{20} to out", {std::string(60'000, 'a'), "7"}, true},
      {"map *[a-z]*a[a-z]{20}$/ to out", {std::string(200, 'a') + repeated("/a", 100), "7"}, true}};
  for (const auto& each : cases) {
    SCOPED_TRACE(each.spec.substr(0, 50));
    simulate(1, one_shard, [&](Scenario& scene) {
      Client& publisher = scene.connect();
      Client& reader = scene.subscriber("out");
      scene.publish(publisher, state("large", "7" + padding));
      put_view(scene, 1, each.spec);
      publisher.publish(each.letter);
      EXPECT_EQ(goes_aside(scene), each.is_costly);
      EXPECT_EQ(reader.letters.empty(), each.is_costly);
      scene.settle();
      EXPECT_THAT(reader.payloads(), ElementsAre(::testing::StartsWith("7")));
    });
  }
}

TEST(ViewStalls, ALargeDocumentGivesWhatASmallOneDoesInItsOrder) {
  simulate(4, unchanged, [](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out/#");
    scene.publish(publisher, state("name/1", R"("one")"));
    put_view(scene, 1, "map in to out/<expand(,/id)> insert name/<scalar(/id)> at /name");
    const std::string document = R"([{"id":1},{"id":"#"},{"id":2}])";
    scene.publish_each(publisher, "in",
                       {document, document + std::string(200 * kKiB, ' '), document}, 1);
    const std::string first = R"(out/1 = {"id":1,"name":"one"})";
    const std::string second = R"(out/2 = {"id":2})";
    EXPECT_THAT(take_letters(reader), ElementsAre(first, second, first, second, first, second));
    EXPECT_EQ(view_counts(scene, 1)[Skip::invalid_topic], 3);
  });
}

TEST(ViewStalls, AViewCanGoWhileTheOtherThreadWorksForIt) {
  simulate(24, one_shard, [](Scenario& scene) {
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("second");
    put_view(scene, 1, "map *[a-z]*a[a-z]{20} to first/<expand()>");
    put_view(scene, 2, "map *a.* to second as <value(/0)>");
    publisher.publish({std::string(scene.random.one_in(2) ? 30 : 20'000, 'a'),
                       "[1,2]" + std::string(200 * kKiB, ' '), 1, scene.random.one_in(2)});
    ASSERT_TRUE(goes_aside(scene));
    put_view(scene, 1, "");
    scene.settle();
    EXPECT_THAT(publisher.reasons(PacketType::puback), ElementsAre(0));
    EXPECT_THAT(reader.payloads(), ElementsAre("1"));
    EXPECT_THAT(retained_in(scene, "first/#"), IsEmpty());
  });
}

TEST(ViewStalls, ALargeResultWaitsForItsCheckAndKeepsItsPlace) {
  simulate(4, one_shard, [](Scenario& scene) {
    const auto events = std::make_shared<catalog::Directory>();
    (*events)[1] = std::make_shared<catalog::Event>(
        catalog::Event{"event", *catalog::Template::compile("out/{id}", {}, 1),
                       *catalog::Schema::compile(R"({"items": {"type": "integer"}})", 1),
                       catalog::Enforce::reject});
    scene.install(std::shared_ptr<const catalog::Directory>(events));
    put_view(scene, 1, "map in to out/1");
    Client& publisher = scene.connect();
    Client& reader = scene.subscriber("out/1");
    const std::string items = "[" + repeated("1", 300'000, ",");
    const bool retains = scene.random.one_in(2);
    for (const std::string& payload : {items + "]", items + ",true]", std::string("[2]")})
      publisher.publish({"in", payload, 1, retains});
    EXPECT_TRUE(goes_aside(scene));
    scene.settle();
    std::erase_if(reader.letters, [](const Letter& each) { return each.payload.empty(); });
    EXPECT_THAT(reader.payloads(), ElementsAre(SizeIs(items.size() + 1), "[2]"));
    EXPECT_EQ(view_counts(scene, 1)[Skip::rejected], 1);
  });
}

TEST(ViewStalls, WhatADeletedViewKeptBackIsDroppedOverSeveralTurns) {
  for (const std::string clause : {"delay by 1 hour", "throttle to 1 update every hour"}) {
    simulate(1, one_shard, [&](Scenario& scene) {
      Client& publisher = scene.connect();
      put_view(scene, 1, "map ?in/ to out/<path(1)> " + clause);
      for (const std::string& name : numbered(0, 5000)) {
        for (const char* payload : {"1", "2"}) publisher.publish({"in/" + name, payload});
      }
      scene.settle();
      const std::uint64_t waiting = view_counts(scene, 1).waiting;
      std::set<std::uint64_t> totals;
      scene.fabric().post(0, [&](Shard& shard) {
        totals.insert(shard.runtime.stats[DropCause::view_removed].get());
        return totals.contains(waiting) ? Progress::done : Progress::waiting;
      });
      put_view(scene, 1, "");
      EXPECT_THAT(totals, AllOf(Contains(waiting), SizeIs(::testing::Gt(3))));
    });
  }
}

}  // namespace
}  // namespace switchyard::testing
