#include <thread>

#include "dataplane/base/lane.h"
#include "tests/support/seeds.h"

namespace switchyard::testing {
namespace {

// Both threads sleep whenever they can, and far longer than the test may take, so a lost wake-up
// is a hang.
TEST(ConcurrentLane, CarriesEveryRecordInOrderBetweenSleepingThreads) {
  constexpr std::uint32_t kRecords = 100'000;
  constexpr Duration kForEver = std::chrono::hours(1);
  const auto filler = [](std::uint32_t number) {
    return std::string(number % 1000 == 0 ? 70'000 : number % 50, static_cast<char>(number));
  };
  for_each_seed(2, [&](Random& random) {
    Doorbell sender_bell;
    Doorbell receiver_bell;
    Lane lane(sender_bell, receiver_bell);
    Pool pool(kMiB);
    LaneSender sender(lane, pool, random.one_in(2) ? 4 * kKiB : kMiB);

    const std::jthread receiver([&] {
      for (std::uint32_t next = 0; next < kRecords;) {
        receiver_bell.arm();
        if (!lane.has_records()) receiver_bell.wait(kForEver);
        receiver_bell.disarm();
        lane.drain([&](Bytes record) {
          EXPECT_TRUE(record == std::string(bytes_of(next)) + filler(next)) << next;
          ++next;
        });
      }
    });
    for (std::uint32_t next = 0; next < kRecords || !sender.is_done(sender.ticket());) {
      const bool can_write = next < kRecords && !sender.congested();
      for (std::size_t left = can_write ? random.between(1, 5) : 0; left > 0 && next < kRecords;
           --left, ++next) {
        sender.write(bytes_of(next), Bytes(filler(next)));
      }
      if (sender.flush(next == kRecords) || can_write) continue;
      sender_bell.arm();
      if (!sender.has_news()) sender_bell.wait(kForEver);
      sender_bell.disarm();
    }
    EXPECT_EQ(pool.used(), 0);
  });
}

}  // namespace
}  // namespace switchyard::testing
