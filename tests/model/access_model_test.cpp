#include <set>

#include "dataplane/access/acl_context.h"
#include "matcher/relations.h"
#include "matcher/scan.h"
#include "tests/support/naive_access.h"

namespace switchyard::testing {
namespace {

// Every topic of up to `depth` levels from these.
std::vector<std::string> every_topic(const std::vector<std::string>& levels, std::size_t depth) {
  std::vector<std::string> topics = levels;
  for (std::size_t first = 0; --depth > 0;) {
    const std::size_t end = topics.size();
    for (; first < end; ++first) {
      for (const std::string& level : levels) topics.push_back(topics[first] + '/' + level);
    }
  }
  return topics;
}

TEST(Relations, AgreeWithTheTopicsThatEachFilterMatches) {
  // Enough to tell any two of these filters apart: each text, one that extends it, and a stranger.
  const std::vector<std::string> topics = every_topic({"a", "b", "ab", "az", "z", "", "$a"}, 4);
  for_each_seed(300, [&](Random& random) {
    const std::string one = near_filter(random);
    const std::string other = near_filter(random);
    SCOPED_TRACE(one + " and " + other);
    const matcher::Filter outer = compiled(one);
    const matcher::Filter inner = compiled(other);
    std::string both;
    const bool meet = matcher::intersect(outer.key(), inner.key(), both);
    bool contains = true;
    bool overlaps = false;
    for (const std::string& topic : topics) {
      const bool in_outer = matcher::matches(outer.key(), topic);
      const bool in_inner = matcher::matches(inner.key(), topic);
      contains &= in_outer || !in_inner;
      overlaps |= in_outer && in_inner;
      if (meet && matcher::matches({both}, topic) != (in_outer && in_inner)) FAIL() << topic;
    }
    EXPECT_EQ(matcher::contains(outer.key(), inner.key()), contains);
    EXPECT_EQ(matcher::overlaps(outer.key(), inner.key()), overlaps);
    EXPECT_EQ(meet, overlaps);
  });
}

// So that each list gets a trie. What is added mostly starts with a level that is seldom met.
void lengthen(access::TopicRules& rules, Random& random) {
  for (auto* list :
       {&rules.first.allow, &rules.first.deny, &rules.otherwise.allow, &rules.otherwise.deny}) {
    while (list->size() < 12) {
      for (const std::string& rule : random_rules(random).first.deny) {
        const bool is_short = std::ranges::count(rule, '/') < (rule.ends_with('#') ? 2 : 1);
        if (rule.starts_with("b/") || random.one_in(12)) list->push_back(rule);
        if (is_short) list->push_back("ab/" + rule);
      }
    }
  }
}

struct Subject {
  explicit Subject(Random& random) {
    source.publish = random_rules(random);
    source.subscribe = random_rules(random);
    if (random.one_in(2)) {
      for (auto* rules : {&source.publish, &source.subscribe}) lengthen(*rules, random);
    }
    person.client_id = random.pick(kHostileNames);
    std::shared_ptr<access::User> user;
    if (!random.one_in(5)) {
      user = std::make_shared<access::User>();
      person.username = user->name = random.pick(kHostileNames);
      if (!random.one_in(3)) person.site = user->attributes["site"] = random.pick(kHostileNames);
    }
    acl = {compiled("p", source), user, person.client_id};
  }

  access::ProfileSource source;
  Person person;
  access::AclContext acl;
};

TEST(AclContext, DecidesEachTopicAsTheNaiveModelDoes) {
  std::size_t allowed = 0;
  std::size_t refused = 0;
  for_each_seed(1500, [&](Random& random) {
    const Subject subject(random);
    for (int count = 0; count < 20; ++count) {
      const std::string topic = near_topic(random);
      const bool publishes = naive_permits(subject.source.publish, topic, subject.person);
      ASSERT_EQ(subject.acl.on_publish(topic).allowed, publishes) << topic;
      ASSERT_EQ(subject.acl.on_read(topic).allowed,
                naive_permits(subject.source.subscribe, topic, subject.person))
          << topic;
      ASSERT_TRUE(publishes || topic[0] == '$' || !subject.acl.profile().publishes_freely) << topic;
      ++(publishes ? allowed : refused);
    }
  });
  EXPECT_GT(std::min(allowed, refused), (allowed + refused) / 10);
}

TEST(AclContext, RefusesJustTheFiltersThatCanDeliverNothingAndProvesNothingFalse) {
  std::map<access::Reach, int> seen;
  for_each_seed(150, [&](Random& random) {
    const Subject subject(random);
    // Each level that a rule could ask for, and for each prefix one that only extends it.
    std::set<std::string> levels{"a", "b", "ab", "az", "z", "", "$a"};
    const Person& person = subject.person;
    for (const std::string& value :
         {person.username.value_or(""), person.site.value_or(""), person.client_id}) {
      if (value.find('/') == std::string::npos) levels.insert(value);
    }
    if (person.username && person.username != "a/b") levels.insert("a" + *person.username);
    if (person.client_id != "a/b") levels.insert(person.client_id + "z");
    std::vector<std::string> topics = every_topic({levels.begin(), levels.end()}, 3);
    for (std::size_t index = topics.size(); index-- > 0;) topics.push_back(topics[index] + "/z");

    for (int count = 0; count < 4; ++count) {
      const matcher::Filter filter = compiled(near_filter(random));
      bool some = false;
      bool all = true;
      for (const std::string& topic : topics) {
        if (topic.empty() || !matcher::matches(filter.key(), topic)) continue;
        const bool permitted = subject.acl.on_read(topic).allowed;
        some |= permitted;
        all &= permitted;
      }
      const access::Reach reach = subject.acl.reach_of(filter.key());
      ASSERT_EQ(reach != access::Reach::none, some) << filter.key().bytes;
      ASSERT_TRUE(all || reach != access::Reach::all) << filter.key().bytes;
      ++seen[reach];
    }
  });
  EXPECT_EQ(seen.size(), 3);
}

}  // namespace
}  // namespace switchyard::testing
