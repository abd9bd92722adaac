// The filter language written out plainly, as the oracle for the matcher's compiled forms.
#pragma once

#include <string>
#include <vector>

#include "matcher/filter.h"
#include "tests/support/seeds.h"

namespace switchyard::testing {

inline std::vector<std::string> levels_of(const std::string& text) {
  std::vector<std::string> levels(1);
  for (const char byte : text) {
    if (byte == '/') {
      levels.emplace_back();
    } else {
      levels.back() += byte;
    }
  }
  return levels;
}

// For valid filters without escapes or a leading '!'.
inline bool naive_match(const std::string& filter, matcher::Dialect dialect,
                        const std::string& topic) {
  const bool smart = dialect == matcher::Dialect::smart;
  const std::vector<std::string> wanted = levels_of(filter);
  const std::vector<std::string> levels = levels_of(topic);
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    const std::string& piece = wanted[at];
    const bool one_or_more = smart && piece == ">" && at + 1 == wanted.size();
    const bool prefix = smart && piece.ends_with('*');
    const bool wildcard = piece == "#" || piece == "+" || one_or_more || prefix;
    if (wildcard && at == 0 && topic.starts_with('$')) return false;
    if (piece == "#") return true;
    if (at >= levels.size()) return false;
    if (one_or_more) return true;
    if (prefix && !levels[at].starts_with(piece.substr(0, piece.size() - 1))) return false;
    if (!wildcard && levels[at] != piece) return false;
  }
  return wanted.size() == levels.size();
}

// Few enough words that filters collide, of lengths on both sides of a machine word.
inline std::string random_level(Random& random) {
  static const char* const kWords[] = {
      "",   "a", "ab",  "b", "$a",  "abcdefg", "abcdefgh", "abcdefghijklmnopq",
      "a!", ">", "a*b", "é", "\x01"};
  return kWords[random.below(random.one_in(2) ? 4 : std::size(kWords))];
}

inline std::string random_topic(Random& random) {
  std::string topic = random_level(random);
  while (topic.empty() || !random.one_in(3)) topic += "/" + random_level(random);
  return topic;
}

inline std::string random_filter(Random& random) {
  std::string filter;
  for (std::size_t left = random.between(1, 5); left > 0; --left) {
    switch (random.below(8)) {
      case 0: filter += "+"; break;
      case 1: filter += random_level(random) + "*"; break;
      case 2: filter += left > 1 ? "*" : random.one_in(2) ? "#" : ">"; break;
      default: filter += random_level(random);
    }
    if (left > 1) filter += '/';
  }
  return filter.empty() ? "#" : filter;
}

inline matcher::Filter compiled(const std::string& text,
                                matcher::Dialect dialect = matcher::Dialect::smart) {
  matcher::Filter filter;
  EXPECT_FALSE(filter.parse(text, dialect)) << text;
  return filter;
}

}  // namespace switchyard::testing
