// The limits of docs/tcp.md at their documented values, and one past them.
#include "tests/support/noise.h"
#include "tests/tcp/script.h"

namespace switchyard::testing {
namespace {

// One address has too few ports to fill a table.
void use_flow(Script& s, std::uint32_t number) {
  constexpr std::uint32_t kPorts = 1000;
  s.use(static_cast<std::uint16_t>(1 + number % kPorts)).addresses.source = {kClientAddress.bits +
                                                                             number / kPorts};
}

TEST(FullSize, TheSynPastTheHalfOpenConnectionsGetsACookieThatWorks) {
  Script s;
  for (std::uint32_t number = 0; number <= 1024 && !HasFailure(); ++number) {
    use_flow(s, number);
    s.send("S 0", "SA 0 ack 1");
    EXPECT_EQ(s.count(Count::cookies_sent), number < 1024 ? 0 : 1);
  }
  EXPECT_EQ(s.count(Count::half_open), 1024);
  s.send("A 1 ack 1", "");
  EXPECT_TRUE(s.peer->accepted);
}

TEST(FullSize, TheClosePastThoseThatStillDeliverResets) {
  Script s;
  for (std::uint32_t number = 0; number <= 65'536 && !HasFailure(); ++number) {
    use_flow(s, number);
    s.establish();
    s.close(number < 65'536 ? "FA 1 ack 1" : "RA 1 ack 1");
  }
  EXPECT_EQ(s.count(Count::connections), 65'536);
}

TEST(FullSize, TheClosePastThoseInTimeWaitLeavesItOut) {
  Script s;
  for (std::uint32_t number = 0; number <= 65'536 && !HasFailure(); ++number) {
    use_flow(s, number);
    s.establish();
    s.close("FA 1 ack 1");
    s.send("FA 1 ack 2", "A 2 ack 2");
    EXPECT_EQ(s.count(Count::time_wait), std::min(number + 1, 65'536U));
  }
  EXPECT_EQ(s.count(Count::connections), 65'536);
}

TEST(FullSize, AWidePathTakesFourMebibytesUnacknowledgedAndNoMore) {
  Script s;
  s.peer->offer.window_shift = 10;
  s.establish();
  std::size_t most_unacknowledged = 0;
  // Each acknowledgement widens the path by two segments, so it ends at about 3 MB.
  for (std::size_t acknowledged = 0; acknowledged < 3'000'000; acknowledged += 2000) {
    s.device().deliver(
        s.peer->frame_of(s.peer->segment_of("A 1 ack " + std::to_string(acknowledged + 1))));
    s.settle();
    s.peer->written += s.host.send(s.peer->socket(), noise(s.peer->written + 1, 10'000));
    s.settle();
    most_unacknowledged = std::max(most_unacknowledged, s.peer->written - acknowledged);
  }
  EXPECT_EQ(most_unacknowledged, 4 * kMiB);
}

TEST(FullSize, TheRangePastThoseOutOfOrderIsDropped) {
  for (const std::uint32_t ranges : {64, 65}) {
    Script s;
    s.establish();
    const auto deliver = [&](std::uint32_t sequence) {
      s.device().deliver(
          s.peer->frame_of(s.peer->segment_of("A " + std::to_string(sequence) + "+1 ack 1")));
      s.settle();
    };
    for (std::uint32_t range = 1; range <= ranges; ++range) deliver(2 * range);
    for (std::uint32_t gap = 0; gap < ranges; ++gap) deliver(2 * gap + 1);
    EXPECT_TRUE(s.peer->got_stream(ranges == 64 ? 128 : 129)) << ranges;
  }
}

TEST(FullSize, TheNeighbourPastTheMostReplacesOneWhoseConnectionGoesOn) {
  tcp::Settings settings = usual_host();
  settings.attachment.subnet = {kServerAddress, 16};
  Script s(settings);
  s.establish();
  const auto known = [&] {
    int count = 0;
    for (std::uint32_t number = 0; number <= 4096; ++number)
      count += s.host.stack.interface.route_to({kClientAddress.bits + number}) != nullptr ? 1 : 0;
    return count;
  };
  Peer neighbour;
  for (std::uint32_t number = 0; number < 4096; ++number) {
    neighbour.addresses.source = {kClientAddress.bits + number};
    s.inject(neighbour.arp_frame(tcp::arp::kReply, kServerAddress), "");
  }
  EXPECT_EQ(known(), 4096);

  neighbour.addresses.source = {kClientAddress.bits + 4096};
  neighbour.addresses.source_mac = {{2, 0xAA}};
  s.inject(neighbour.arp_frame(tcp::arp::kReply, kServerAddress), "");
  EXPECT_EQ(known(), 4096);
  EXPECT_EQ(s.host.stack.interface.route_to(kClientAddress), nullptr);
  s.write(10, "A 1+10 ack 1");
  EXPECT_TRUE(s.peer->last.addresses.destination_mac == s.peer->addresses.source_mac);
}

}  // namespace
}  // namespace switchyard::testing
