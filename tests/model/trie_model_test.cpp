#include <gmock/gmock.h>

#include <algorithm>
#include <set>

#include "matcher/matcher.h"
#include "matcher/scan.h"
#include "tests/support/naive_filter.h"

namespace switchyard::testing {
namespace {

using matcher::Dialect;
using matcher::Value;

struct Entry {
  std::string text;
  Dialect dialect;
  Value value;
};

void expect_agreement(Random& random, matcher::Matcher& reader, const std::vector<Entry>& model) {
  std::vector<std::string> topics(random.between(0, 40));
  const std::string shared = random.one_in(2) ? random_topic(random) + "/" : "";
  for (std::string& topic : topics) topic = shared + random_topic(random);
  if (random.one_in(4)) topics.resize(std::min<std::size_t>(topics.size(), 1));
  reader.match(std::vector<std::string_view>(topics.begin(), topics.end()));
  for (std::size_t at = 0; at < topics.size(); ++at) {
    std::multiset<Value> expected;
    for (const Entry& entry : model) {
      if (naive_match(entry.text, entry.dialect, topics[at])) expected.insert(entry.value);
    }
    ASSERT_EQ(std::multiset<Value>(reader.values(at).begin(), reader.values(at).end()), expected)
        << topics[at];
  }
}

TEST(TrieModel, AgreesWithANaiveListThroughGrowthAndShrinking) {
  for_each_seed(40, [](Random& random) {
    matcher::Trie trie(1, random.next());
    matcher::Matcher reader(trie, 0);
    const std::size_t empty_bytes = trie.bytes_in_use();
    std::vector<Entry> model;
    const std::size_t growth = random.between(10, 600);
    for (Value step = 0; step < growth || !model.empty(); ++step) {
      if (model.empty() || random.below(4) < (step < growth ? 3 : 1)) {
        Entry entry{random_filter(random), random.one_in(4) ? Dialect::mqtt : Dialect::smart, step};
        if (!model.empty() && random.one_in(4)) entry.text = random.pick(model).text;
        const matcher::Filter filter = compiled(entry.text, entry.dialect);
        ASSERT_FALSE(trie.erase(filter.key(), step));
        ASSERT_TRUE(trie.insert(filter.key(), step));
        ASSERT_FALSE(trie.insert(filter.key(), step));
        model.push_back(entry);
      } else {
        std::swap(random.pick(model), model.back());
        const Entry& last = model.back();
        ASSERT_TRUE(trie.erase(compiled(last.text, last.dialect).key(), last.value));
        model.pop_back();
      }
      ASSERT_EQ(trie.size(), model.size());
      if (random.one_in(3)) trie.reclaim();
      if (random.one_in(15)) expect_agreement(random, reader, model);
    }
    EXPECT_EQ(trie.reclaim(), 0);
    EXPECT_EQ(trie.bytes_in_use(), empty_bytes);
  });
}

TEST(TrieModel, FindsEachOfManySiblingsAndGivesTheirMemoryBack) {
  constexpr Value kSiblings = 100'000;
  matcher::Trie trie(1, 7);
  matcher::Matcher reader(trie, 0);
  const std::size_t empty_bytes = trie.bytes_in_use();
  const auto topic_of = [](Value value) { return "fleet/dev" + std::to_string(value) + "/temp"; };
  for (Value value = 0; value < kSiblings; ++value)
    trie.insert(compiled(topic_of(value)).key(), value);
  for (Value value = 0; value < kSiblings; ++value) {
    const std::string topic = topic_of(value);
    const std::string_view batch[] = {topic};
    reader.match(batch);
    ASSERT_EQ(reader.values(0).size(), 1);
    ASSERT_EQ(reader.values(0)[0], value);
    ASSERT_TRUE(trie.erase(compiled(topic).key(), value));
  }
  trie.reclaim();
  EXPECT_EQ(trie.bytes_in_use(), empty_bytes);
}

TEST(ScanModel, SkippingFindsExactlyTheTopicsThatMatch) {
  for_each_seed(30, [](Random& random) {
    std::set<std::string, matcher::LevelOrder> topics;
    for (int count = 0; count < 300; ++count) topics.insert(random_topic(random));
    for (int round = 0; round < 30; ++round) {
      const std::string text = random_filter(random);
      const matcher::Filter filter = compiled(text);
      std::vector<std::string> expected;
      std::copy_if(
          topics.begin(), topics.end(), std::back_inserter(expected),
          [&](const std::string& topic) { return naive_match(text, Dialect::smart, topic); });

      std::vector<std::string> found;
      std::string target;
      for (auto at = topics.begin(); at != topics.end();) {
        switch (matcher::examine(filter.key(), *at, target)) {
          case matcher::Verdict::match: found.push_back(*at++); break;
          case matcher::Verdict::next: ++at; break;
          case matcher::Verdict::done: at = topics.end(); break;
          case matcher::Verdict::seek:
            ASSERT_TRUE(matcher::LevelOrder()(*at, target)) << text << " stalls at " << *at;
            at = topics.lower_bound(target);
        }
      }
      ASSERT_EQ(found, expected) << text;
    }
  });
}

}  // namespace
}  // namespace switchyard::testing
