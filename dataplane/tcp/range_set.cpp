#include "dataplane/tcp/range_set.h"

#include <algorithm>

namespace switchyard::tcp {

bool RangeSet::add(Range range) {
  Range* const end = ranges_.data() + count_;
  Range* const first =
      std::find_if(ranges_.data(), end, [&](Range each) { return each.end >= range.begin; });
  Range* const beyond =
      std::find_if(first, end, [&](Range each) { return each.begin > range.end; });
  if (first == beyond) {
    if (count_ == kMostRanges) return false;
    std::copy_backward(first, end, end + 1);
    ++count_;
  } else {
    range = {std::min(range.begin, first->begin), std::max(range.end, (beyond - 1)->end)};
    if (beyond != first + 1) count_ = std::copy(beyond, end, first + 1) - ranges_.data();
  }
  *first = range;
  return true;
}

void RangeSet::remove_below(Sequence end) {
  count_ = std::remove_if(ranges_.data(), ranges_.data() + count_,
                          [&](Range each) { return each.end <= end; }) -
           ranges_.data();
  if (count_ != 0) ranges_[0].begin = std::max(ranges_[0].begin, end);
}

Range RangeSet::first_gap(Range within) const {
  for (const Range each : ranges()) {
    if (each.begin > within.begin) {
      within.end = std::min(within.end, each.begin);
      break;
    }
    within.begin = std::max(within.begin, each.end);
  }
  return within.begin < within.end ? within : Range{};
}

std::uint32_t RangeSet::missing(Range within) const {
  std::uint32_t count = within.size();
  for (const Range each : ranges()) {
    const Range shared{std::max(each.begin, within.begin), std::min(each.end, within.end)};
    if (shared.begin < shared.end) count -= shared.size();
  }
  return count;
}

const Range* RangeSet::find(Sequence number) const {
  for (const Range& each : ranges()) {
    if (number >= each.begin && number < each.end) return &each;
  }
  return nullptr;
}

}  // namespace switchyard::tcp
