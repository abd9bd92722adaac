// A pattern as a deterministic automaton, built whole in advance, so that a match takes one look-up
// for each character whatever the text. RE2 builds its own as it goes, and a text can make that
// hundreds of times slower. Immutable once it is built; any thread.
#pragma once

#include <array>

#include "dataplane/catalog/pattern/nfa.h"

namespace switchyard::catalog {

// Whether a pattern must match all of a text, or may match anywhere in it.
enum class Anchoring : std::uint8_t { whole, anywhere };

class PatternDfa {
 public:
  // Nothing if its table would be over 256 KiB, or would take too long to work out.
  static std::optional<PatternDfa> build(const PatternNfa& nfa, Anchoring anchoring);

  // `text` is UTF-8. It must be ASCII if the pattern has Unicode classes.
  bool matches(Bytes text) const;

 private:
  class Builder;

  using State = std::uint16_t;
  using Column = std::uint16_t;  // Characters that no atom tells apart share one.

  // These two lead only to themselves.
  static constexpr State kFailed = 0;
  static constexpr State kMatched = 1;
  static constexpr State kStart = 2;

  std::array<Column, 128> ascii_columns_{};
  std::vector<char32_t> range_starts_;  // Past ASCII, in order.
  std::vector<Column> range_columns_;
  std::size_t columns_ = 0;
  std::vector<State> table_;           // A row for each state.
  std::vector<std::uint8_t> accepts_;  // Whether the text may end in each state.
};

}  // namespace switchyard::catalog
