// A set of a spool's message numbers, kept as ranges. One thread.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace switchyard::links {

// A message's place in its spool, or a retained record's in the order of changes. From 1.
using Number = std::uint64_t;

struct NumberRange {
  Number first = 0;
  Number last = 0;
};

class NumberSet {
 public:
  // In order. No two touch.
  const std::vector<NumberRange>& ranges() const { return ranges_; }
  void clear() { ranges_.clear(); }

  void add(NumberRange added) {
    const auto first = std::ranges::partition_point(
        ranges_, [&](const NumberRange& range) { return range.last + 1 < added.first; });
    auto end = first;
    for (; end != ranges_.end() && end->first <= added.last + 1; ++end)
      added = {std::min(added.first, end->first), std::max(added.last, end->last)};
    if (first == end) {
      ranges_.insert(first, added);
    } else {
      *first = added;
      ranges_.erase(first + 1, end);
    }
  }
  // Removes the ranges that lie wholly within `other`.
  void forget_within(const NumberSet& other) {
    std::erase_if(ranges_, [&](const NumberRange& range) { return other.covers(range); });
  }

  // The least number that is at least `from` and not in the set.
  Number first_missing(Number from) const {
    const auto range = reaching(from);
    return range != ranges_.end() && range->first <= from ? range->last + 1 : from;
  }
  bool covers(NumberRange range) const { return first_missing(range.first) > range.last; }
  bool contains(Number number) const { return covers({number, number}); }
  std::uint64_t count_missing(NumberRange within) const {
    std::uint64_t count = within.last - within.first + 1;
    for (auto range = reaching(within.first); range != ranges_.end() && range->first <= within.last;
         ++range)
      count -= std::min(range->last, within.last) - std::max(range->first, within.first) + 1;
    return count;
  }

 private:
  std::vector<NumberRange>::const_iterator reaching(Number number) const {
    return std::ranges::lower_bound(ranges_, number, {}, &NumberRange::last);
  }

  std::vector<NumberRange> ranges_;
};

}  // namespace switchyard::links
