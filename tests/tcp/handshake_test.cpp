// Opening connections, from either end and by cookie.
#include <set>

#include "tests/tcp/script.h"

namespace switchyard::testing {
namespace {

tcp::Settings always_cookies() {
  tcp::Settings settings = usual_host();
  settings.max_half_open = 0;
  return settings;
}

void learn_peer(Script& s) { s.inject(s.peer->arp_frame(tcp::arp::kReply, kServerAddress), ""); }

TEST(Handshake, AcceptsOnlyOnTheThirdSegment) {
  Script s;
  s.send("S 0", "SA 0 ack 1");
  EXPECT_FALSE(s.peer->accepted);
  EXPECT_EQ(s.count(Count::half_open), 1);
  s.send("A 1+10 ack 1", "");
  EXPECT_TRUE(s.peer->got_stream(10));
  EXPECT_EQ(s.count(Count::half_open), 0);
}

TEST(Handshake, AgreesOnlyToOptionsThatWereOffered) {
  for (const tcp::Settings& settings : {usual_host(), always_cookies()}) {
    for (int offered = 0; offered < 8; ++offered) {
      Script s(settings);
      const bool sack = (offered & 1) != 0, scales = (offered & 2) != 0;
      s.peer->offer = {1000, scales ? std::uint8_t{7} : tcp::SynOptions::kUnscaled, sack};
      s.peer->has_timestamps = (offered & 4) != 0;
      s.send("S 0", "SA 0 ack 1");
      const tcp::Segment& answer = s.peer->last.segment;
      EXPECT_TRUE(answer.offer.mss == 1460 && answer.window == 65535 && answer.offer.sack == sack &&
                  answer.offer.window_shift == (scales ? 5 : tcp::SynOptions::kUnscaled) &&
                  answer.has_timestamps == s.peer->has_timestamps &&
                  answer.echo.value == (answer.has_timestamps ? 1000 : 0))
          << offered;
    }
  }
}

TEST(Handshake, SizesSegmentsByTheOfferedMss) {
  const std::tuple<std::uint16_t, bool, std::size_t, const char*> rows[] = {
      {0, false, 600, "A 1+536 ack 1, A 537+64 ack 1"},
      {1, false, 100, "A 1+88 ack 1, A 89+12 ack 1"},
      {9000, false, 1500, "A 1+1460 ack 1, A 1461+40 ack 1"},
      {1460, true, 1500, "A 1+1448 ack 1, A 1449+52 ack 1"},
  };
  for (const auto& [mss, timestamps, size, sent] : rows) {
    Script s;
    s.peer->offer.mss = mss;
    s.peer->has_timestamps = timestamps;
    s.establish();
    s.write(size, sent);
  }
}

TEST(Handshake, AnswersARepeatedSynAgain) {
  Script s;
  s.send("S 0", "SA 0 ack 1");
  const tcp::Sequence first = s.peer->host_initial;
  s.wait(500ms, "");
  s.send("S 0", "SA 0 ack 1");
  EXPECT_TRUE(s.peer->host_initial == first);
}

TEST(Handshake, RepeatsItsAnswerAndThenForgetsInSilence) {
  Script s;
  s.send("S 0", "SA 0 ack 1");
  for (const Duration delay : {1s, 2s, 4s, 8s, 16s}) s.after(delay, "SA 0 ack 1");
  s.wait(40s, "");
  EXPECT_EQ(s.count(Count::connections), 0);
}

TEST(Handshake, StartsCautiouslyAfterALostAnswer) {
  Script s;
  s.send("S 0", "SA 0 ack 1");
  s.after(1s, "SA 0 ack 1");
  s.send("A 1 ack 1", "");
  s.write(5000, "A 1+1000 ack 1");
  s.after(3s, "A 1+1000 ack 1");
}

TEST(Handshake, LeavesDataOnASynToComeAgain) {
  Script s;
  s.send("S 0+10", "SA 0 ack 1");
  s.send("A 1+10 ack 1", "");
  EXPECT_TRUE(s.peer->got_stream(10));
}

TEST(Handshake, ResetsAWrongAcknowledgementAndWaitsForTheRightOne) {
  Script s;
  s.send("S 0", "SA 0 ack 1");
  s.send("A 1 ack 0", "R 0");
  s.send("A 1 ack 2", "R 2");
  EXPECT_FALSE(s.peer->accepted);
  s.send("A 1 ack 1", "");
  EXPECT_TRUE(s.peer->accepted);
}

TEST(Handshake, ForgetsAHalfOpenConnectionThatIsReset) {
  Script s;
  s.send("S 0", "SA 0 ack 1");
  s.send("R 1", "");
  s.wait(5s, "");
  EXPECT_EQ(s.count(Count::connections), 0);
}

TEST(Handshake, AnswersStrangersAsAClosedOrListeningPortMust) {
  const std::tuple<std::uint16_t, const char*, const char*> rows[] = {
      {99, "S 0", "RA 0 ack 1"},       {99, "F 5+10", "RA 0 ack 16"},
      {99, "A 5 ack 77", "R 77"},      {99, "R 5", ""},
      {99, "RA 5 ack 77", ""},         {kServerPort, "A 5 ack 77", "R 77"},
      {kServerPort, "F 5+10", ""},     {kServerPort, "SA 0 ack 77", "R 77"},
      {kServerPort, "RA 5 ack 7", ""}, {kServerPort, "SF 0", ""},
      {kServerPort, "SR 0", ""},       {kServerPort, "- 0", ""},
  };
  for (const auto& [port, line, answer] : rows) {
    Script s;
    s.peer->host_port = port;
    s.send(line, answer);
    EXPECT_EQ(s.count(Count::connections), 0) << line;
  }
}

TEST(Handshake, RefusesOnceAcceptingStops) {
  Script s;
  s.send("S 0", "SA 0 ack 1");
  s.host.stack.handshakes.accept(false);
  s.send("A 1 ack 1", "RA 1 ack 1");
  s.peer->host_initial = {};
  s.send("S 0", "RA 0 ack 1");
}

TEST(Handshake, DrawsFirstNumbersFromTheFlowTheKeyAndAFourMicrosecondClock) {
  std::set<std::uint32_t> high_halves;
  for (unsigned char key = 0; key < 2; ++key) {
    tcp::Settings settings = usual_host();
    settings.key[15] = key;
    Script s(settings);
    for (std::uint16_t port = 1; port <= 10; ++port) {
      s.use(port);
      s.send("S 0", "SA 0 ack 1");
      const tcp::Sequence first = s.peer->host_initial;
      high_halves.insert(first.value >> 16);
      s.send("R 1", "");
      s.wait(4ms, "");
      s.send("S 0", "SA 0 ack 1");
      EXPECT_EQ(s.peer->host_initial - first, 1000);
    }
  }
  EXPECT_EQ(high_halves.size(), 20);
}

TEST(Connect, FindsThePeerAndThenSendsWhatWaited) {
  Script s;
  s.connect("who has 10.0.0.2");
  s.write(10, "");
  learn_peer(s);
  s.after(1ms, "S 0");
  s.send("SA 0 ack 1", "A 1+10 ack 1");
  s.send("SA 0 ack 1", "A 11 ack 1");
}

TEST(Connect, DoesNotStakeTheHandshakeOnASegmentThatMayBeTooLarge) {
  Script s;
  learn_peer(s);
  s.connect("S 0");
  s.write(1000, "");
  s.send("SA 0 ack 1", "A 1 ack 1, A 1+1000 ack 1");
}

TEST(Connect, EndsOnlyOnAResetThatAcknowledgesItsSyn) {
  Script s;
  learn_peer(s);
  s.connect("S 0");
  s.send("R 0", "");
  s.send("RA 0 ack 2", "");
  s.send("SA 0 ack 2", "R 2");
  EXPECT_FALSE(s.peer->ended);
  s.send("RA 0 ack 1", "");
  EXPECT_TRUE(s.peer->ended);
}

TEST(Connect, TriesForThreeMinutes) {
  Script s;
  learn_peer(s);
  s.connect("S 0");
  s.pass(180s);
  EXPECT_FALSE(s.peer->ended);
  s.wait(5s, "");
  EXPECT_TRUE(s.peer->ended);
}

TEST(Connect, MeetsAPeerThatOpensAtTheSameTime) {
  Script s;
  learn_peer(s);
  s.connect("S 0");
  s.send("S 0", "SA 0 ack 1");
  s.send("SA 0 ack 1", "A 1 ack 1");
  s.write(10, "A 1+10 ack 1");
}

TEST(Cookie, KeepsNoStateAndYetRemembersTheOffer) {
  Script s(always_cookies());
  s.peer->offer = {1410, 3, true};
  s.send("S 0", "SA 0 ack 1");
  EXPECT_EQ(s.count(Count::connections), 0);
  s.wait(63s, "");
  s.send("A 1 ack 1 win 350", "");
  s.write(5000, "A 1+1400x2 ack 1");
  s.send("A 11+10 ack 1", "A 2801 ack 1 sack 11-21");
}

TEST(Cookie, IsWorthlessIfAnythingDiffers) {
  Script s(always_cookies());
  s.send("S 0", "SA 0 ack 1");
  for (int bit = 0; bit < 32; ++bit) {
    tcp::Segment forged = s.peer->segment_of("A 1 ack 1");
    forged.acknowledgement = tcp::Sequence{s.peer->host_initial.value ^ 1U << bit} + 1;
    s.inject(s.peer->frame_of(forged), "");
  }
  s.send("A 2 ack 1", "");
  const tcp::Sequence cookie = s.peer->host_initial;
  s.use(1).host_initial = cookie;
  s.send("A 1 ack 1", "");
  EXPECT_EQ(s.count(Count::connections), 0);
}

TEST(Cookie, GoesStaleEvenWhileOthersAreHandedOut) {
  Script s(always_cookies());
  s.use(1);
  s.send("S 0", "SA 0 ack 1");
  s.wait(128s, "");
  s.use(2);
  s.send("S 0", "SA 0 ack 1");
  s.use(1);
  s.send("A 1 ack 1", "");
  EXPECT_EQ(s.count(Count::connections), 0);
}

TEST(Cookie, DoesNotLoseAFirstSegmentThatTheSecondOvertakes) {
  Script s(always_cookies());
  s.send("S 0", "SA 0 ack 1");
  s.send("A 11+10 ack 1", "");
  EXPECT_FALSE(s.peer->accepted);
  s.send("A 1+20 ack 1", "");
  EXPECT_TRUE(s.peer->got_stream(20));
}

}  // namespace
}  // namespace switchyard::testing
