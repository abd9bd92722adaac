// The trie's layout, which the writer and the readers share. Not part of the library's interface.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "matcher/table.h"

namespace switchyard::matcher {

static_assert(std::endian::native == std::endian::little, "levels are scanned a word at a time");

// Text is read a word at a time, so this many bytes behind it must be readable.
inline constexpr std::size_t kPadding = sizeof(Word) - 1;

// A run of levels that no filter branches from or ends within, wildcards included. With a label of
// up to 21 bytes it is one cache line. The label never changes: a split or a merge makes new nodes.
struct Node {
  SharedWord children;  // A table of those whose first level is literal or a prefix.
  SharedWord any;       // The child whose first level is a bare wildcard.
  SharedWord exact;     // The values of the filter that ends here.
  SharedWord below;     // The values of the filter that goes on with `#`.
  std::uint32_t label_size = 0;

  static constexpr std::size_t kLabelOffset = 4 * sizeof(Word) + sizeof(std::uint32_t);
  static std::size_t bytes_for(std::size_t label) { return kLabelOffset + label + kPadding; }

  // In the form of a key: every level ends with '/'.
  std::string_view label() const {
    return {reinterpret_cast<const char*>(this) + kLabelOffset, label_size};
  }
};

// `exact` and `below` hold 0, one value, or a table of values. Values are odd, and tables even.
constexpr Word slot_of_value(std::uint64_t value) { return value << 1 | 1; }
constexpr bool is_value(Word word) { return (word & 1) != 0; }
constexpr std::uint64_t value_in(Word slot) { return slot >> 1; }

// A child's slot holds its address and a tag from its hash, so that a probe rarely visits a node
// in vain. The tag tells literal children from prefix ones, and is never that of a removed slot.
inline constexpr unsigned kTagShift = 42;
inline constexpr Word kLiteralMark = Word{2} << 62;
inline constexpr Word kPrefixMark = Word{3} << 62;

constexpr Word tag_of(std::uint64_t hash, Word mark) { return (hash >> 2 | mark) >> kTagShift; }
constexpr Word tag_in(Word slot) { return slot >> kTagShift; }
inline Word slot_of_child(const Node* child, Word tag) {
  return tag << kTagShift | reinterpret_cast<Word>(child) / Arena::kAlignment;
}
inline Node* child_in(Word slot) {
  return reinterpret_cast<Node*>((slot & ((Word{1} << kTagShift) - 1)) * Arena::kAlignment);
}

// The annex of a table of children: the lengths of its prefixes, which tell a reader what to try.
struct PrefixLengths {
  struct Entry {
    std::uint32_t length;
    std::uint32_t children;  // Only the writer reads this.
  };
  std::size_t count;

  static std::size_t bytes_for(std::size_t entries) {
    return sizeof(PrefixLengths) + entries * sizeof(Entry);
  }
  std::span<Entry> entries() { return {reinterpret_cast<Entry*>(this + 1), count}; }
};

inline Word load_word(const char* text) {
  Word word;
  std::memcpy(&word, text, sizeof word);
  return word;
}

inline std::uint64_t mix(std::uint64_t value) {
  const auto product = __uint128_t{value} * 0x9E37'79B9'7F4A'7C15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
}

// Its lowest set bit is the top bit of the first '/' in `word`; 0 when there is none.
constexpr Word find_slash(Word word) {
  constexpr Word kOnes = 0x0101'0101'0101'0101;
  const Word zeroed = word ^ kOnes * '/';
  return (zeroed - kOnes) & ~zeroed & kOnes << 7;
}

// Hashes the literal level at `text`, finding its end as it goes.
inline std::uint64_t hash_level(const char* text, std::uint64_t seed) {
  for (;; text += sizeof(Word)) {
    const Word word = load_word(text);
    if (const Word slash = find_slash(word)) return mix(seed ^ (word & (slash ^ (slash - 1))));
    seed = mix(seed ^ word);
  }
}

inline std::uint64_t hash_prefix(std::string_view prefix, std::uint64_t seed) {
  for (; prefix.size() >= sizeof(Word); prefix.remove_prefix(sizeof(Word))) {
    seed = mix(seed ^ load_word(prefix.data()));
  }
  return mix(seed ^ (load_word(prefix.data()) & ((Word{1} << 8 * prefix.size()) - 1)));
}

}  // namespace switchyard::matcher
