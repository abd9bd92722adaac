#include <gtest/gtest.h>

#include "bench/load/sweep.h"

namespace switchyard::bench {
namespace {

using Rates = std::vector<std::size_t>;

Rates tried(std::size_t first, const std::function<bool(const Rates&)>& holds) {
  Rates rates;
  EXPECT_TRUE(sweep(first, [&](std::size_t rate) -> Result<bool> {
    rates.push_back(rate);
    return holds(rates);
  }));
  return rates;
}

TEST(LoadSweep, DoublesAndThenClosesInOnTheLimit) {
  EXPECT_EQ(tried(100, [](const Rates& rates) { return rates.back() <= 560; }),
            (Rates{100, 200, 400, 800, 800, 600, 600, 500, 550}));
}

TEST(LoadSweep, GoesOnAfterOneBadTrial) {
  const Rates rates =
      tried(100, [](const Rates& so_far) { return so_far.size() != 2 && so_far.back() <= 400; });
  EXPECT_EQ(Rates(rates.begin(), rates.begin() + 4), (Rates{100, 200, 200, 400}));
}

TEST(LoadSweep, EndsWhenNothingHoldsOrEverythingDoes) {
  EXPECT_EQ(tried(100, [](const Rates&) { return false; }), (Rates{100, 100}));
  EXPECT_EQ(tried(1, [](const Rates& rates) { return rates.back() == 1; }), (Rates{1, 2, 2}));
  EXPECT_EQ(tried(kHighestRate / 2, [](const Rates&) { return true; }),
            (Rates{kHighestRate / 2, kHighestRate}));
}

}  // namespace
}  // namespace switchyard::bench
