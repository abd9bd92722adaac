// A pattern that is only a row of ASCII characters and classes, each perhaps repeated, such as
// ^imo[0-9]{7}$. Most ids have such a one. It matches with a few operations on one word for each
// byte, where RE2 takes a lock for each text. Immutable once it is read; any thread.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <optional>

#include "dataplane/base/bytes.h"

namespace switchyard::catalog {

// How often a part of a pattern occurs: *, +, ?, {2}, {2,} or {2,5}.
struct Repeats {
  static constexpr std::size_t kEndless = SIZE_MAX;

  // From the front of `text`; without any it is once. False for braces that RE2 reads as text.
  bool take(Bytes& text);

  std::size_t least = 1;
  std::size_t most = 1;
};

class PlainPattern {
 public:
  // Nothing for a pattern of any other shape. `text` is one that RE2 accepts.
  static std::optional<PlainPattern> read(Bytes text);

  bool matches_whole(Bytes text) const { return matches(text, true, true); }
  bool occurs_in(Bytes text) const { return matches(text, holds_start_, holds_end_); }

 private:
  using States = std::uint64_t;  // Bit n: the first n places of the row have matched.

  bool add(const std::bitset<128>& characters, std::size_t least, std::size_t most);
  States with_skips(States states) const {
    return states | (((states & skips_) + skips_) ^ skips_);
  }
  bool matches(Bytes text, bool from_start, bool to_end) const;

  std::array<States, 256> entered_by_{};
  States repeats_ = 0;
  States skips_ = 0;  // Those whose next place is optional.
  States last_ = 1;
  bool holds_start_ = false;
  bool holds_end_ = false;
};

}  // namespace switchyard::catalog
