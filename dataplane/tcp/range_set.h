// A bounded set of sequence numbers that all lie within one window, as sorted ranges. One thread.
#pragma once

#include <array>
#include <cstddef>
#include <span>

#include "dataplane/tcp/ip/sequence.h"

namespace switchyard::tcp {

class RangeSet {
 public:
  static constexpr std::size_t kMostRanges = 64;

  bool empty() const { return count_ == 0; }
  std::span<const Range> ranges() const { return {ranges_.data(), count_}; }

  // False, with nothing changed, when it would need one range too many.
  bool add(Range range);
  void remove_below(Sequence end);
  void clear() { count_ = 0; }

  // The first stretch of `within` that is not in the set. It is empty when there is none.
  Range first_gap(Range within) const;
  // How many numbers of `within` are not in the set.
  std::uint32_t missing(Range within) const;
  // The range that holds a number, or null.
  const Range* find(Sequence number) const;

 private:
  std::array<Range, kMostRanges> ranges_;
  std::size_t count_ = 0;
};

}  // namespace switchyard::tcp
