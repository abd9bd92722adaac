// Runs a randomised test over a range of seeds, and says how to replay the one that fails.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include "tests/support/random.h"

namespace switchyard::testing {

// SWITCHYARD_SEED runs that seed alone, and SWITCHYARD_SEEDS changes how many are run.
template <typename Body>
void for_each_seed(std::uint64_t count, Body body) {
  std::uint64_t first = 1;
  if (const char* many = std::getenv("SWITCHYARD_SEEDS")) count = std::stoull(many);
  if (const char* one = std::getenv("SWITCHYARD_SEED")) first = std::stoull(one), count = 1;
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  for (std::uint64_t seed = first; seed < first + count && !::testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("replay: SWITCHYARD_SEED=" + std::to_string(seed) + " " + program_invocation_name +
                 " --gtest_filter=" + test.test_suite_name() + "." + test.name());
    Random random(seed);
    body(random);
  }
}

}  // namespace switchyard::testing
