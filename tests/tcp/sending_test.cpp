// The send window, its probes, the retransmission timer and congestion control.
#include "tests/tcp/script.h"

namespace switchyard::testing {
namespace {

TEST(SendWindow, IsNeverExceeded) {
  Script s;
  s.peer->window = 2000;
  s.establish();
  s.write(5000, "A 1+1000x2 ack 1");
  s.send("A 1 ack 1001", "A 2001+1000 ack 1");
  s.send("A 1 ack 2001 win 0", "");
  s.send("A 1 ack 3001 win 3000", "A 3001+1000x2 ack 1");
}

TEST(SendWindow, IsScaledByAtMostFourteenBits) {
  const std::pair<std::uint8_t, const char*> rows[] = {{11, "A 1+1000x2 ack 1"},
                                                       {200, "A 1+1000x10 ack 1"}};
  for (const auto& [shift, sent] : rows) {
    Script s;
    s.peer->offer.window_shift = shift;
    s.peer->window = 1;
    s.establish();
    s.write(10'000, sent);
  }
}

TEST(SendWindow, IsNotScaledOnASyn) {
  Script s;
  s.peer->offer.window_shift = 10;
  s.inject(s.peer->arp_frame(tcp::arp::kReply, kServerAddress), "");
  s.connect("S 0");
  s.send("SA 0 ack 1 win 1000", "A 1 ack 1");
  s.write(5000, "A 1+1000 ack 1");
}

TEST(SendWindow, IgnoresNewsThatHasBeenOvertaken) {
  Script s;
  s.establish();
  s.write(10, "A 1+10 ack 1");
  s.send("A 11+10 ack 11 win 0", "A 11 ack 1 sack 11-21");
  s.send("A 1+10 ack 11 win 9000", "A 11 ack 21");
  s.send("A 21 ack 1 win 9000", "");
  s.write(10, "");
}

TEST(SendWindow, IsProbedLessAndLessOftenForAsLongAsThePeerAnswers) {
  Script s;
  s.peer->window = 0;
  s.establish();
  s.write(10, "");
  for (int probe = 0; probe < 30; ++probe) {
    s.after(std::min<Duration>(200ms * (1 << probe), 60s), "A 0 ack 1");
    s.send("A 1 ack 1", "");
  }
  s.send("A 1 ack 1 win 1000", "A 1+10 ack 1");
  s.after(200ms, "A 1+10 ack 1");
}

TEST(SendWindow, IsGivenUpOnWhenProbesGetNoAnswer) {
  Script s;
  s.peer->window = 0;
  s.establish();
  s.write(10, "");
  s.pass(10min);
  EXPECT_TRUE(s.peer->ended);
  EXPECT_EQ(s.count(Count::window_probes), tcp::Timeouts::kRetries);
}

TEST(SendWindow, ThatShrinksToNothingOverSentDataDoesNotEndTheConnection) {
  Script s;
  s.establish();
  s.write(10, "A 1+10 ack 1");
  for (int round = 0; round < 20; ++round) {
    s.send("A 1 ack 1 win 0", "");
    s.after(std::min<Duration>(200ms * (1 << round), 60s), "A 1+10 ack 1");
  }
}

TEST(SendWindow, ThatIsASliverIsUsedOnlyAfterAWait) {
  Script s;
  s.establish();
  s.send("A 1 ack 1 win 100", "");
  s.write(5000, "");
  s.after(200ms, "A 1+100 ack 1");
}

TEST(SendWindow, ThatOpensASliverAfterLongIsUsedAfterNoLongerAWait) {
  Script s;
  s.establish();
  s.send("A 1 ack 1 win 0", "");
  s.write(5000, "");
  s.pass(2min);
  s.send("A 1 ack 1 win 100", "");
  s.after(200ms, "A 1+100 ack 1");
}

TEST(SendQueue, TakesABoundedAmountAndSaysOnceWhenThereIsRoom) {
  Script s;
  s.establish();
  s.write(200'000, "A 1+1000x10 ack 1");
  EXPECT_EQ(s.peer->written, 64 * kKiB);
  for (int ack = 1001; ack <= 60'001; ack += 1000) {
    s.device().deliver(s.peer->frame_of(s.peer->segment_of("A 1 ack " + std::to_string(ack))));
    s.settle();
    if (ack == 10'001) {
      EXPECT_EQ(s.peer->writable_events, 0);
    }
  }
  EXPECT_EQ(s.peer->writable_events, 1);
}

TEST(SendQueue, WaitsForAFullDeviceAndLosesNothing) {
  Script s;
  s.establish();
  s.device().full_until = s.host.stack.now + 10ms;
  s.write(3000, "");
  s.send("A 101+10 ack 1", "");
  s.after(10ms, "A 1+988x3 ack 1 sack 101-111, A 2965+36 ack 1 sack 101-111");
  EXPECT_EQ(s.count(Count::segments_resent), 0);
}

TEST(RetransmissionTimer, FollowsTheSmoothedRoundTripAndItsVariation) {
  Script s;
  s.establish(400ms);
  s.write(10, "A 1+10 ack 1");
  s.wait(800ms, "");
  s.send("A 1 ack 11", "");
  s.write(10, "A 11+10 ack 1");
  // 7/8 of 400 and 1/8 of 800, and four times 3/4 of 200 and 1/4 of 400.
  s.after(450ms + 4 * 250ms, "A 11+10 ack 1");
}

TEST(RetransmissionTimer, DoublesUpToAMinuteAndThenGivesUp) {
  Script s;
  s.establish();
  s.write(10, "A 1+10 ack 1");
  s.after(200ms, "A 1+10 ack 1");
  // The next hop may have changed, so it is asked for too, at most once a second.
  for (int retry = 1; retry < 12; ++retry) {
    s.after(std::min<Duration>(200ms * (1 << retry), 60s),
            retry == 2 ? "A 1+10 ack 1" : "who has 10.0.0.2, A 1+10 ack 1");
  }
  s.after(60s, "RA 11 ack 1");
  EXPECT_TRUE(s.peer->ended);
}

TEST(RetransmissionTimer, StartsAnewOnProgressButNotOnNewData) {
  Script s;
  s.establish();
  s.write(10, "A 1+10 ack 1");
  s.write(10, "A 11+10 ack 1");
  s.wait(20ms, "");
  s.send("A 1 ack 11", "");
  s.wait(150ms, "");
  s.write(10, "A 21+10 ack 1");
  s.after(52ms, "A 11+20 ack 1");
}

TEST(RetransmissionTimer, StaysDoubledUntilAnUnambiguousMeasurement) {
  for (const bool timestamps : {false, true}) {
    Script s;
    s.peer->has_timestamps = timestamps;
    s.establish();
    s.write(10, "A 1+10 ack 1");
    s.after(200ms, "A 1+10 ack 1");
    s.send("A 1 ack 11", "");
    s.write(10, "A 11+10 ack 1");
    s.after(timestamps ? 200ms : 400ms, "A 11+10 ack 1");
  }
}

TEST(RetransmissionTimer, GivesAFastRetransmissionAWholeTimeout) {
  Script s;
  s.establish();
  s.write(4000, "A 1+1000x4 ack 1");
  s.wait(150ms, "");
  s.send("A 1 ack 1 sack 1001-4001", "A 1+1000 ack 1");
  s.after(200ms, "A 1+1000 ack 1");
}

TEST(Congestion, StartsAtTenSegmentsAndGrowsByAtMostTwoForEachAcknowledgement) {
  Script s;
  s.establish();
  s.write(60'000, "A 1+1000x10 ack 1");
  s.send("A 1 ack 1001", "A 10001+1000x2 ack 1");
  s.send("A 1 ack 6001", "A 12001+1000x7 ack 1");
}

TEST(Congestion, GainsNothingFromAcknowledgementsThatAreSplit) {
  Script s;
  s.establish();
  s.write(60'000, "A 1+1000x10 ack 1");
  for (int ack = 2; ack < 100; ++ack) s.send("A 1 ack " + std::to_string(ack), "");
}

TEST(Congestion, CollapsesOnATimeoutAndGrowsByASegmentARoundPastHalfTheFlight) {
  Script s;
  s.establish();
  s.write(6000, "A 1+1000x6 ack 1");
  s.after(200ms, "A 1+1000 ack 1");
  s.write(50'000, "");
  s.send("A 1 ack 1001", "A 1001+1000x2 ack 1");
  s.send("A 1 ack 3001", "A 3001+1000x3 ack 1");
  s.send("A 1 ack 4001", "A 6001+1000 ack 1");
  s.send("A 1 ack 5001", "A 7001+1000 ack 1");
  s.send("A 1 ack 6001", "A 8001+1000x2 ack 1");
}

TEST(Congestion, StartsAgainAfterAnIdleSpell) {
  for (const Duration idle : {100ms, 300ms}) {
    Script s;
    s.establish();
    s.write(10'000, "A 1+1000x10 ack 1");
    s.send("A 1 ack 10001", "");
    s.wait(idle, "");
    s.write(20'000, idle < 200ms ? "A 10001+1000x12 ack 1" : "A 10001+1000x10 ack 1");
  }
}

TEST(Congestion, DoesNotGrowAWindowThatIsNotUsed) {
  Script s;
  s.establish();
  s.write(2000, "A 1+1000x2 ack 1");
  s.send("A 1 ack 2001", "");
  s.write(20'000, "A 2001+1000x10 ack 1");
}

}  // namespace
}  // namespace switchyard::testing
