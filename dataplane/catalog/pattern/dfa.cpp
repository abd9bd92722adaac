#include "dataplane/catalog/pattern/dfa.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>

#include "dataplane/json/tokens.h"

namespace switchyard::catalog {

// The subset construction: a state is the set of instructions that the text so far can lead to.
class PatternDfa::Builder {
 public:
  Builder(const PatternNfa& nfa, Anchoring anchoring)
      : nfa_(nfa), match_(static_cast<std::uint32_t>(nfa.program.size())),
        is_search_(anchoring == Anchoring::anywhere), seen_in_(nfa.program.size() + 1) {}

  std::optional<PatternDfa> build() {
    if (!find_columns()) return std::nullopt;
    dfa_.table_.assign(dfa_.columns_, kFailed);
    dfa_.table_.resize(2 * dfa_.columns_, kMatched);
    dfa_.accepts_ = {0, 1};
    const Subset start = closure({0}, true, false);
    subsets_ = {nullptr, nullptr, &start};
    for (std::size_t state = kStart; state < subsets_.size(); ++state) {
      const Subset& subset = *subsets_[state];
      dfa_.accepts_.push_back(has_match(closure(subset, state == kStart, true)));
      for (std::size_t column = 0; column < dfa_.columns_; ++column)
        dfa_.table_.push_back(next_state(subset, *members_[column]));
      if (work_ > kMostWork || subsets_.size() > kMostStates ||
          subsets_.size() * dfa_.columns_ > kMostEntries)
        return std::nullopt;
    }
    return std::move(dfa_);
  }

 private:
  using Kind = PatternNfa::Instruction::Kind;
  using Subset = std::vector<std::uint32_t>;  // Sorted.
  using Membership = std::vector<bool>;       // Whether each atom matches a character.

  static constexpr std::size_t kMostEntries = 128 * kKiB;
  static constexpr std::size_t kMostStates = 16 * kKiB;
  static constexpr std::size_t kMostWork = 2'000'000;  // In instructions visited.
  static constexpr std::size_t kMostProbes = 100'000;  // Of an atom with a character.

  // Between two characters that the pattern names, every atom treats all characters alike. So RE2
  // is asked about the first of each range.
  bool find_columns() {
    constexpr char32_t kFirstSurrogate = 0xD800;
    constexpr char32_t kPastSurrogates = 0xE000;
    std::vector<char32_t>& starts = dfa_.range_starts_ = {0x80, kPastSurrogates};
    for (const char32_t code : nfa_.named_characters) starts.insert(starts.end(), {code, code + 1});
    std::erase_if(starts, [](char32_t code) {
      return (code >= kFirstSurrogate && code < kPastSurrogates) || code > 0x10FFFF;
    });
    std::ranges::sort(starts);
    starts.erase(std::unique(starts.begin(), starts.end()), starts.end());

    const std::size_t ascii = dfa_.ascii_columns_.size();
    if ((ascii + starts.size()) * nfa_.atoms.size() > kMostProbes) return false;
    std::vector<Membership> memberships(ascii + starts.size());
    for (const Bytes atom : nfa_.atoms) {
      const RE2 probe(std::string(atom), RE2::Quiet);
      if (!probe.ok()) return false;
      for (std::size_t at = 0; at < memberships.size(); ++at) {
        std::array<char, 4> text{};
        const char32_t code = at < ascii ? static_cast<char32_t>(at) : starts[at - ascii];
        const std::size_t size = json::put_utf8(text.data(), code) - text.data();
        memberships[at].push_back(RE2::FullMatch({text.data(), size}, probe));
      }
    }
    for (std::size_t at = 0; at < memberships.size(); ++at) {
      const auto [entry, is_new] = columns_.emplace(std::move(memberships[at]), columns_.size());
      if (is_new) members_.push_back(&entry->first);
      (at < ascii ? dfa_.ascii_columns_[at] : dfa_.range_columns_.emplace_back()) = entry->second;
    }
    dfa_.columns_ = columns_.size();
    return true;
  }

  bool has_match(const Subset& subset) const { return !subset.empty() && subset.back() == match_; }

  // The instructions that wait for a character or for the end, once all others have been followed.
  Subset closure(Subset waiting, bool is_at_start, bool is_at_end) {
    Subset reached;
    for (++round_; !waiting.empty(); ++work_) {
      const std::uint32_t at = waiting.back();
      waiting.pop_back();
      if (std::exchange(seen_in_[at], round_) == round_) continue;
      const Kind kind = at == match_ ? Kind::atom : nfa_.program[at].kind;
      if (kind == Kind::atom || (kind == Kind::text_end && !is_at_end)) {
        reached.push_back(at);
        continue;
      }
      if (kind == Kind::fork || kind == Kind::jump)
        waiting.push_back(at + nfa_.program[at].operand);
      if (kind != Kind::jump && (kind != Kind::text_start || is_at_start))
        waiting.push_back(at + 1);
    }
    std::ranges::sort(reached);
    return reached;
  }

  State next_state(const Subset& subset, const Membership& membership) {
    if (is_search_ && has_match(subset)) return kMatched;
    Subset moved;
    if (is_search_) moved.push_back(0);
    for (const std::uint32_t at : subset) {
      if (at != match_ && nfa_.program[at].kind == Kind::atom &&
          membership[nfa_.program[at].operand])
        moved.push_back(at + 1);
    }
    work_ += subset.size();
    Subset next = closure(std::move(moved), false, false);
    if (next.empty()) return kFailed;
    const auto [entry, is_new] = states_.emplace(std::move(next), subsets_.size());
    if (is_new) subsets_.push_back(&entry->first);
    return entry->second;
  }

  const PatternNfa& nfa_;
  const std::uint32_t match_;
  const bool is_search_;
  PatternDfa dfa_;
  std::map<Membership, Column> columns_;
  std::vector<const Membership*> members_;  // By column.
  std::map<Subset, State> states_;      // Without the start, which alone is at the text's start.
  std::vector<const Subset*> subsets_;  // By state.
  std::vector<std::size_t> seen_in_;    // For each instruction, the last round that met it.
  std::size_t round_ = 0;
  std::size_t work_ = 0;
};

std::optional<PatternDfa> PatternDfa::build(const PatternNfa& nfa, Anchoring anchoring) {
  return Builder(nfa, anchoring).build();
}

bool PatternDfa::matches(Bytes text) const {
  State state = kStart;
  while (!text.empty() && state >= kStart) {
    const char32_t code = json::take_character(text);
    const Column column = code < ascii_columns_.size()
                              ? ascii_columns_[code]
                              : range_columns_[std::ranges::upper_bound(range_starts_, code) -
                                               range_starts_.begin() - 1];
    state = table_[state * columns_ + column];
  }
  return accepts_[state] != 0;
}

}  // namespace switchyard::catalog
