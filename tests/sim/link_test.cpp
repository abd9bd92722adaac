// What was acknowledged crosses every link that it matched, and retained values end up equal,
// through cuts, power cuts and full spools.
#include "tests/sim/link_scene.h"

namespace switchyard::testing {
namespace {

constexpr int kLinkRefusal = static_cast<int>(Reason::quota_exceeded);
constexpr const char* kBothWays = R"("export": {"allow": ["#"]}, "import": {"allow": ["#"]})";

std::string small_spool(const std::string& more = {}) {
  return std::string(kBothWays) + R"(, "spool_size": "2KiB")" + more;
}

// Two to four sites in a tree or with a ring, of which the last may be behind a bridge.
class LinkChaos {
 public:
  explicit LinkChaos(Random& random)
      : random_(random), scene_(random, random.between(2, 4),
                                [](ShardSettings& settings) {
                                  settings.limits.max_total_backlog_bytes = 256 * kKiB;
                                }),
        has_bridge_(random.one_in(3)) {
    for (std::size_t index = 0; index < size(); ++index) {
      LinkedSite& site = scene_.sites[index];
      std::vector<std::string> filters = {"t/all", "t/" + std::to_string(index)};
      if (random.one_in(2)) filters.emplace_back("r/#");
      readers_.push_back(&scene_.subscriber(site, filters));
      writers_.push_back({&site.add_client(), index, true});
      for (int more = 0; more < 2; ++more) writers_.push_back({&site.add_client(), index});
    }
  }

  std::size_t play() {
    play_for(20, false);
    make_links();
    play_for(40, false);
    mend();
    is_all_wanted_ = true;
    play_for(250, true);
    mend();
    check_messages();
    check_values();
    return refused_;
  }

 private:
  struct Sent {
    Letter letter;
    std::size_t origin;
    std::set<std::size_t> owed;  // The sites that must get it, if they subscribe.
  };
  struct Writer {
    Client* client;
    std::size_t site;
    bool owns_topics = false;  // It alone retains them, so its last values must win.
    std::optional<Sent> pending;
  };
  struct Made {
    std::size_t near;
    std::size_t far;
    const links::Link* link;
  };

  std::size_t size() const { return scene_.sites.size(); }

  void make_links() {
    const std::size_t meshed = size() - (has_bridge_ ? 1 : 0);
    const auto link = [&](std::size_t near, std::size_t far, const char* more = "") {
      links_.push_back({near, far, &scene_.sites[near].link_to(far, small_spool(more))});
    };
    const auto join = [&](std::size_t one, std::size_t other) {
      random_.one_in(2) ? link(one, other) : link(other, one);
    };
    for (std::size_t index = 1; index < meshed; ++index) join(index, random_.below(index));
    if (meshed > 1 && random_.one_in(2)) join(meshed - 1, random_.below(meshed - 1));
    if (has_bridge_) link(random_.below(meshed), meshed, R"(, "mode": "bridge")");
  }

  Letter invent(const Writer& writer) {
    Letter letter{"", std::to_string(++serial_), static_cast<int>(random_.between(1, 2))};
    letter.payload.resize(random_.between(8, 400), ' ');
    if (!random_.one_in(3)) {
      letter.topic = random_.one_in(2) ? "t/all" : "t/" + std::to_string(random_.below(size()));
      return letter;
    }
    letter.retain = true;
    if (random_.one_in(4)) letter.payload.clear();
    letter.topic = "r/shared/" + std::to_string(random_.below(3));
    if (!writer.owns_topics) return letter;
    letter.topic = "r/own" + std::to_string(writer.site) + "/" + std::to_string(random_.below(3));
    own_values_[letter.topic] = letter.payload.substr(0, letter.payload.find(' '));
    return letter;
  }

  void poll(Writer& writer, bool may_write) {
    if (writer.pending && writer.client->unacknowledged() == 0) {
      if (LinkScene::last_reason(*writer.client) == kLinkRefusal) {
        ++refused_;
      } else if (!writer.pending->letter.retain) {
        acknowledged_.push_back(*writer.pending);
      }
      writer.pending.reset();
    }
    if (writer.pending || !may_write || !writer.client->is_connected()) return;
    Sent sent{invent(writer), writer.site, {writer.site}};
    for (std::size_t site = 0; is_all_wanted_ && site < size(); ++site) sent.owed.insert(site);
    for (const Made& made : links_) {
      if (made.near == writer.site) sent.owed.insert(made.far);
    }
    // A bridge learns of a removal only from its message, and MQTT orders those only at one QoS.
    if (sent.letter.retain && has_bridge_ && writer.site == size() - 1) {
      sent.letter.qos = 1 + sent.letter.topic.back() % 2;
    } else if (sent.letter.retain && !writer.owns_topics && random_.one_in(2)) {
      sent.letter.qos = 0;
    }
    writer.client->publish(sent.letter);
    if (sent.letter.qos != 0) writer.pending = std::move(sent);
  }

  void cause_trouble() {
    LinkedSite& site = random_.pick(scene_.sites);
    if (random_.one_in(15)) site.links_stall = !site.links_stall && random_.one_in(2);
    if (random_.one_in(site.broker.is_running() ? 50 : 4))
      site.broker.is_running() ? site.crash() : site.start();
    if (!random_.one_in(20)) return;
    const Made& made = random_.pick(links_);
    LinkedSite& near = scene_.sites[made.near];
    if (near.cut_links.erase(made.link) != 0) return;
    near.cut_wires(made.link);
    if (random_.one_in(2)) near.cut_links.insert(made.link);
  }

  void play_for(int turns, bool has_trouble) {
    for (; turns > 0; --turns) {
      if (has_trouble) cause_trouble();
      for (Writer& writer : writers_) poll(writer, random_.one_in(2 * size()));
      scene_.turn(40ms);
    }
  }

  void mend() {
    for (LinkedSite& site : scene_.sites) {
      site.cut_links.clear();
      site.links_stall = false;
      if (!site.broker.is_running()) site.start();
    }
    scene_.calm_down(has_bridge_ ? 5s : 3s);
    for (Writer& writer : writers_) {
      poll(writer, false);
      EXPECT_FALSE(writer.pending);
    }
  }

  void check_messages() {
    EXPECT_FALSE(acknowledged_.empty());
    for (std::size_t site = 0; site < size(); ++site) {
      std::map<std::string, int> copies;
      for (const Letter& letter : readers_[site]->letters) ++copies[letter.payload];
      for (const auto& [letter, origin, owed] : acknowledged_) {
        const bool is_read = letter.topic == "t/all" || letter.topic == "t/" + std::to_string(site);
        SCOPED_TRACE(letter.payload.substr(0, 8) + "at site " + std::to_string(site));
        if (is_read && owed.contains(site)) {
          EXPECT_GE(copies[letter.payload], 1);
        }
        // Its own site may have delivered an attempt that a link refused.
        if (letter.qos == 2 && site != origin) {
          EXPECT_LE(copies[letter.payload], 1);
        }
      }
    }
  }

  void check_values() {
    LinkScene::Values first = LinkScene::retained_at(scene_.sites[0]);
    for (std::size_t site = 1; site < size(); ++site)
      EXPECT_EQ(LinkScene::retained_at(scene_.sites[site]), first) << "at site " << site;
    for (const auto& [topic, payload] : own_values_) EXPECT_EQ(first[topic], payload) << topic;
  }

  Random& random_;
  LinkScene scene_;
  const bool has_bridge_;
  std::vector<Client*> readers_;
  std::vector<Writer> writers_;
  std::vector<Made> links_;
  bool is_all_wanted_ = false;
  int serial_ = 0;
  std::size_t refused_ = 0;
  std::vector<Sent> acknowledged_;
  LinkScene::Values own_values_;
};

TEST(Links, KeepWhatWasAcknowledgedAndAgreeOnRetainedValues) {
  std::size_t refused = 0;
  for_each_seed(12, [&](Random& random) { refused += LinkChaos(random).play(); });
  EXPECT_GT(refused, 0) << "no spool was ever full";
}

// Publishes until one is refused, and gives those before it.
std::vector<std::string> fill_until_refused(LinkScene& scene, Client& writer,
                                            const std::string& topic) {
  std::vector<std::string> taken;
  for (const std::string& payload : numbered(0, 200, 500)) {
    if (scene.publish(writer, {topic, payload, 1}) == kLinkRefusal) return taken;
    taken.push_back(payload);
  }
  ADD_FAILURE() << "nothing was refused";
  return taken;
}

TEST(Links, AFullSpoolTwoSitesAwayRefusesOnlyWhatWouldEnterIt) {
  for_each_seed(3, [](Random& random) {
    LinkScene scene(random, 3, unchanged);
    LinkedSite& hub = scene.sites[1];
    const Client& near = scene.subscriber(hub, {"near"});
    const Client& far = scene.subscriber(scene.sites[2], {"far"});
    scene.sites[0].link_to(1, kBothWays);
    const links::Link& last = hub.link_to(2, small_spool());
    for (LinkedSite& site : scene.sites) site.cut_links.clear();
    scene.calm_down();
    hub.cut_links.insert(&last);
    hub.cut_wires(&last);

    Client& writer = scene.sites[0].add_client();
    const std::vector<std::string> taken = fill_until_refused(scene, writer, "far");
    EXPECT_THAT(writer.answers.back().properties, HasSubstr("spool"));
    EXPECT_EQ(scene.publish(writer, {"near", "flows", 1}), 0);
    scene.calm_down();
    EXPECT_THAT(near.payloads(), ElementsAre("flows"));
    hub.cut_links.clear();
    scene.calm_down();
    EXPECT_EQ(far.payloads(), taken);
    EXPECT_EQ(scene.publish(writer, {"far", "again", 1}), 0);
  });
}

// Its publishers cannot be refused from here.
TEST(Links, ABridgeWaitsWhileItsImportsOverdrawAnotherSpool) {
  for_each_seed(2, [](Random& random) {
    LinkScene scene(random, 3, unchanged);
    LinkedSite& hub = scene.sites[0];
    hub.options.overflow_bytes = 2 * kKiB;
    hub.crash();
    hub.start();
    const Client& far = scene.subscriber(scene.sites[2], {"t"});
    hub.link_to(1, R"("mode": "bridge", "import": {"allow": ["t"]})");
    hub.cut_links.clear();
    hub.link_to(2, small_spool());
    scene.calm_down();

    Client& writer = scene.sites[1].add_client();
    const std::vector<std::string> sent = numbered(0, 40, 500);
    for (const std::string& payload : sent) EXPECT_EQ(scene.publish(writer, {"t", payload, 1}), 0);
    scene.calm_down();
    for (const links::LinkReport& report : hub.reports()) EXPECT_LT(report.spooled, 20);
    hub.cut_links.clear();
    scene.calm_down();
    EXPECT_EQ(far.payloads(), sent);
  });
}

TEST(Links, AFullBacklogRefusesAndOutlastsTheLongestSessionExpiry) {
  for_each_seed(3, [](Random& random) {
    LinkScene scene(random, 2, [](ShardSettings& settings) {
      settings.limits.max_backlog_bytes = settings.limits.max_queue_bytes = 8 * kKiB;
      settings.limits.max_session_expiry_seconds = 60;
    });
    LinkedSite& home = scene.sites[0];
    home.link_to(1, kBothWays);
    home.links_stall = true;
    Client& writer = home.add_client();
    const std::vector<std::string> taken = fill_until_refused(scene, writer, "t");
    for (const std::string& payload : numbered(0, 200, 500)) writer.publish({"t", payload});
    EXPECT_EQ(scene.publish(writer, {"t", taken[0], 1}), kLinkRefusal);
    EXPECT_THAT(writer.reasons(PacketType::disconnect), IsEmpty());

    home.crash();
    home.start();
    home.broker.advance(2min);
    home.links_stall = false;
    scene.calm_down();
    EXPECT_EQ(home.reports().back().spooled, taken.size());
  });
}

TEST(Links, TheLaterValueWinsAndARemovalOutlastsAWeekApart) {
  for_each_seed(3, [](Random& random) {
    LinkScene scene(random, 2, unchanged);
    Client* const writers[] = {&scene.sites[0].add_client(), &scene.sites[1].add_client()};
    const auto retain = [&](std::size_t site, const char* topic, const char* payload) {
      scene.publish(*writers[site], {topic, payload, 1, true});
      scene.calm_down(200ms);
    };
    const auto expect_everywhere = [&](const LinkScene::Values& values) {
      scene.sites[0].cut_links.clear();
      scene.calm_down(3s);
      for (LinkedSite& site : scene.sites) EXPECT_EQ(LinkScene::retained_at(site), values);
    };
    retain(1, "a", "old");
    retain(0, "a", "new");
    const links::Link& link = scene.sites[0].link_to(1, kBothWays);
    retain(0, "b", "spooled");
    retain(1, "b", "later");
    expect_everywhere({{"a", "new"}, {"b", "later"}});

    scene.subscriber(scene.sites[0], {"t"});
    scene.calm_down();
    scene.sites[0].cut_links.insert(&link);
    scene.sites[0].cut_wires(&link);
    retain(1, "a", "changed");
    retain(0, "a", "");
    scene.publish(*writers[1], {"t", "waits", 1});
    scene.calm_down();
    scene.clock.instant += std::chrono::days(8);
    scene.calm_down(3s);
    EXPECT_EQ(scene.sites[1].reports().back().spooled, 1);
    expect_everywhere({{"b", "later"}});
  });
}

TEST(Links, AValueThatExpiresOnTheWayStillReplacesTheOneBefore) {
  for_each_seed(4, [](Random& random) {
    LinkScene scene(random, 2, unchanged);
    LinkedSite& home = scene.sites[0];
    scene.subscriber(scene.sites[1], {"t"});
    const links::Link& link =
        home.link_to(1, small_spool(random.one_in(2) ? R"(, "mode": "bridge")" : ""));
    Client& writer = home.add_client();
    scene.publish(writer, {"t", "old", 1, true});
    home.cut_links.clear();
    scene.calm_down(3s);
    EXPECT_THAT(LinkScene::retained_at(scene.sites[1]), SizeIs(1));
    home.cut_links.insert(&link);
    home.cut_wires(&link);
    scene.publish(writer, {"t", "brief", 1, true, u32_property(PropertyId::message_expiry, 2)});
    scene.calm_down(5s);
    home.cut_links.clear();
    scene.calm_down(3s);
    for (LinkedSite& site : scene.sites) EXPECT_THAT(LinkScene::retained_at(site), IsEmpty());
  });
}

}  // namespace
}  // namespace switchyard::testing
