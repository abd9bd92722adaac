// Repairing loss, with SACK and without, and finding the path's MTU.
#include "tests/tcp/script.h"

namespace switchyard::testing {
namespace {

// Ten segments are in flight, and `waiting` bytes are behind them.
void fill(Script& s, bool sack, std::size_t waiting = 0) {
  s.peer->offer.sack = sack;
  s.establish();
  s.write(10'000 + waiting, "A 1+1000x10 ack 1");
}

TEST(Sack, SendsNewDataOnTwoDuplicatesAndResendsOnTheThird) {
  Script s;
  fill(s, true, 20'000);
  s.send("A 1 ack 1 sack 1001-2001", "A 10001+1000 ack 1");
  s.send("A 1 ack 1 sack 1001-3001", "A 11001+1000 ack 1");
  s.send("A 1 ack 1 sack 1001-4001", "A 1+1000 ack 1");
  EXPECT_EQ(s.count(Count::fast_recoveries), 1);
}

TEST(Sack, HalvesTheWindowOnceAndKeepsThePipeThatFull) {
  Script s;
  fill(s, true, 20'000);
  s.send("A 1 ack 1 sack 1001-4001", "A 1+1000 ack 1");
  s.send("A 1 ack 1 sack 1001-6001", "");
  s.send("A 1 ack 1 sack 1001-7001", "A 10001+1000 ack 1");
  s.send("A 1 ack 1 sack 1001-10001", "A 11001+1000x3 ack 1");
  s.send("A 1 ack 14001", "A 14001+1000x5 ack 1");
}

TEST(Sack, ResendsEveryHoleInOneRoundAndNothingElse) {
  Script s;
  fill(s, true);
  s.send("A 1 ack 1 sack 1001-2001 sack 3001-4001 sack 6001-10001",
         "A 1+1000 ack 1, A 2001+1000 ack 1, A 4001+1000x2 ack 1");
  s.send("A 1 ack 2001 sack 3001-4001 sack 6001-10001", "");
  s.send("A 1 ack 10001", "");
  s.wait(1min, "");
}

TEST(Sack, CountsSmallSegmentsByTheirDuplicates) {
  Script s;
  s.establish();
  s.write(40, "A 1+40 ack 1");
  s.send("A 1 ack 1 sack 11-21", "");
  s.send("A 1 ack 1 sack 11-31", "");
  s.send("A 1 ack 1 sack 11-41", "A 1+10 ack 1");
}

TEST(Sack, ToleratesSlightReordering) {
  Script s;
  fill(s, true);
  s.send("A 1 ack 1 sack 1001-3001", "");
  s.send("A 1 ack 3001", "");
  s.send("A 1 ack 3001 sack 4001-5001", "");
  s.send("A 1 ack 3001 sack 4001-6001", "");
}

TEST(Sack, RescuesALostTailOnce) {
  Script s;
  fill(s, true);
  s.send("A 1 ack 1 sack 1001-8001", "A 1+1000 ack 1");
  s.send("A 1 ack 8001", "A 9001+1000 ack 1");
  s.send("A 1 ack 8001", "");
  s.send("A 1 ack 8001 sack 9001-10001", "A 8001+1000 ack 1");
}

TEST(Sack, IgnoresBlocksThatSayNothingNewOrCannotBeTrue) {
  for (const char* block : {"1001-2001", "1-5001", "5001-10002", "9001-2001", "-5000-5001",
                            "20001-30001", "2147483649-5001", "5001-5001"}) {
    Script s;
    fill(s, true);
    for (int repeat = 0; repeat < 5; ++repeat) s.send(std::string("A 1 ack 1 sack ") + block, "");
  }
}

TEST(Sack, IsNotTrustedAfterATimeout) {
  Script s;
  fill(s, true);
  s.send("A 1 ack 1 sack 1001-3001", "");
  s.after(200ms, "A 1+1000 ack 1");
  s.send("A 1 ack 1001", "A 1001+1000x2 ack 1");
}

TEST(Sack, SparesWhatIsReportedAfterATimeout) {
  Script s;
  fill(s, true);
  s.after(200ms, "A 1+1000 ack 1");
  s.send("A 1 ack 1001 sack 2001-9001", "A 1001+1000 ack 1, A 9001+1000 ack 1");
}

TEST(NewReno, ResendsOnTheThirdDuplicateAndOnEachPartialAcknowledgement) {
  Script s;
  fill(s, false);
  s.send("A 1 ack 1", "");
  s.send("A 1 ack 1", "");
  s.send("A 1 ack 1", "A 1+1000 ack 1");
  s.send("A 1 ack 1", "");
  s.send("A 1 ack 4001", "A 4001+1000 ack 1");
  s.send("A 1 ack 10001", "");
  s.write(20'000, "A 10001+1000x5 ack 1");
  EXPECT_EQ(s.count(Count::fast_recoveries), 1);
}

TEST(NewReno, SendsNewDataAsDuplicatesShowSegmentsLeaving) {
  Script s;
  fill(s, false, 20'000);
  for (const char* sent : {"A 10001+1000 ack 1", "A 11001+1000 ack 1", "A 1+1000 ack 1", "", "", "",
                           "", "A 12001+1000 ack 1", "A 13001+1000 ack 1"}) {
    s.send("A 1 ack 1", sent);
  }
}

TEST(NewReno, DoesNotTakeDataOrWindowUpdatesOrSackForDuplicates) {
  Script s;
  fill(s, false);
  for (const char* line :
       {"A 1 ack 1 win 60000", "A 1 ack 1 win 61000", "A 1 ack 1 win 62000", "A 1+1 ack 1",
        "A 2+1 ack 1", "A 3+1 ack 1", "A 4 ack 1 sack 1001-9001"}) {
    s.send(line, "");
  }
}

TEST(NewReno, DoesNotTakeTheEchoesOfItsOwnNeedlessCopiesForANewLoss) {
  Script s;
  fill(s, false, 20'000);
  s.after(200ms, "A 1+1000 ack 1");
  s.send("A 1 ack 1001", "A 1001+1000x2 ack 1");
  s.send("A 1 ack 3001", "A 3001+1000x3 ack 1");
  s.send("A 1 ack 10001", "A 10001+1000x4 ack 1");
  for (int echo = 0; echo < 3; ++echo)
    s.device().deliver(s.peer->frame_of(s.peer->segment_of("A 1 ack 10001")));
  s.settle();
  EXPECT_EQ(s.count(Count::fast_recoveries), 0);
  for (int copy = 0; copy < 4; ++copy)
    s.device().deliver(s.peer->frame_of(s.peer->segment_of("A 1 ack 11001")));
  s.settle();
  EXPECT_EQ(s.count(Count::fast_recoveries), 1);
}

TEST(PathMtu, ShrinksSegmentsAndResendsAtOnceWithTheSameWindow) {
  Script s;
  fill(s, true);
  s.inject(s.peer->too_big_frame(1, 840), "A 1+800x12 ack 1, A 9601+400 ack 1");
  s.inject(s.peer->too_big_frame(1001, 840), "");
}

TEST(PathMtu, NeverMakesSegmentsTiny) {
  Script s;
  s.establish();
  s.write(1000, "A 1+1000 ack 1");
  s.inject(s.peer->too_big_frame(1, 68), "A 1+536 ack 1, A 537+464 ack 1");
}

TEST(PathMtu, IgnoresAReportThatQuotesNothingInFlightOrWouldRaiseIt) {
  const std::pair<std::uint32_t, std::uint16_t> rows[] = {{0, 840}, {10'001, 840}, {1, 1400}};
  for (const auto& [sequence, mtu] : rows) {
    Script s;
    fill(s, true);
    s.inject(s.peer->too_big_frame(sequence, mtu), "");
  }
}

TEST(PathMtu, IsTriedAgainAfterTenMinutes) {
  Script s;
  s.establish();
  s.write(1000, "A 1+1000 ack 1");
  s.inject(s.peer->too_big_frame(1, 840), "A 1+800 ack 1, A 801+200 ack 1");
  s.send("A 1 ack 1001", "");
  s.wait(9min, "");
  s.write(1000, "A 1001+800 ack 1, A 1801+200 ack 1");
  s.send("A 1 ack 2001", "");
  s.wait(2min, "");
  s.write(1, "A 2001+1 ack 1");
  s.send("A 1 ack 2002", "");
  s.write(1000, "A 2002+1000 ack 1");
}

TEST(PathMtu, IsGuessedWhenLargeSegmentsVanishInSilence) {
  Script s;
  s.establish();
  s.write(1000, "A 1+1000 ack 1");
  s.pass(2s);
  s.wait(2s, "who has 10.0.0.2, A 1+536 ack 1");
}

}  // namespace
}  // namespace switchyard::testing
