// Acknowledgements, reassembly, the receive window and timestamps.
#include "tests/tcp/script.h"

namespace switchyard::testing {
namespace {

using io::Reading;

tcp::Settings with_window(std::uint32_t bytes) {
  tcp::Settings settings = usual_host();
  settings.receive_window_bytes = bytes;
  return settings;
}

TEST(Acknowledgement, WaitsAQuarterOfAMillisecond) {
  Script s;
  s.establish();
  s.send("A 1+100 ack 1", "");
  s.wait(249us, "");
  s.send("A 101+100 ack 1", "");
  s.wait(1us, "A 1 ack 201");
  s.wait(1h, "");
}

TEST(Acknowledgement, RidesOnTheReply) {
  Script s;
  s.establish();
  s.send("A 1+100 ack 1", "");
  s.write(4, "A 1+4 ack 101");
  s.wait(100ms, "");
}

TEST(Acknowledgement, GoesAtOnceForTheSecondFullSegment) {
  Script s;
  s.establish();
  s.send("A 1+1000 ack 1", "");
  s.send("A 1001+1000 ack 1", "A 1 ack 2001");
}

TEST(Acknowledgement, GoesAtOnceForEveryRepeat) {
  Script s;
  s.establish();
  s.send("A 1+100 ack 1", "");
  s.send("A 1+100 ack 1", "A 1 ack 101");
  s.send("A 1+10 ack 1", "A 1 ack 101");
  s.send("A 1+10 ack 1", "A 1 ack 101");
  EXPECT_TRUE(s.peer->got_stream(100));
}

TEST(Acknowledgement, AnswersAKeepAliveOfEitherKind) {
  for (const char* probe : {"A 0 ack 1", "A 0+1 ack 1"}) {
    Script s;
    s.establish();
    s.send(probe, "A 1 ack 1");
    EXPECT_TRUE(s.peer->got_stream(0));
  }
}

TEST(Reassembly, ReportsTheNewestRangeFirstAndDeliversInOrder) {
  Script s;
  s.establish();
  s.send("A 101+100 ack 1", "A 1 ack 1 sack 101-201");
  s.send("A 501+100 ack 1", "A 1 ack 1 sack 501-601 sack 101-201");
  s.send("A 301+100 ack 1", "A 1 ack 1 sack 301-401 sack 501-601 sack 101-201");
  s.send("A 401+100 ack 1", "A 1 ack 1 sack 301-601 sack 101-201");
  EXPECT_TRUE(s.peer->got_stream(0));
  s.send("A 1+100 ack 1", "A 1 ack 201 sack 301-601");
  s.send("A 151+200 ack 1", "A 1 ack 601");
  EXPECT_TRUE(s.peer->got_stream(600));
  EXPECT_EQ(s.host.stack.pool.used(), 0);
}

TEST(Reassembly, SendsNoSackUnlessItWasAgreed) {
  Script s;
  s.peer->offer.sack = false;
  s.establish();
  s.send("A 101+100 ack 1", "A 1 ack 1");
  s.send("A 1+100 ack 1", "A 1 ack 201");
}

TEST(Reassembly, FitsThreeBlocksBesideTimestampsAndTakesThemOutOfTheMss) {
  Script s;
  s.peer->has_timestamps = true;
  s.establish();
  for (const char* line : {"A 3+1 ack 1", "A 5+1 ack 1", "A 7+1 ack 1", "A 9+1 ack 1"})
    s.device().deliver(s.peer->frame_of(s.peer->segment_of(line)));
  s.settle();
  s.write(1920, "A 1+960x2 ack 1 sack 9-10 sack 7-8 sack 5-6");
}

TEST(Reassembly, NeverReplacesBytesThatItHasTaken) {
  Script s;
  s.establish();
  s.send("A 1+100 ack 1", "");
  s.send("A 201+200 ack 1", "A 1 ack 101 sack 201-401");
  s.send("A 1+100 ack 1 forged", "A 1 ack 101 sack 201-401");
  s.send("A 251+100 ack 1 forged", "A 1 ack 101 sack 201-401");
  s.send("A 101+100 ack 1", "A 1 ack 401");
  EXPECT_TRUE(s.peer->got_stream(400));
}

TEST(Reassembly, KeepsWhatItHasReportedWhenTheSegmentThatFillsTheGapDisagrees) {
  Script s;
  s.establish();
  s.send("A 101+100 ack 1", "A 1 ack 1 sack 101-201");
  tcp::Segment filler = s.peer->segment_of("A 1+300 ack 1");
  std::string bytes(filler.payload);
  filler.payload = bytes.replace(100, 100, 100, 'x');
  s.inject(s.peer->frame_of(filler), "A 1 ack 301");
  EXPECT_TRUE(s.peer->got_stream(300));
}

TEST(ReceiveWindow, ClosesWhileNobodyReadsAndIsAnnouncedWhenItOpens) {
  Script s(with_window(2500));
  s.peer->reads = false;
  s.establish();
  s.send("A 1+1400 ack 1", "A 1 ack 1401");
  EXPECT_EQ(s.peer->last.segment.window, 1100);
  s.send("FA 1401+1400 ack 1", "A 1 ack 2501");
  EXPECT_EQ(s.peer->last.segment.window, 0);
  s.send("A 2501+1 ack 1", "A 1 ack 2501");
  s.read(Reading::on, "A 1 ack 2501");
  EXPECT_EQ(s.peer->last.segment.window, 2500);
  EXPECT_TRUE(s.peer->got_stream(2500) && !s.peer->ended);
}

TEST(ReceiveWindow, StillTakesAcknowledgementsAndResetsWhileClosed) {
  Script s(with_window(1200));
  s.peer->reads = false;
  s.establish();
  s.send("A 1+1200 ack 1", "A 1 ack 1201");
  s.write(10, "A 1+10 ack 1201");
  s.send("A 1201+1 ack 11", "A 11 ack 1201");
  s.wait(1min, "");
  s.send("R 1201", "");
  s.write(1, "failed");
}

TEST(ReceiveWindow, KeepsNothingFromBeyondItsEdge) {
  Script s(with_window(2000));
  s.establish();
  s.send("A 2002+100 ack 1", "A 1 ack 1");
  s.send("A 1951+100 ack 1", "A 1 ack 1 sack 1951-2001");
}

TEST(ReceiveWindow, IsScaledOnceThatIsAgreed) {
  Script s;
  s.peer->offer.window_shift = 0;
  s.establish();
  s.send("A 200001+10 ack 1", "A 1 ack 1 sack 200001-200011");
  EXPECT_EQ(s.peer->last.segment.window, 256 * kKiB >> 5);
}

TEST(Reading, OnceGivesOneEvent) {
  Script s;
  s.peer->reads = false;
  s.establish();
  s.read(Reading::once, "");
  s.send("A 1+10 ack 1", "");
  s.send("FA 11+10 ack 1", "A 1 ack 22");
  EXPECT_TRUE(s.peer->got_stream(10));
  s.read(Reading::once, "");
  EXPECT_TRUE(s.peer->got_stream(20) && !s.peer->ended);
  s.read(Reading::once, "");
  EXPECT_TRUE(s.peer->ended);
}

TEST(Timestamps, EchoTheSegmentThatTheAcknowledgementHasWaitedLongestFor) {
  Script s;
  s.peer->has_timestamps = true;
  s.establish();
  const std::tuple<const char*, const char*, std::uint32_t> rows[] = {
      {"A 1+600 ack 1 ts 1001", "", 1000},
      {"A 601+600 ack 1 ts 1002", "A 1 ack 1201", 1001},
      {"A 1301+100 ack 1 ts 1004", "A 1 ack 1201 sack 1301-1401", 1001},
      {"A 1201+100 ack 1 ts 1003", "A 1 ack 1401", 1003},
  };
  for (const auto& [line, answer, echo] : rows) {
    s.send(line, answer);
    EXPECT_EQ(s.peer->last.segment.echo.value, echo) << line;
  }
}

TEST(Timestamps, TickEachMillisecondFromAnOffsetOfTheFlowsOwn) {
  Script s;
  s.use(1).has_timestamps = true;
  s.establish();
  const tcp::Sequence other = s.peer->last.segment.timestamp;
  s.use(2).has_timestamps = true;
  s.establish();
  const tcp::Sequence first = s.peer->last.segment.timestamp;
  EXPECT_NE(first.value, other.value);
  s.wait(1234ms, "");
  s.write(1, "A 1+1 ack 1");
  EXPECT_EQ(s.peer->last.segment.timestamp - first, 1234);
}

TEST(Timestamps, KeepOutOldSegmentsEvenAcrossTheirOwnWrap) {
  Script s;
  s.peer->has_timestamps = true;
  s.peer->timestamp = UINT32_MAX;
  s.establish();
  s.send("A 1+10 ack 1 ts 5", "");
  s.send("A 11+10 ack 1 ts -1 forged", "A 1 ack 11");
  s.peer->has_timestamps = false;
  s.send("A 11+10 ack 1 forged", "");
  EXPECT_TRUE(s.peer->got_stream(10));
  EXPECT_EQ(s.count(Drop::bad_timestamp), 2);
}

TEST(Timestamps, DoNotStandInTheWayOfAReset) {
  Script s;
  s.peer->has_timestamps = true;
  s.establish();
  s.send("R 1 ts 1", "");
  EXPECT_TRUE(s.peer->ended);
}

TEST(Timestamps, AreForgottenAfterTwentyFourIdleDays) {
  Script s;
  s.peer->has_timestamps = true;
  s.establish();
  s.wait(24 * 24h - 1min, "");
  s.send("A 1+10 ack 1 ts 1", "A 1 ack 1");
  s.wait(2min, "");
  s.send("A 1+10 ack 1 ts 1", "");
  EXPECT_TRUE(s.peer->got_stream(10));
}

TEST(Timestamps, CannotBePushedAheadByASegmentThatIsRefused) {
  Script s;
  s.peer->has_timestamps = true;
  s.establish();
  s.send("A 1 ack 5000 ts 900000", "A 1 ack 1");
  s.send("A 1+10 ack 1 ts 1001", "");
  EXPECT_TRUE(s.peer->got_stream(10));
}

}  // namespace
}  // namespace switchyard::testing
