// The routing between sites, on random topologies and against a search of the graph.
#include <gtest/gtest.h>

#include <algorithm>

#include <deque>

#include "control/links/endpoints/echo_filter.h"
#include "control/links/routing/duplicate_filter.h"
#include "control/links/routing/routing.h"
#include "dataplane/api/link_gateway.h"
#include "matcher/relations.h"
#include "tests/support/naive_filter.h"
#include "tests/support/seeds.h"

namespace switchyard::links {
namespace {

using testing::Random;
using Texts = std::vector<std::string>;

std::string key_for(const std::string& filter) {
  return std::string(testing::compiled(filter).key().bytes);
}

bool any_matches(const Texts& filters, const std::string& topic) {
  return std::ranges::any_of(filters, [&](const std::string& filter) {
    return testing::naive_match(filter, matcher::Dialect::smart, topic);
  });
}

Texts some_filters(Random& random, std::size_t least, std::size_t most) {
  static const char* const kFilters[] = {"#",    "a/#", "a/>",  "b/#", "+/a", "a/a",
                                         "a/b*", "b/+", "+/ba", "a",   "b/b", "+/+"};
  Texts filters(random.between(least, most));
  for (std::string& filter : filters) filter = random.pick(kFilters);
  return filters;
}

// Sites and links. As in the broker, one end of a link holds the filters of both its directions.
class RandomMesh {
 public:
  explicit RandomMesh(Random& random) : random_(random), subscribed_(random.between(2, 7)) {
    for (std::size_t site = 0; site < size(); ++site) sites_.emplace_back(site + 1);
    for (std::size_t left = random.between(size() - 1, 2 * size()); left > 0; --left) {
      const std::size_t near = random.below(size());
      const std::size_t far = (near + random.between(1, size() - 1)) % size();
      const EndpointId id = ways_.size() + 1;
      ways_.push_back({id, near, far});
      ways_.push_back({id, far, near});
      sites_[near].set_far_site(id, far + 1);
      sites_[far].set_far_site(id, near + 1);
      change_filters(id - 1);
    }
  }

  std::size_t size() const { return subscribed_.size(); }

  void change_something() {
    if (random_.one_in(4)) return change_filters(random_.below(ways_.size() / 2) * 2);
    subscribe(random_.below(size()), some_filters(random_, 0, 2));
  }

  void subscribe(std::size_t site, const Texts& filters) {
    subscribed_[site] = filters;
    std::set<std::string> keys;
    for (const std::string& filter : filters) keys.insert(key_for(filter));
    sites_[site].set_own(keys);
  }

  // False when nothing was left to tell.
  bool tell_interests() {
    bool has_told = false;
    const std::size_t first = random_.below(ways_.size());
    for (std::size_t count = 0; count < ways_.size(); ++count) {
      const Way& way = ways_[(first + count) % ways_.size()];
      sites_[way.to].refresh();
      const Interests current = sites_[way.to].interests_for(way.id);
      Routing& hearer = sites_[way.from];
      if (current == hearer.received(way.id)) continue;
      for (const auto& [interest, path] : Interests(hearer.received(way.id)))
        hearer.set_interest(way.id, interest, {});
      for (const auto& [interest, path] : current) hearer.set_interest(way.id, interest, path);
      has_told = true;
    }
    return has_told;
  }

  void settle() {
    for (int rounds = 0; tell_interests(); ++rounds)
      ASSERT_LT(rounds, 200) << "the wants never settle";
  }

  // The copies overtake one another at random.
  void check_message(std::size_t origin, const std::string& topic) {
    SCOPED_TRACE(topic + " from " + std::to_string(origin));
    std::set<std::size_t> reached;
    std::vector<std::pair<std::size_t, Path>> copies = {{origin, {}}};
    while (!copies.empty()) {
      std::swap(random_.pick(copies), copies.back());
      auto [site, path] = std::move(copies.back());
      copies.pop_back();
      ASSERT_EQ(std::ranges::count(path, site + 1), 0) << "it has looped";
      if (!reached.insert(site).second) continue;
      path.push_back(site + 1);
      for (const EndpointId id : sites_[site].destinations(topic, path)) {
        const Way& way = ways_[ways_[id - 1].from == site ? id - 1 : id];
        EXPECT_TRUE(way.allows(topic)) << "it has crossed where it may not";
        EXPECT_FALSE(readers_from(way.to, topic, {site}).empty()) << "it has crossed unwanted";
        copies.emplace_back(way.to, path);
      }
    }
    for (const std::size_t reader : readers_from(origin, topic, {}))
      EXPECT_TRUE(reached.contains(reader)) << "it has not reached " << reader;
  }

  std::size_t count_received() const {
    std::size_t count = 0;
    for (const Way& way : ways_) count += sites_[way.from].received(way.id).size();
    return count;
  }

 private:
  // One direction of a link, as messages go.
  struct Way {
    EndpointId id;
    std::size_t from;
    std::size_t to;
    Texts allow;
    Texts deny;

    bool allows(const std::string& topic) const {
      return any_matches(allow, topic) && !any_matches(deny, topic);
    }
  };

  AllowDenyList choose_passage(Way& way) {
    way.allow = random_.one_in(2) ? Texts{"#"} : some_filters(random_, 0, 3);
    way.deny = some_filters(random_, 0, 1);
    AllowDenyList lists;
    for (const std::string& filter : way.allow) lists.allow.push_back(key_for(filter));
    for (const std::string& filter : way.deny) lists.deny.push_back(key_for(filter));
    return lists;
  }

  void change_filters(std::size_t first_way) {
    Way& out = ways_[first_way];
    sites_[out.from].set_acl(out.id, {choose_passage(out), choose_passage(ways_[first_way + 1])});
  }

  // The subscribers that the topic may reach from a site, without passing those visited.
  std::set<std::size_t> readers_from(std::size_t start, const std::string& topic,
                                     std::set<std::size_t> visited) const {
    std::set<std::size_t> readers;
    for (std::vector<std::size_t> next = {start}; !next.empty();) {
      const std::size_t site = next.back();
      next.pop_back();
      if (!visited.insert(site).second) continue;
      if (any_matches(subscribed_[site], topic)) readers.insert(site);
      for (const Way& way : ways_) {
        if (way.from == site && way.allows(topic)) next.push_back(way.to);
      }
    }
    return readers;
  }

  Random& random_;
  std::vector<Texts> subscribed_;
  std::deque<Routing> sites_;
  std::vector<Way> ways_;
};

TEST(LinkRouting, ReachesEveryReaderThatItMayAndCrossesOnlyTowardsOne) {
  testing::for_each_seed(150, [](Random& random) {
    RandomMesh mesh(random);
    for (int round = 0; round < 3; ++round) {
      // Changes also come while earlier ones are still spreading.
      for (std::size_t left = random.between(1, 5); left > 0; --left) {
        mesh.change_something();
        if (random.one_in(2)) mesh.tell_interests();
      }
      mesh.settle();
      for (const char* const topic : {"a", "a/a", "a/b", "a/ba", "b/a", "b/b", "a/a/a"})
        for (std::size_t site = 0; site < mesh.size(); ++site) mesh.check_message(site, topic);
    }
    for (std::size_t site = 0; site < mesh.size(); ++site) mesh.subscribe(site, {});
    mesh.settle();
    EXPECT_EQ(mesh.count_received(), 0) << "a want has outlived its subscriber";
  });
}

TEST(LinkRouting, AsksForAllThatIsAllowedInPlaceOfTooManyInterests) {
  Routing routing(1);
  routing.set_acl(1, {.inbound = {{key_for("a/#")}, {}}});
  std::set<std::string> keys;
  for (int number = 0; number < 25'000; ++number) keys.insert("a/" + std::to_string(number) + '/');
  routing.set_own(keys);
  EXPECT_EQ(routing.interests_for(1), (Interests{{{1, key_for("a/#")}, {1}}}));
}

TEST(LinkFilters, EveryKeyHasATextAndAPlainCoverWithoutOverlaps) {
  testing::for_each_seed(300, [](Random& random) {
    Texts keys;
    for (int left = 4; left > 0; --left) {
      const std::string key = key_for(testing::random_filter(random));
      EXPECT_EQ(key_for(smart_text(key)), key);
      if (!key.starts_with('$')) keys.push_back(key);
    }
    const std::set<std::string> cover = plain_cover(keys);
    for (const std::string& key : keys) {
      const std::string topic = matcher::general_topic({key}, random.below(2));
      EXPECT_EQ(std::ranges::count_if(cover,
                                      [&](const std::string& filter) {
                                        return testing::naive_match(filter, matcher::Dialect::mqtt,
                                                                    topic);
                                      }),
                1);
    }
  });
  for (const Bytes unsound : {"", "a", "\xFE/", "a\xFE", "\xFFz/", "\xC3/"})
    EXPECT_FALSE(is_valid_key(unsound));
}

TEST(LinkFilters, ASummaryWidensTheDeepestFiltersUntilTheyFit) {
  FilterSummary summary;
  for (const char* const filter : {"news", "$SYS/#"}) summary.add(key_for(filter));
  for (std::size_t number = 0; number <= FilterSummary::kMostKeys; ++number)
    summary.add(key_for("orders/" + std::to_string(number) + "/x"));
  EXPECT_EQ(summary.keys(), (std::set{key_for("news"), key_for("orders/#")}));
}

TEST(LinkCopies, AreKnownInAnyOrderUntilTheirBlockIsTheOldest) {
  DuplicateFilter seen(2);
  for (const MessageId id : {MessageId{1, 9000}, MessageId{1, 3}, MessageId{1, 2}}) {
    EXPECT_TRUE(seen.insert(id));
    EXPECT_FALSE(seen.insert(id));
  }
  EXPECT_TRUE(seen.insert({2, 3}));
  EXPECT_FALSE(seen.insert({1, 3}));
  EXPECT_TRUE(seen.insert({1, 9000}));
}

TEST(LinkCopies, EachMessageSentOverABridgeCancelsOneEchoForAMinute) {
  EchoFilter echoes;
  const mqtt::Publish message{.topic = "a", .payload = "1"};
  const Instant start;
  echoes.expect(message, start);
  EXPECT_FALSE(echoes.is_echo({.topic = "a", .payload = "2"}, start));
  EXPECT_TRUE(echoes.is_echo(message, start));
  EXPECT_FALSE(echoes.is_echo(message, start));
  echoes.expect(message, start);
  EXPECT_FALSE(echoes.is_echo(message, start + 2 * EchoFilter::kLife));
}

}  // namespace
}  // namespace switchyard::links
