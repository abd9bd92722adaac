// Random users act while their rules change, beside a naive model of what each may do.
#include <set>

#include "tests/sim/guarded_scene.h"

namespace switchyard::testing {
namespace {

constexpr Bytes kGroupPrefix = "$share/g/$smart/";

// How many messages took each path, over all seeds.
using Paths = std::map<std::string, std::size_t>;

class GuardedFleet {
 public:
  GuardedFleet(Scenario& scene, Paths& paths)
      : scene_(scene), random_(scene.random), guard_(scene), paths_(paths) {
    for (std::size_t profile = 0; profile < sources_.size(); ++profile) change_profile(profile);
    std::set<std::string> ids{""};
    std::set<std::optional<std::string>> names{""};
    while (actors_.size() < 5) {
      Actor actor{{random_.pick(kHostileNames), random_.pick(kHostileNames)}};
      if (actors_.empty()) actor.person.username.reset();
      if (ids.contains(actor.person.client_id) || !names.insert(actor.person.username).second)
        continue;
      ids.insert(actor.person.client_id);
      if (actor.person.username) change_user(actor);
      Client::Options options = lasting(actor.person.client_id);
      if (random_.one_in(2)) options.properties += u16_property(PropertyId::topic_alias_maximum, 4);
      actor.client = &guard_.log_in(actor.person.username, options);
      actors_.push_back(std::move(actor));
    }
  }

  void step() {
    Actor& actor = random_.pick(actors_);
    const std::size_t choice = random_.below(20);
    const char* path = "other";
    if (!actor.client->is_connected()) {
      if (choice < 10) return;
      path = "backlog";
      come_back(actor);
    } else if (choice < 10) {
      path = "live";
      publish(actor);
    } else if (choice < 15) {
      path = "retained";
      subscribe(actor);
    } else if (choice < 17) {
      path = "will";
      leave(actor);
    } else if (choice < 18) {
      actor.client->acknowledges = false;
    } else if (choice < 19 || !actor.person.username) {
      change_profile(random_.below(sources_.size()));
    } else {
      change_user(actor);
    }
    check_letters(path);
  }

 private:
  struct Actor {
    Person person;
    std::size_t profile = 0;
    Client* client = nullptr;
    std::set<std::string> filters;
    std::set<std::string> groups;
  };

  bool may_read(const Actor& actor, const std::string& topic) const {
    return naive_permits(sources_[actor.profile].subscribe, topic, actor.person);
  }
  bool may_publish(const Actor& actor, const std::string& topic) const {
    return naive_permits(sources_[actor.profile].publish, topic, actor.person);
  }
  static std::string name_of(std::size_t profile) {
    return profile == 0 ? "anonymous" : std::to_string(profile);
  }

  void change_profile(std::size_t profile) {
    sources_[profile] = {.publish = random_rules(random_), .subscribe = random_rules(random_)};
    guard_.set_profile(name_of(profile), sources_[profile]);
  }

  void change_user(Actor& actor) {
    actor.profile = random_.below(sources_.size());
    actor.person.site = random_.pick(kHostileNames);
    guard_.set_user(
        {*actor.person.username, "secret", name_of(actor.profile), {{"site", *actor.person.site}}});
  }

  // Its payload is its own, and is recorded if the model lets it in.
  Letter new_letter() {
    return {near_topic(random_), std::to_string(++letters_), static_cast<int>(random_.below(3)),
            random_.one_in(4)};
  }

  void publish(Actor& actor) {
    Letter letter = new_letter();
    const std::string topic = letter.topic;
    if (random_.one_in(3)) letter.properties = u16_property(PropertyId::topic_alias, 1);
    const bool is_permitted = may_publish(actor, topic);
    if (is_permitted) admitted_.insert(letter.payload);
    scene_.publish(*actor.client, letter);

    const auto matches = [&](const std::string& filter) {
      return naive_match(filter, matcher::Dialect::smart, topic);
    };
    std::size_t expected = 0;
    std::size_t received = 0;
    std::set<std::string> served_groups;
    for (const Actor& each : actors_) {
      const std::vector<std::string> payloads = each.client->payloads();
      const auto copies = std::count(payloads.begin(), payloads.end(), letter.payload);
      received += copies;
      if (!is_permitted || !each.client->is_connected() || !may_read(each, topic)) continue;
      const bool is_subscribed = std::any_of(each.filters.begin(), each.filters.end(), matches);
      expected += is_subscribed ? 1 : 0;
      EXPECT_GE(copies, is_subscribed ? 1 : 0) << topic;
      std::copy_if(each.groups.begin(), each.groups.end(),
                   std::inserter(served_groups, served_groups.end()), matches);
    }
    EXPECT_EQ(received, expected + served_groups.size()) << topic;
    paths_["shared"] += served_groups.size();
  }

  void subscribe(Actor& actor) {
    const bool is_shared = random_.one_in(3);
    const std::string filter = is_shared && !random_.one_in(4) ? "#" : near_filter(random_);
    scene_.subscribe(*actor.client, {std::string(is_shared ? kGroupPrefix : "$smart/") + filter},
                     static_cast<std::uint8_t>(random_.below(3)));
    if (actor.client->reasons(PacketType::suback).back() < 0x80)
      (is_shared ? actor.groups : actor.filters).insert(filter);
  }

  void leave(Actor& actor) {
    const std::optional<Letter>& will = actor.client->options.will;
    if (will && may_publish(actor, will->topic)) admitted_.insert(will->payload);
    scene_.drop(*actor.client);
  }

  void come_back(Actor& actor) {
    const Letter will = new_letter();
    actor.client->options.will = will;
    actor.client->acknowledges = true;
    guard_.reconnect(*actor.client);
    EXPECT_EQ(actor.client->connack,
              may_publish(actor, will.topic) ? Reason::success : Reason::not_authorized);
  }

  void check_letters(const char* path) {
    for (const Actor& actor : actors_) {
      for (const Letter& letter : std::exchange(actor.client->letters, {})) {
        EXPECT_TRUE(may_read(actor, letter.topic)) << letter.topic << " by way of " << path;
        EXPECT_TRUE(admitted_.contains(letter.payload)) << letter.topic << " by way of " << path;
        ++paths_[path];
        paths_["alias"] += letter.topic_was_aliased ? 1 : 0;
      }
    }
  }

  Scenario& scene_;
  Random& random_;
  Guard guard_;
  Paths& paths_;
  std::array<access::ProfileSource, 3> sources_;
  std::vector<Actor> actors_;
  std::set<std::string> admitted_;
  std::size_t letters_ = 0;
};

TEST(AccessChaos, NoPathGivesAClientATopicThatItMayNotRead) {
  Paths paths;
  simulate(60, unchanged, [&](Scenario& scene) {
    GuardedFleet fleet(scene, paths);
    for (int step = 0; step < 300 && !::testing::Test::HasFailure(); ++step) fleet.step();
  });
  for (const char* path : {"live", "retained", "shared", "will", "alias", "backlog"})
    EXPECT_GT(paths[path], 0) << path;
}

}  // namespace
}  // namespace switchyard::testing
