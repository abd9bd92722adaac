// Floods of hostile frames, and the bound on each table.
#include "dataplane/tcp/ip/checksum.h"
#include "tests/support/noise.h"
#include "tests/tcp/flood.h"

namespace switchyard::testing {
namespace {

TEST_F(Flood, OfSynsIsMetWithCookies) {
  const tcp::Segment syn = victim.segment_of("S 0");
  withstand([&] { return from_anywhere(syn); });
  EXPECT_EQ(count(Count::half_open), 100);
  EXPECT_EQ(count(Count::cookies_sent), 21 * kFirstWave - 100 + 1);
  EXPECT_EQ(count(Count::cookies_accepted), 1);
}

TEST_F(Flood, OfGuessedCookiesOpensNothing) {
  const tcp::Segment kinds[] = {victim.segment_of("S 0"), victim.segment_of("A 0+100")};
  withstand([&] { return from_anywhere(random.pick(kinds)); });
  EXPECT_EQ(count(Count::cookies_accepted), 1);
}

TEST_F(Flood, OfResetsOutsideTheWindowOrInexactEndsNothing) {
  const tcp::Segment exact = victim.segment_of("R 1");
  withstand([&] {
    tcp::Segment reset = exact;
    reset.sequence = exact.sequence + between(1, random.one_in(2) ? UINT16_MAX : UINT32_MAX);
    return victim.frame_of(reset);
  });
}

TEST_F(Flood, OfSynsOnALiveFlowEndsNothing) {
  const tcp::Segment exact = victim.segment_of("S 1");
  withstand([&] {
    tcp::Segment syn = exact;
    syn.sequence = exact.sequence + between(0, random.one_in(2) ? 100 : UINT32_MAX);
    return victim.frame_of(syn);
  });
}

TEST_F(Flood, OfDataWithForgedAcknowledgementsInjectsNothing) {
  const tcp::Segment exact = victim.segment_of("FA 1+100 ack 1 forged");
  withstand([&] {
    tcp::Segment forged = exact;
    forged.sequence = exact.sequence + between(0, 100);
    forged.acknowledgement = exact.acknowledgement + between(1, UINT32_MAX - UINT16_MAX);
    forged.window = 0;
    return victim.frame_of(forged);
  });
}

TEST_F(Flood, OfOverlappingSegmentsThatDisagreeIsKeptOnce) {
  const tcp::Segment first = attacker.segment_of("A 2 ack 1");
  withstand([&] {
    tcp::Segment piece = first;
    piece.sequence = first.sequence + between(0, 20) * 500;
    piece.payload = noise(random.next(), between(1, 1460) / 100 * 100);
    return attacker.frame_of(piece);
  });
  EXPECT_LT(host.stack.pool.used(), 20 * kKiB);
}

TEST_F(Flood, OfTinyScatteredSegmentsIsKeptToAFewRanges) {
  const tcp::Segment first = attacker.segment_of("A 2+1 ack 1");
  withstand([&] {
    tcp::Segment piece = first;
    piece.sequence = first.sequence + 2 * between(0, 30'000);
    return attacker.frame_of(piece);
  });
  EXPECT_LT(host.stack.pool.used(), 4 * kKiB);
}

TEST_F(Flood, OfTinyAdjacentSegmentsIsKeptToAFewPieces) {
  tcp::Segment piece = attacker.segment_of("A 60000+1 ack 1");
  withstand([&] {
    piece.sequence = piece.sequence - 1;
    return attacker.frame_of(piece);
  });
  EXPECT_LT(host.stack.pool.used(), 40 * kKiB);
}

// IP's own length and checksum agree with each cut, so that it reaches the header within.
TEST_F(Flood, OfHeadersCutAtEveryLengthIsDropped) {
  const std::string whole[] = {
      victim.frame_of(victim.segment_of("RA 1 ack 1 sack 1-2 sack 3-4 sack 5-6 sack 7-8")),
      victim.too_big_frame(1, 600)};
  std::size_t number = 0;
  withstand([&] {
    const std::string& chosen = whole[++number % 2];
    std::string frame = chosen.substr(0, number / 2 % chosen.size());
    if (frame.size() < 34) return frame;
    const auto seal = [&](std::size_t field, Bytes covered, std::uint64_t start) {
      if (field + 2 > frame.size()) return;
      tcp::write16(&frame[field], 0);
      put(&frame[field], bytes_of(static_cast<std::uint16_t>(~tcp::sum_of(covered, start))));
    };
    const Bytes body = Bytes(frame).substr(34);
    tcp::write16(&frame[16], frame.size() - 14);
    seal(24, {&frame[14], 20}, 0);
    if (number % 2 == 0) seal(50, body, tcp::pseudo_header_sum(&frame[14], body.size()));
    if (number % 2 == 1) seal(36, body, 0);
    return frame;
  });
  EXPECT_EQ(count(Drop::malformed), 21 * kFirstWave);
}

TEST_F(Flood, OfArpFromEveryAddressTakesNoMemory) {
  Peer stranger;
  stranger.addresses.source_mac = {{2, 0xBA, 0xD0}};
  withstand([&] {
    stranger.addresses.source = {kServerAddress.bits +
                                 between(2, random.one_in(2) ? 250 : 1 << 20)};
    return stranger.arp_frame(tcp::arp::kReply, kServerAddress);
  });
  EXPECT_TRUE(victim.last.addresses.destination_mac == victim.addresses.source_mac);
}

TEST(Limit, OfHalfOpenConnectionsHoldsOnlyWhileTheyLast) {
  tcp::Settings settings = usual_host();
  settings.max_half_open = 2;
  Script s(settings);
  for (std::uint16_t port = 1; port <= 4; ++port) {
    s.use(port);
    s.send("S 0", "SA 0 ack 1");
    EXPECT_EQ(s.count(Count::cookies_sent), port < 3 ? 0 : 1);
    if (port == 3) s.pass(70s);
  }
}

TEST(Limit, OfClosingConnectionsIsKeptByResetting) {
  tcp::Settings settings = usual_host();
  settings.max_closing = 2;
  Script s(settings);
  for (std::uint16_t port = 1; port <= 4; ++port) {
    s.use(port);
    s.establish();
    s.close(port <= 2 ? "FA 1 ack 1" : "RA 1 ack 1");
  }
  EXPECT_EQ(s.count(Count::connections), 2);
}

TEST(Limit, OfTimeWaitIsKeptByLeavingItOut) {
  tcp::Settings settings = usual_host();
  settings.max_time_wait = 2;
  Script s(settings);
  for (std::uint16_t port = 1; port <= 4; ++port) {
    s.use(port);
    s.establish();
    s.close("FA 1 ack 1");
    s.send("FA 1 ack 2", "A 2 ack 2");
  }
  EXPECT_EQ(s.count(Count::connections), 2);
}

TEST(Limit, OfMemoryHoldsAndStillLetsANewConnectionWork) {
  enum class Hoard { unread, beyond_a_gap, gap_filled_last, unacknowledged };
  constexpr std::uint16_t kHoarders = 40;
  for (const Hoard hoard :
       {Hoard::unread, Hoard::beyond_a_gap, Hoard::gap_filled_last, Hoard::unacknowledged}) {
    tcp::Settings settings = usual_host();
    settings.memory_bytes = 512 * kKiB;
    Script s(settings);
    for (std::uint16_t port = 1; port <= kHoarders; ++port) {
      s.use(port).reads = false;
      s.establish();
      tcp::Segment segment =
          s.peer->segment_of(hoard == Hoard::unread ? "A 1+1400 ack 1" : "A 2+1400 ack 1");
      for (int count = 0; count < 45 && hoard != Hoard::unacknowledged; ++count) {
        s.device().deliver(s.peer->frame_of(segment));
        segment.sequence = segment.sequence + 1400;
      }
      if (hoard == Hoard::gap_filled_last)
        s.device().deliver(s.peer->frame_of(s.peer->segment_of("A 1+1 ack 1")));
      if (hoard == Hoard::unacknowledged) s.host.send(s.peer->socket(), noise(1, 60'000));
      s.settle();
    }
    // Each connection is granted 4 KiB whatever is left.
    EXPECT_LE(s.host.stack.pool.used(), settings.memory_bytes + kHoarders * 4 * kKiB);
    EXPECT_GE(s.host.stack.pool.used(), settings.memory_bytes / 2);
    s.use(kHoarders + 1);
    s.establish();
    s.send("A 1+1400 ack 1", "A 1 ack 1401");
    s.write(3000, "A 1+1000x3 ack 1401");
    EXPECT_TRUE(s.peer->got_stream(1400));
  }
}

}  // namespace
}  // namespace switchyard::testing
