// How many request bodies are worked on at once.
#include "control/net/body_budget.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>
#include <vector>

namespace switchyard::net {
namespace {

TEST(BodyBudget, AdmitsWhatFitsAndSmallBodiesBesideAnything) {
  BodyBudget budget;
  const BodyBudget::Share half(budget, BodyBudget::kMostBytes / 2);
  const BodyBudget::Share other_half(budget, BodyBudget::kMostBytes / 2);
  bool was_admitted = false;
  std::jthread([&] {
    const BodyBudget::Share small(budget, BodyBudget::kLargestFree);
    was_admitted = true;
  }).join();
  EXPECT_TRUE(was_admitted);
}

TEST(BodyBudget, IsExceededOnlyByABodyThatIsAlone) {
  BodyBudget budget;
  std::atomic<std::size_t> in_work = 0;
  std::vector<std::jthread> threads;
  for (const std::size_t bytes : {kMiB, 2 * kMiB, 3 * kMiB, 3 * kMiB, 32 * kMiB}) {
    threads.emplace_back([&, bytes] {
      for (int round = 0; round < 100; ++round) {
        const BodyBudget::Share share(budget, bytes);
        EXPECT_LE(in_work += bytes, std::max(bytes, BodyBudget::kMostBytes));
        std::this_thread::yield();
        in_work -= bytes;
      }
    });
  }
}

}  // namespace
}  // namespace switchyard::net
