// One allow or deny list of a profile. A short list is tried in turn, and a long one through a
// trie. Immutable once it is built; any thread.
#pragma once

#include "dataplane/access/pattern_trie.h"

namespace switchyard::access {

class PatternList {
 public:
  using Query = PatternTrie::Query;

  PatternList() = default;
  PatternList(std::vector<Pattern> patterns, Pattern::Effect effect)
      : patterns_(std::move(patterns)) {
    if (is_long()) trie_ = {patterns_, effect};
  }

  std::span<const Pattern> all() const { return patterns_; }

  // A pattern that matches the topic, or null.
  const Pattern* match(Bytes topic, ClientValues values, std::size_t& steps) const {
    const auto matches = [&](const Pattern& pattern) { return pattern.matches(topic, values); };
    return find({topic, PatternTrie::Relation::contains, values, steps}, matches);
  }

  // A pattern that passes the test, or null. Those that lack the query's relation may go untested.
  template <typename Test>
  const Pattern* find(const Query& query, Test test) const {
    const Pattern* found = nullptr;
    const auto visit = [&](std::uint32_t position) {
      const Pattern& pattern = patterns_[position];
      query.steps += steps_of(pattern);
      if (test(pattern)) found = &pattern;
      return found != nullptr;
    };
    if (is_long()) {
      trie_.search(query, PatternTrie::Visitor(visit));
    } else {
      for (std::uint32_t position = 0; position < patterns_.size() && !visit(position);) ++position;
    }
    return found;
  }

  // The most steps that `match` takes, leaving out the bytes of the topic and of the values.
  std::size_t most_steps(bool has_failed_value) const {
    if (is_long()) return trie_.most_steps(has_failed_value);
    std::size_t steps = 0;
    for (const Pattern& pattern : patterns_) steps += steps_of(pattern);
    return steps;
  }

 private:
  static constexpr std::size_t kLongestWithoutTrie = 8;

  static std::size_t steps_of(const Pattern& pattern) { return 4 + 4 * pattern.levels(); }
  bool is_long() const { return patterns_.size() > kLongestWithoutTrie; }

  std::vector<Pattern> patterns_;
  PatternTrie trie_;
};

}  // namespace switchyard::access
