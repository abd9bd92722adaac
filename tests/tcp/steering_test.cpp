// Connections and frames that pass between two shards, with each shard's turns chosen by the test.
#include "dataplane/tcp/tcp_transport.h"
#include "tests/support/noise.h"
#include "tests/tcp/script.h"

namespace switchyard::testing {
namespace {

using Kind = io::Event::Kind;

constexpr io::SocketId kSocket{3};
constexpr std::size_t kSteward = 0, kHome = 1;

// The device steers the peer's flow to one shard, and the connection is to move to the other.
class Handover : public ::testing::Test {
 protected:
  Handover() {
    for (std::uint16_t shard = 0; shard < 2; ++shard)
      shards.emplace_back(shared, shard, queue(shard), clock).accept(true);
    settle("who has 10.0.0.1");
    send("S 0", "SA 0 ack 1");
    send("A 1 ack 1", "");
    shards[kSteward].open(kSocket, handle);
  }

  Ethernet::Queue& queue(std::size_t shard) { return ethernet.queue(Ethernet::server, shard); }
  std::uint64_t count(std::size_t shard, Count which) {
    return shared.counters(shard)[which].get();
  }

  void poll(std::size_t shard) {
    for (const io::Event& event : shards[shard].poll({})) {
      if (event.kind == Kind::accepted) handle = event.handle;
      received += event.bytes;
      ended |= event.kind == Kind::ended;
      writable |= event.kind == Kind::writable;
    }
  }
  void settle(const Expected& expected) {
    for (std::size_t turn = 0; turn < 12; ++turn) poll(turn % 2);
    expected.check(peer.hear(ethernet.queue(Ethernet::client)));
  }
  void deliver(Bytes line) { queue(kSteward).deliver(peer.frame_of(peer.segment_of(line)), true); }
  void send(Bytes line, const Expected& expected) {
    deliver(line);
    settle(expected);
  }
  std::int64_t write(std::size_t size) {
    iovec part{const_cast<char*>(noise(1, size).data()), size};
    io::Send each{kSocket, {&part, 1}, size};
    shards[kHome].send({&each, 1});
    return each.sent;
  }
  void move() {
    shards[kHome].open(kSocket, shards[kSteward].detach(kSocket, kHome));
    shards[kHome].read(kSocket, io::Reading::on);
  }
  void expect_nothing_left() {
    for (std::size_t shard = 0; shard < 2; ++shard) {
      EXPECT_EQ(count(shard, Count::connections) + count(shard, Count::memory_bytes) +
                    shards[shard].forwards() + queue(shard).kept_frames(),
                0);
    }
  }

  Random random{1};
  SimulatedClock clock;
  Ethernet ethernet{random, clock, {.queues = 2}, {}};
  Doorbell doorbells[2];
  tcp::SharedState shared{usual_host(), std::array{&doorbells[0], &doorbells[1]}};
  std::deque<tcp::TcpTransport> shards;
  Peer peer;
  io::Handle handle{};
  std::string received;
  bool ended = false;
  bool writable = false;
};

TEST_F(Handover, TakesUnreadBytesAndThoseBeyondAGapAlong) {
  send("A 1+10 ack 1", "");
  send("FA 21+10 ack 1", "A 1 ack 11 sack 21-31");
  move();
  send("A 11+10 ack 1", "A 1 ack 32");
  EXPECT_TRUE(received == noise(1, 30) && ended);
  EXPECT_EQ(shards[kSteward].forwards(), 1);
}

TEST_F(Handover, TakesAnOwedAcknowledgementAlong) {
  send("A 1+10 ack 1", "");
  move();
  settle("");
  clock.instant += 250us;
  settle("A 1 ack 11");
}

TEST_F(Handover, MakesASenderWaitUntilTheStateHasArrived) {
  move();
  EXPECT_EQ(write(10), 0);
  settle("");
  EXPECT_TRUE(writable);
  EXPECT_EQ(write(10), 10);
  settle("A 1+10 ack 1");
}

TEST_F(Handover, CarriesOutAHalfCloseThatCameBeforeTheState) {
  move();
  shards[kHome].finish_sending(kSocket);
  settle("FA 1 ack 1");
}

TEST_F(Handover, CarriesOutACloseThatCameBeforeTheState) {
  move();
  shards[kHome].close(kSocket);
  settle("FA 1 ack 1");
  send("FA 1 ack 2", "A 2 ack 2");
  clock.instant += 61s;
  settle("");
  expect_nothing_left();
}

TEST_F(Handover, ReportsAResetFromJustBeforeOrJustAfter) {
  send("R 1", "");
  move();
  settle("");
  EXPECT_TRUE(std::exchange(ended, false));
  shards[kHome].close(kSocket);

  settle("");
  send("S 0", "SA 0 ack 1");
  send("A 1 ack 1", "");
  shards[kSteward].open(kSocket, handle);
  move();
  send("R 1", "");
  EXPECT_TRUE(ended);
  shards[kHome].close(kSocket);
  settle("");
  expect_nothing_left();
}

TEST_F(Handover, GivesTheFlowBackWhenASynEndsItsTimeWait) {
  move();
  settle("");
  write(1000);
  shards[kHome].close(kSocket);
  settle("A 1+1000 ack 1, FA 1001 ack 1");
  send("FA 1 ack 1002", "A 1002 ack 2");
  const tcp::Sequence used_end = peer.host_initial + 1002;
  send("S 2", "SA 0 ack 3");
  EXPECT_TRUE(peer.host_initial >= used_end);
  EXPECT_EQ(count(kSteward, Count::half_open), 1);
  EXPECT_EQ(count(kHome, Count::connections) + shards[kSteward].forwards(), 0);
}

TEST_F(Handover, LetsEveryShardHearOfThePathMtu) {
  move();
  settle("");
  write(1000);
  queue(kSteward).deliver(peer.too_big_frame(1, 840));
  settle("A 1+1000 ack 1, A 1+800 ack 1, A 801+200 ack 1");
}

TEST_F(Handover, LendsOnlySoManyFramesToAShardThatHasStalled) {
  move();
  for (int frame = 0; frame < 3000; ++frame) deliver("A 1 ack 1");
  for (int turn = 0; turn < 20; ++turn) poll(kSteward);
  constexpr std::size_t kMostLent = tcp::Device::kMostKeptFrames - tcp::Steering::kFramesATurn;
  EXPECT_EQ(queue(kSteward).kept_frames(), kMostLent);
  EXPECT_EQ(shared.counters(kSteward)[Drop::steering_full].get(), 3000 - kMostLent);
  send("A 1 ack 1", "");
  send("A 1+10 ack 1", "");
  EXPECT_EQ(received, noise(1, 10));
  EXPECT_EQ(queue(kSteward).kept_frames(), 0);
}

TEST_F(Handover, SpreadsOnlySoMuchArpToAShardThatHasStalled) {
  const std::string frame = peer.arp_frame(tcp::arp::kReply, kServerAddress);
  for (int number = 0; number < 20'000; ++number) {
    queue(kSteward).deliver(frame);
    if (number % 200 == 0) poll(kSteward);
  }
  EXPECT_GT(shared.counters(kSteward)[Drop::steering_full].get(), 0);
  EXPECT_LT(count(kSteward, Count::memory_bytes), kMiB + 128 * kKiB);
}

}  // namespace
}  // namespace switchyard::testing
