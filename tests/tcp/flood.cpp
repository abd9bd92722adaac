#include "tests/tcp/flood.h"

#include "tests/support/heap.h"

namespace switchyard::testing {
namespace {

constexpr std::uint16_t kVictimPort = 40'000;
constexpr std::uint16_t kAttackerPort = 40'001;
constexpr std::uint16_t kNewcomerPort = 40'002;
constexpr std::size_t kHeapSlack = 8 * kKiB;

tcp::Settings small_host() {
  tcp::Settings settings = usual_host();
  settings.max_half_open = 100;
  return settings;
}

}  // namespace

Flood::Flood() : Script(small_host()), attacker(use(kAttackerPort)), victim(use(kVictimPort)) {
  use(kAttackerPort);
  establish();
  use(kVictimPort);
  establish();
}

std::uint32_t Flood::between(std::uint32_t least, std::uint32_t most) {
  return static_cast<std::uint32_t>(random.between(least, most));
}

void Flood::withstand(const std::function<std::string()>& next_frame) {
  const auto wave = [&](std::size_t frames) {
    for (std::size_t sent = 1; sent <= frames; ++sent) {
      device().deliver(next_frame());
      if (sent % 50 == 0) pass(1ms);
    }
    return std::tuple(host.stack.pool.used(), count(Count::connections), heap_bytes());
  };
  const auto [pool, connections, heap] = wave(kFirstWave);
  ASSERT_GT(heap, 0);
  for (int later = 0; later < 2; ++later) {
    const auto [later_pool, later_connections, later_heap] = wave(10 * kFirstWave);
    EXPECT_LE(later_pool, pool);
    EXPECT_LE(later_connections, connections);
    EXPECT_LE(later_heap, heap + kHeapSlack);
  }
  // Ten challenges a second, for one second and a bit.
  EXPECT_LE(count(Count::challenges_sent), 11);

  send("A 1+10 ack 1", "");
  write(10, "A 1+10 ack 11");
  EXPECT_TRUE(victim.got_stream(10) && !victim.ended);
  use(kNewcomerPort);
  establish();
  write(10, "A 1+10 ack 1");
}

std::string Flood::from_anywhere(tcp::Segment segment) {
  Peer forged;
  forged.addresses.source = {between(0x0B00'0000, 0x7E00'0000)};
  segment.source_port = static_cast<std::uint16_t>(between(1, kVictimPort - 1));
  segment.sequence = {between(0, UINT32_MAX)};
  segment.acknowledgement = {between(0, UINT32_MAX)};
  return forged.frame_of(segment);
}

}  // namespace switchyard::testing
