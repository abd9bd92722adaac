// The structure of an RE2 pattern, as a nondeterministic automaton over characters. What a class
// or an escape matches is left to RE2. Any thread but a shard's.
#pragma once

#include <optional>
#include <vector>

#include "dataplane/base/bytes.h"

namespace switchyard::catalog {

struct PatternNfa {
  // Each goes on to the next, but for a jump. The position past the last is a match.
  struct Instruction {
    enum class Kind : std::uint8_t { atom, fork, jump, text_start, text_end };

    Kind kind;
    std::int32_t operand = 0;  // A position in `atoms`, or how far a fork or a jump leads.
  };

  // `text` is one that RE2 accepts, and must outlive the result. Nothing if it has flags, word
  // boundaries or other rare syntax, or is very large once its repeats are written out.
  static std::optional<PatternNfa> read(Bytes text);

  std::vector<Instruction> program;
  std::vector<Bytes> atoms;  // Each is a pattern that matches one character.
  // Every character past ASCII that the pattern names, also as the end of a range.
  std::vector<char32_t> named_characters;
  bool has_unicode_classes = false;  // As \p{L}, which holds characters that it does not name.
};

}  // namespace switchyard::catalog
