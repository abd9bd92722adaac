#include <gtest/gtest.h>

#include "bench/report/histogram.h"

namespace switchyard::bench {
namespace {

using namespace std::chrono_literals;

TEST(LoadHistogram, IsZeroWhenEmpty) {
  Histogram histogram;
  histogram.record(1s, 0);
  EXPECT_EQ(histogram.count(), 0U);
  EXPECT_EQ(histogram.percentile(50), 0ns);
  EXPECT_EQ(histogram.max(), 0ns);
}

TEST(LoadHistogram, IsExactForSmallValues) {
  Histogram histogram;
  for (int value = 1; value <= 200; ++value) histogram.record(Duration(value));
  EXPECT_EQ(histogram.percentile(0), 1ns);
  EXPECT_EQ(histogram.percentile(50), 100ns);
  EXPECT_EQ(histogram.percentile(99), 198ns);
  EXPECT_EQ(histogram.percentile(100), 200ns);
}

TEST(LoadHistogram, IsNeverLowAndAtMostOnePartIn128High) {
  for (int bit = 1; bit < 63; ++bit) {
    const std::int64_t power = std::int64_t{1} << bit;
    for (const std::int64_t value : {power - 1, power, power + 1, power + power / 3}) {
      Histogram histogram;
      histogram.record(Duration(value));
      histogram.record(Duration::max());
      EXPECT_GE(histogram.percentile(50).count(), value);
      EXPECT_LE(histogram.percentile(50).count(), value + value / 128);
    }
  }
}

TEST(LoadHistogram, FindsOneSlowValueInTenThousand) {
  Histogram histogram;
  histogram.record(100ns, 9'999);
  histogram.record(1s);
  EXPECT_EQ(histogram.percentile(99.99), 100ns);
  histogram.record(1s);
  EXPECT_EQ(histogram.percentile(99.9), 100ns);
  EXPECT_EQ(histogram.percentile(99.99), 1s);
  EXPECT_EQ(histogram.count(), 10'001U);
}

TEST(LoadHistogram, CountsANegativeValueAsZero) {
  Histogram histogram;
  histogram.record(-5ns);
  EXPECT_EQ(histogram.count(), 1U);
  EXPECT_EQ(histogram.percentile(100), 0ns);
}

}  // namespace
}  // namespace switchyard::bench
