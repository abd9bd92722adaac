// TCP's range set and reassembly queue against an array with a cell for each sequence number.
#include <gtest/gtest.h>

#include "dataplane/tcp/reassembly.h"
#include "tests/support/noise.h"
#include "tests/support/seeds.h"

namespace switchyard::testing {
namespace {

using tcp::Range;
using tcp::RangeSet;
using tcp::Reassembly;
using tcp::Sequence;

constexpr std::uint32_t kCells = 600;

// The cells straddle the wrap, or the point where a signed comparison would fail.
struct Cells {
  explicit Cells(Random& random)
      : base(Sequence{random.one_in(2) ? 0 : 1U << 31} -
             static_cast<std::uint32_t>(random.below(kCells))),
        longest(random.one_in(2) ? 2 : 40) {}

  Range draw(Random& random, Sequence least) const {
    const auto begin = static_cast<std::uint32_t>(random.between(least - base, kCells - 1));
    const auto size = static_cast<std::uint32_t>(random.between(1, longest));
    return {base + begin, base + std::min(kCells, begin + size)};
  }
  bool& operator[](Sequence number) { return held[number - base]; }
  void set(Range range, bool value) {
    for (Sequence at = range.begin; at != range.end; at = at + 1) (*this)[at] = value;
  }
  std::vector<Range> runs(Range within, bool value) {
    std::vector<Range> all;
    for (Sequence at = within.begin; at != within.end; at = at + 1) {
      if ((*this)[at] != value) continue;
      if (all.empty() || all.back().end != at) all.push_back({at, at});
      all.back().end = at + 1;
    }
    return all;
  }
  std::vector<Range> ranges() { return runs({base, base + kCells}, true); }

  Sequence base;
  std::size_t longest;
  bool held[kCells + 1] = {};
};

TEST(RangeSetModel, AgreesWithAnArray) {
  for_each_seed(20, [](Random& random) {
    Cells cells(random);
    RangeSet set;
    for (int step = 0; step < 300; ++step) {
      const Range range = cells.draw(random, cells.base);
      if (random.one_in(100)) {
        set.remove_below(range.begin);
        cells.set({cells.base, range.begin}, false);
      } else {
        Cells after = cells;
        after.set(range, true);
        const bool fits = after.ranges().size() <= RangeSet::kMostRanges;
        ASSERT_EQ(set.add(range), fits);
        if (fits) cells = after;
      }
      ASSERT_TRUE(std::vector(set.ranges().begin(), set.ranges().end()) == cells.ranges());

      const Range asked = cells.draw(random, cells.base);
      const std::vector<Range> gaps = cells.runs(asked, false);
      std::uint32_t missing = 0;
      for (const Range gap : gaps) missing += gap.size();
      ASSERT_EQ(set.missing(asked), missing);
      ASSERT_TRUE(gaps.empty() ? set.first_gap(asked).empty() : set.first_gap(asked) == gaps[0]);
      const Range* const found = set.find(asked.begin);
      ASSERT_EQ(found != nullptr && asked.begin.is_between(found->begin, found->end - 1),
                cells[asked.begin]);
    }
  });
}

TEST(Limit, OfSegmentsOutOfOrderDropsOnlyThosePastIt) {
  Pool pool(kMiB);
  Reassembly reassembly(pool);
  const Sequence first{};
  for (std::uint32_t piece = 0; piece < 1024; ++piece)
    ASSERT_TRUE(reassembly.add(first + piece, "a"));
  EXPECT_FALSE(reassembly.add(first + 1024, "b"));
  Buffer taken(pool);
  reassembly.take(first, taken);
  EXPECT_EQ(taken.bytes(), std::string(1024, 'a'));
  EXPECT_TRUE(reassembly.add(first + 1024, "b"));
}

TEST(ReassemblyModel, KeepsTheFirstCopyOfEachByteAndReportsWhatItHolds) {
  for_each_seed(20, [](Random& random) {
    Cells cells(random);
    std::string bytes(kCells, '\0');
    Pool pool(kMiB);
    Reassembly reassembly(pool);
    for (Sequence next = cells.base; next - cells.base < kCells - 1;) {
      if (random.one_in(20)) {
        next =
            std::min(next + static_cast<std::uint32_t>(random.between(1, 30)), cells.base + kCells);
        std::string expected;
        for (Sequence at = next; cells[at]; at = at + 1) expected += bytes[at - cells.base];
        Buffer taken(pool);
        const Sequence end = reassembly.take(next, taken);
        ASSERT_EQ(taken.bytes(), expected);
        ASSERT_EQ(end - next, expected.size());
        cells.set({cells.base, next = end}, false);
        ASSERT_EQ(reassembly.empty(), cells.ranges().empty());
        continue;
      }
      const Range range = cells.draw(random, next + 1);
      const Bytes given = noise(random.next(), range.size());
      Cells after = cells;
      after.set(range, true);
      const std::vector<Range> ranges = after.ranges();
      const bool fits = ranges.size() <= RangeSet::kMostRanges;
      ASSERT_EQ(reassembly.add(range.begin, given), fits);
      if (!fits) continue;
      for (Sequence at = range.begin; at != range.end; at = at + 1) {
        if (!std::exchange(cells[at], true)) bytes[at - cells.base] = given[at - range.begin];
      }

      tcp::Segment segment;
      reassembly.write_sacks(segment, 4);
      ASSERT_EQ(segment.sack_count, std::min<std::size_t>(4, ranges.size()));
      ASSERT_TRUE(range.begin.is_between(segment.sack_blocks[0].begin, segment.sack_blocks[0].end));
      for (const Range block : segment.sacks()) {
        ASSERT_EQ(std::count(ranges.begin(), ranges.end(), block), 1);
        ASSERT_EQ(std::count(segment.sacks().begin(), segment.sacks().end(), block), 1);
      }
    }
  });
}

}  // namespace
}  // namespace switchyard::testing
