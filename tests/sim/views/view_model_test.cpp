// Random views and sources, changed while earlier changes are still under way, against what
// evaluating from scratch gives.
#include <fmt/core.h>

#include "tests/sim/view_scene.h"

namespace switchyard::testing {
namespace {

// Topics are LAYER/NAME. Unless cycles are wanted, a view leads to a higher layer, so that there is
// one right outcome.
class ViewModel {
 public:
  ViewModel(Scenario& scene, bool has_cycles)
      : scene_(scene), random_(scene.random), has_cycles_(has_cycles) {
    for (Client*& publisher : publishers_) publisher = &scene.connect_persistent();
    scene.publish(*publishers_[0], state("fixed/a", R"({"k":"b"})"));
    watcher_ = &scene.subscribe(scene.connect_persistent(), {"#"}, 1 | kAsPublished);
  }

  void play(int moves) {
    for (; moves > 0 && !::testing::Test::HasFailure(); --moves) {
      const std::size_t choice = random_.below(100);
      if (choice < 70) {
        change_source();
      } else if (choice < 88) {
        change_view();
      } else if (choice < 94) {
        scene_.advance(400ms);
      } else if (choice < 96) {
        restart();
      } else {
        check();
      }
      for (std::size_t steps = random_.below(20); steps > 0; --steps) scene_.step();
    }
    check();
  }

  // Then nothing may be left, not even in the trie.
  void remove_sources() {
    for (int round = 0; round < kLayers + 1; ++round) {
      for (const auto& [topic, payload] : real_values())
        scene_.publish(*publishers_[0], state(topic, ""));
    }
    scene_.advance(kLongestWait);
    EXPECT_THAT(retained_in(scene_), IsEmpty());
    for (std::size_t shard = 0; shard < scene_.fabric().shards(); ++shard) {
      for (const auto& [id, live] : scene_.shard(shard).view_engine.views.all())
        EXPECT_EQ(live.sources.size() + live.counts.topics + live.counts.waiting, 0);
      EXPECT_TRUE(scene_.shard(shard).runtime.aggregators.is_idle());
    }
    Client& client = scene_.connect();
    for (const std::string& topic : contested_) scene_.publish(client, state(topic, ""));
    EXPECT_THAT(client.reasons(PacketType::puback), Each(0));
  }

 private:
  static constexpr int kLayers = 4;
  static constexpr Duration kLongestWait = 150s;
  static constexpr std::array kNames{"a", "b", "c", "0", "1"};

  std::string value(int depth) {
    if (depth == 0 || random_.one_in(5)) return fmt::format("\"{}\"", random_.pick(kNames));
    if (random_.one_in(3)) return fmt::format("[{},{}]", value(depth - 1), value(depth - 1));
    std::string object = "{\"k\":" + value(0);
    for (const char* name : {"a", "b", "c"}) {
      if (random_.one_in(2)) object += fmt::format(",\"{}\":{}", name, value(depth - 1));
    }
    return object + "}";
  }

  // Each topic has one publisher and one QoS, so its last value is known.
  void change_source() {
    const std::size_t layer = random_.one_in(5) ? random_.below(kLayers) : 0;
    const std::size_t name = random_.below(kNames.size());
    const std::string topic = fmt::format("{}/{}", layer, kNames[name]);
    const std::string payload = random_.one_in(4) ? "" : random_.one_in(12) ? "{bad" : value(2);
    if (layer != 0 || has_cycles_) contested_.insert(topic);
    sent_[topic] = payload;
    const std::size_t publisher = name % publishers_.size();
    publishers_[publisher]->publish({topic, payload, publisher == 0 ? 2 : 1, true});
  }

  std::string spec() {
    const std::size_t from = random_.below(kLayers - 1);
    const std::size_t to =
        has_cycles_ ? random_.below(kLayers) : random_.between(from + 1, kLayers - 1);
    static constexpr std::array kSelectors{"?{0}/",        "{0}/a",          "?{0}/[a-c]",
                                           "*{0}/(b|0).*", "filter '{0}/*'", "#>{0}/a////?{0}//"};
    static constexpr std::array kTemplates{"<path(1)>",
                                           "a",
                                           "<scalar(/k)>",
                                           "<expand()>",
                                           "<expand(,/k)>",
                                           "<path(1)>/<expand()>",
                                           "<expand()>/<expand()>",
                                           "<scalar(/k)> as <value(/a)>",
                                           R"(<path(1)> patch '[{"op":"remove","path":"/a"}]')",
                                           "<expand()> insert fixed/<scalar(/k)> at /b default 0"};
    static constexpr std::array kClauses{
        "", "", "", "", " delay by 1 second", " throttle to 1 update every second"};
    const std::string clause = random_.pick(kClauses);
    return fmt::format("map {} to {}/{}{}",
                       fmt::format(fmt::runtime(random_.pick(kSelectors)), from), to,
                       random_.pick(kTemplates), clause);
  }

  void change_view() {
    std::vector<views::ViewId> ids;
    for (const auto& entry : *scene_.next_settings.views) ids.push_back(entry.first);
    if (ids.size() < 6 && (ids.empty() || !random_.one_in(3)))
      return put_view(scene_, ++last_id_, spec());
    put_view(scene_, random_.pick(ids), random_.one_in(2) ? "" : spec());
  }

  // What was under way and not acknowledged may never be published, so the watcher can fall behind.
  void restart() {
    const bool is_quiet = random_.one_in(2);
    if (is_quiet) scene_.advance(kLongestWait);
    is_watcher_whole_ &= is_quiet;
    survive_power_cut(scene_);
    scene_.reconnect(*watcher_);
    for (Client* publisher : publishers_) publisher->connect();
  }

  // Whether a contested topic takes a client's value is a race, so there the broker is asked.
  RetainedValues real_values() {
    RetainedValues values{{"fixed/a", R"({"k":"b"})"}};
    if (!holding("fixed/a").has_real("fixed/a")) values.clear();
    for (const auto& [topic, payload] : sent_) {
      const Retained& owner = holding(topic);
      if (owner.has_real(topic))
        values[topic] = contested_.contains(topic) ? std::string(owner.payload_of(topic)) : payload;
    }
    return values;
  }
  const Retained& holding(Bytes topic) {
    return scene_.shard(scene_.fabric().owner_of(topic)).retaining.retained;
  }

  // Layer by layer. Views and sources come in the order of their rank, and the first stays.
  RetainedValues from_scratch() {
    RetainedValues values = real_values();
    for (const auto& [topic, payload] : sent_) {
      if (!contested_.contains(topic) && !payload.empty()) values[topic] = payload;
    }
    views::Mapper mapper;
    for (char layer = '1'; layer < '0' + kLayers; ++layer) {
      const RetainedValues sources = values;
      for (const auto& [id, view] : *scene_.next_settings.views) {
        for (const auto& [topic, payload] : sources) {
          if (!view->selects(topic)) continue;
          mapper.load(topic, payload);
          for (const std::string& step : steps_of(mapper, *view, sources)) {
            const std::size_t sign = step.find(" = ");
            if (sign != std::string::npos && step[0] == layer)
              values.try_emplace(step.substr(0, sign), step.substr(sign + 3));
          }
        }
      }
    }
    return values;
  }

  void check() {
    scene_.advance(kLongestWait);
    for (const Client* publisher : publishers_) EXPECT_EQ(publisher->unacknowledged(), 0);
    if (has_cycles_) return;
    RetainedValues expected = from_scratch();
    EXPECT_EQ(retained_in(scene_), expected);
    std::size_t references = expected.size() - real_values().size();
    for (const auto& entry : *scene_.next_settings.views)
      references -= view_counts(scene_, entry.first).topics;
    EXPECT_EQ(references, 0);
    if (!is_watcher_whole_) return;
    RetainedValues watched = replica_of(*watcher_);
    for (const std::string& topic : contested_) {
      watched.erase(topic);
      expected.erase(topic);
    }
    EXPECT_EQ(watched, expected);
  }

  Scenario& scene_;
  Random& random_;
  const bool has_cycles_;
  std::array<Client*, 3> publishers_{};
  Client* watcher_;
  bool is_watcher_whole_ = true;
  views::ViewId last_id_ = 0;
  RetainedValues sent_;
  std::set<std::string> contested_;  // Both clients and views may want them.
};

TEST(ViewModel, EndsWithWhatEvaluatingFromScratchGives) {
  simulate(40, unchanged, [](Scenario& scene) {
    ViewModel model(scene, false);
    model.play(150);
    model.remove_sources();
  });
}

TEST(ViewModel, CyclesComeToRestAndLeaveNothingBehind) {
  simulate(20, unchanged, [](Scenario& scene) {
    ViewModel model(scene, true);
    model.play(150);
    model.remove_sources();
  });
}

}  // namespace
}  // namespace switchyard::testing
