// What the storage tools say while they work.
#include "control/storage/progress.h"

#include <gtest/gtest.h>

#include "tests/simulator/clock.h"

namespace switchyard {
namespace {

TEST(StorageProgress, IsPrintedOnceASecond) {
  testing::SimulatedClock clock;
  char text[200] = "";
  std::FILE* const file = fmemopen(text, sizeof text, "w");
  const storage::OnProgress progress = storage::progress_printer(clock, file);
  for (std::uint64_t step = 1; step <= 5; ++step) {
    clock.instant += std::chrono::milliseconds(500);
    progress("copying", step * 384 * kMiB, 2048 * kMiB);
  }
  std::fclose(file);
  EXPECT_STREQ(text, "copying: 768.0 MiB of 2.0 GiB (37%)\ncopying: 1.5 GiB of 2.0 GiB (75%)\n");
}

}  // namespace
}  // namespace switchyard
