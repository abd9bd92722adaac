#include <algorithm>
#include <atomic>
#include <set>
#include <thread>

#include "matcher/matcher.h"
#include "tests/support/naive_filter.h"

namespace switchyard::testing {
namespace {

using matcher::Dialect;
using matcher::Value;

constexpr std::size_t kReaders = 2;
constexpr Value kSteady = 60;
constexpr Value kAll = 400;

// While the writer splits, merges and frees the nodes around them, the steady filters must be
// found exactly once, and nothing may be found that does not match.
TEST(ConcurrentTrie, ReadersSeeEverySteadyFilterWhileOthersChurn) {
  for_each_seed(4, [](Random& random) {
    matcher::Trie trie(kReaders, random.next());
    std::vector<std::string> texts;
    std::vector<matcher::Filter> filters;
    for (Value value = 0; value < kAll; ++value) {
      texts.push_back(random_filter(random));
      filters.push_back(compiled(texts.back()));
      if (value < kSteady) trie.insert(filters.back().key(), value);
    }
    std::vector<std::string> topics(32);
    std::vector<std::set<Value>> possible;
    const std::string shared = random.one_in(2) ? "a/" : "";
    for (std::string& topic : topics) {
      topic = shared + random_topic(random);
      possible.emplace_back();
      for (Value value = 0; value < kAll; ++value) {
        if (naive_match(texts[value], Dialect::smart, topic)) possible.back().insert(value);
      }
    }

    std::atomic<std::size_t> reading = kReaders;
    const auto read = [&](std::size_t number) {
      matcher::Matcher reader(trie, number);
      const std::vector<std::string_view> batch(topics.begin(), topics.end());
      for (int round = 0; round < 1500 && !::testing::Test::HasFailure(); ++round) {
        reader.match(batch);
        for (std::size_t at = 0; at < batch.size(); ++at) {
          const std::span<const Value> found = reader.values(at);
          for (const Value value : found) EXPECT_TRUE(possible[at].contains(value)) << batch[at];
          for (const Value value : possible[at]) {
            if (value >= kSteady) break;
            EXPECT_EQ(std::count(found.begin(), found.end(), value), 1) << batch[at];
          }
        }
      }
      --reading;
    };
    std::vector<std::jthread> readers;
    for (std::size_t number = 0; number < kReaders; ++number) readers.emplace_back(read, number);
    while (reading > 0) {
      const Value value = random.between(kSteady, kAll - 1);
      if (!trie.erase(filters[value].key(), value)) trie.insert(filters[value].key(), value);
      trie.reclaim();
    }
    readers.clear();
    EXPECT_EQ(trie.reclaim(), 0);
  });
}

}  // namespace
}  // namespace switchyard::testing
