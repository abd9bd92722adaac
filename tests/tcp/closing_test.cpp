// Half-close, closing, TIME-WAIT and resets.
#include "tests/tcp/script.h"

namespace switchyard::testing {
namespace {

// The host closes first, after sending `size` bytes.
void reach_time_wait(Script& s, std::size_t size = 0) {
  s.establish();
  const std::string fin = std::to_string(size + 1), end = std::to_string(size + 2);
  if (size != 0) s.write(size, "A 1+" + std::to_string(size) + " ack 1");
  s.close("FA " + fin + " ack 1");
  s.send("FA 1 ack " + end, "A " + end + " ack 2");
  EXPECT_EQ(s.count(Count::time_wait), 1);
}

TEST(HalfClose, ByThePeerLeavesTheHostFreeToSend) {
  Script s;
  s.establish();
  s.send("FA 1+10 ack 1", "A 1 ack 12");
  EXPECT_TRUE(s.peer->got_stream(10) && s.peer->ended);
  s.wait(1h, "");
  s.write(10, "A 1+10 ack 12");
  s.close("FA 11 ack 12");
  s.send("A 12 ack 12", "");
  EXPECT_EQ(s.count(Count::connections), 0);
}

TEST(HalfClose, ByTheHostLeavesThePeerFreeToSend) {
  Script s;
  s.establish();
  s.finish_sending("FA 1 ack 1");
  s.write(1, "failed");
  s.send("A 1 ack 2", "");
  s.wait(1h, "");
  s.send("FA 1+10 ack 2", "A 2 ack 12");
  EXPECT_TRUE(s.peer->got_stream(10) && s.peer->ended);
  EXPECT_EQ(s.count(Count::time_wait), 1);
}

TEST(Fin, WaitsBehindDataAndIsResentWithIt) {
  Script s;
  s.peer->window = 1000;
  s.establish();
  s.write(1500, "A 1+1000 ack 1");
  s.close("");
  s.send("A 1 ack 1001", "FA 1001+500 ack 1");
  s.after(200ms, "FA 1001+500 ack 1");
  s.send("A 1 ack 1501", "");
  s.after(400ms, "FA 1501 ack 1");
}

TEST(Fin, BeyondAGapWaitsForTheData) {
  Script s;
  s.establish();
  s.send("FA 11+10 ack 1", "A 1 ack 1 sack 11-21");
  EXPECT_FALSE(s.peer->ended);
  s.send("A 1+10 ack 1", "A 1 ack 22");
  EXPECT_TRUE(s.peer->got_stream(20) && s.peer->ended);
}

TEST(Fin, EndsTheStreamWhateverFollows) {
  Script s;
  s.establish();
  s.send("FA 1 ack 1", "A 1 ack 2");
  s.send("A 2+10 ack 1", "A 1 ack 2");
  EXPECT_TRUE(s.peer->got_stream(0));
}

TEST(Fin, ThatDataOverrunsWasNotTheEnd) {
  Script s;
  s.establish();
  s.send("FA 11 ack 1", "A 1 ack 1");
  s.send("A 1+20 ack 1", "");
  EXPECT_TRUE(s.peer->got_stream(20) && !s.peer->ended);
}

TEST(Close, AtBothEndsAtOnceLeadsToTimeWait) {
  Script s;
  s.establish();
  s.close("FA 1 ack 1");
  s.send("FA 1 ack 1", "A 2 ack 2");
  EXPECT_EQ(s.count(Count::closing), 1);
  s.send("A 2 ack 2", "");
  EXPECT_EQ(s.count(Count::time_wait), 1);
}

TEST(Close, ResetsWhenDataIsLeftUnread) {
  Script s;
  s.peer->reads = false;
  s.establish();
  s.send("A 1+10 ack 1", "");
  s.close("RA 1 ack 11");
  EXPECT_EQ(s.count(Count::connections), 0);
}

TEST(Close, ResetsWhenDataComesAfterIt) {
  Script s;
  s.establish();
  s.close("FA 1 ack 1");
  s.send("A 1+10 ack 2", "RA 2 ack 11");
  EXPECT_EQ(s.count(Count::connections), 0);
}

TEST(Close, DoesNotWaitForeverForThePeersFin) {
  Script s;
  s.establish();
  s.close("FA 1 ack 1");
  s.send("A 1 ack 2", "");
  s.wait(59s, "");
  s.wait(2s, "RA 2 ack 1");
  EXPECT_EQ(s.count(Count::connections), 0);
}

TEST(Close, DoesNotWaitForeverForAWindow) {
  Script s;
  s.peer->window = 0;
  s.establish();
  s.write(10, "");
  s.close("");
  for (int second = 0; second < 120; ++second) {
    s.device().deliver(s.peer->frame_of(s.peer->segment_of("A 1 ack 1")));
    s.pass(1s);
  }
  EXPECT_EQ(s.count(Count::connections), 0);
}

TEST(TimeWait, LastsAMinuteFromTheLastFin) {
  Script s;
  reach_time_wait(s);
  s.wait(50s, "");
  s.send("FA 1 ack 2", "A 2 ack 2");
  s.wait(59s, "");
  EXPECT_EQ(s.count(Count::time_wait), 1);
  s.wait(3s, "");
  EXPECT_EQ(s.count(Count::time_wait), 0);
}

TEST(TimeWait, IsNotCutShortByAReset) {
  Script s;
  reach_time_wait(s);
  s.send("R 2", "");
  EXPECT_EQ(s.count(Count::time_wait), 1);
}

TEST(TimeWait, IsNotCutShortByAUserThatLeavesDataUnread) {
  Script s;
  s.peer->reads = false;
  s.establish();
  s.finish_sending("FA 1 ack 1");
  s.send("FA 1+10 ack 2", "A 2 ack 12");
  s.close("");
  EXPECT_EQ(s.host.stack.pool.used(), 0);
  s.send("FA 1+10 ack 2", "A 2 ack 12");
}

TEST(TimeWait, YieldsOnlyToASynThatCannotBeOld) {
  const std::tuple<bool, const char*, const char*> rows[] = {
      {false, "S 0", "A 2 ack 2"},         {false, "S 2", "SA 0 ack 3"},
      {true, "S 0 ts 1001", "SA 0 ack 1"}, {true, "S 0 ts 1000", "A 2 ack 2"},
      {true, "S 2 ts 1000", "SA 0 ack 3"}, {true, "S 2 ts 999", "A 2 ack 2"},
      {false, "SA 2 ack 2", "A 2 ack 2"},
  };
  for (const auto& [timestamps, line, answer] : rows) {
    Script s;
    s.peer->has_timestamps = timestamps;
    reach_time_wait(s);
    s.send(line, answer);
  }
}

TEST(TimeWait, IsFollowedByNumbersBeyondAllThatWereUsed) {
  Script s;
  reach_time_wait(s, 1000);
  const tcp::Sequence used_end = s.peer->host_initial + 1002;
  s.send("S 2", "SA 0 ack 3");
  EXPECT_TRUE(s.peer->host_initial >= used_end);
}

TEST(Reset, EndsAConnectionOnlyWithTheExactNumber) {
  const std::pair<const char*, const char*> rows[] = {
      {"R 2", "A 1 ack 1"}, {"R 65535", "A 1 ack 1"}, {"R 65536", ""},
      {"R 0", ""},          {"R -5+10", ""},          {"R 2147483649", ""},
  };
  for (const auto& [line, answer] : rows) {
    Script s;
    s.establish();
    s.send(line, answer);
    EXPECT_FALSE(s.peer->ended) << line;
    s.send("R 1", "");
    EXPECT_TRUE(s.peer->ended) << line;
  }
}

TEST(Reset, LeavesWhatWasReceivedToBeRead) {
  Script s;
  s.peer->reads = false;
  s.establish();
  s.send("A 1+10 ack 1", "");
  s.write(10, "A 1+10 ack 11");
  s.send("R 11", "");
  s.wait(1min, "");
  s.read(io::Reading::on, "");
  EXPECT_TRUE(s.peer->got_stream(10) && s.peer->ended);
}

TEST(Challenge, AnswersWhatABlindForgerMightSend) {
  for (const char* line : {"S 1", "S 500", "S 900000", "SA 1 ack 1", "A 1+10 ack 2", "FA 1 ack 2",
                           "A 1+10 ack -65535", "A 1+10 ack 2147483649", "A 900000 ack 1"}) {
    Script s;
    s.establish();
    s.send(line, "A 1 ack 1");
    EXPECT_TRUE(s.peer->got_stream(0) && !s.peer->ended) << line;
  }
}

TEST(Challenge, IsRationedForEachConnectionApart) {
  Script s;
  for (const std::uint16_t port : {std::uint16_t{1}, std::uint16_t{2}}) {
    s.use(port);
    s.establish();
    s.send("R 2", "A 1 ack 1");
    s.send("S 2", "");
  }
  s.wait(100ms, "");
  s.send("S 2", "A 1 ack 1");
}

}  // namespace
}  // namespace switchyard::testing
