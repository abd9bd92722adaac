// Two stacks exchange streams in both directions at once, in bad weather.
#include <gtest/gtest.h>

#include "tests/simulator/clock.h"
#include "tests/simulator/host.h"
#include "tests/support/noise.h"
#include "tests/support/seeds.h"

namespace switchyard::testing {
namespace {

using namespace std::chrono_literals;
using tcp::Count;
using Kind = io::Event::Kind;

constexpr io::SocketId kSocket{0};
constexpr std::uint16_t kClientPort = 50'000;

// Sends its stream in fits and starts, half-closes, and closes once it has read the other's.
struct Talker {
  void act(Random& random, Instant now) {
    for (const io::Event& event : host.turn()) handle(event);
    if (!is_open) return;
    tcp::Sockets& sockets = host.stack.sockets;
    if (now >= next_whim) {
      const bool rests = random.one_in(8);
      sockets.read(kSocket, rests ? io::Reading::off : io::Reading::on);
      next_whim = now + Duration(1ms) * (1 << random.below(13));
      allowance += random.between(1, random.one_in(2) ? 300 : 200 * kKiB);
    }
    while (!awaits_room && sent < std::min(length, allowance)) {
      const Bytes bytes = noise(sent, std::min(std::min(length, allowance) - sent,
                                               random.between(1, random.one_in(2) ? 200 : 50'000)));
      const std::int64_t taken = host.send(kSocket, bytes);
      ASSERT_NE(taken, io::Send::kFailed);
      sent += taken;
      awaits_room = taken < bytes.size();
    }
    if (sent == length) sockets.finish_sending(sockets.at(kSocket));
    // Closing would start a clock that a slow reader could run out.
    if (sent == length && has_ended && sockets.is_drained()) {
      sockets.close(sockets.at(kSocket));
      is_open = false;
      next_whim = Instant::max();
    }
  }

  void handle(const io::Event& event) {
    if (event.kind == Kind::accepted) {
      ASSERT_FALSE(std::exchange(is_open, true) || has_ended);
      host.stack.sockets.open(kSocket, event.handle);
    } else if (event.kind == Kind::received) {
      ASSERT_TRUE(!has_ended && event.bytes == noise(received, event.bytes.size())) << received;
      received += event.bytes.size();
    } else {
      ASSERT_TRUE(event.kind == Kind::writable ? std::exchange(awaits_room, false)
                                               : !std::exchange(has_ended, true));
    }
  }

  Instant next_act() const {
    return std::min(host.next_turn(), is_open ? next_whim : Instant::max());
  }

  Host host;
  std::size_t length;
  std::size_t allowance = 0;
  std::size_t sent = 0;
  std::size_t received = 0;
  bool is_open = false;
  bool awaits_room = false;
  bool has_ended = false;
  Instant next_whim;
};

tcp::Settings draw_settings(Ethernet::Side side, Random& random) {
  tcp::Settings settings = settings_of(side);
  if (random.one_in(2)) settings.receive_window_bytes = 1000 << random.below(8);
  if (random.one_in(4)) settings.memory_bytes = 512 * kKiB;
  return settings;
}

TEST(ByteStream, ArrivesWholeInBothDirectionsWhateverOptionsAreAgreed) {
  for_each_seed(300, [](Random& random) {
    SimulatedClock clock;
    Ethernet ethernet(random, clock, {.offloads = random.one_in(2)}, {});
    const auto talker = [&](Ethernet::Side side, tcp::Flow flow) {
      const tcp::Settings settings = draw_settings(side, random);
      const auto margin = static_cast<std::uint32_t>(random.between(10, 20'000));
      return Talker{{ethernet.queue(side), settings, clock,
                     moment_before_wrap(settings, flow, margin) - clock.now()},
                    random.between(20'000, 400'000)};
    };
    const tcp::Flow flow{kServerAddress, kServerPort, kClientPort};
    Talker server = talker(Ethernet::server, {kClientAddress, kClientPort, kServerPort});
    Talker client = talker(Ethernet::client, flow);

    // The first SYN meets no loss, since a later copy would get other numbers.
    const Weather weather = Weather::draw(random);
    ethernet.weather = {.strips_sack = weather.strips_sack,
                        .strips_timestamps = weather.strips_timestamps,
                        .strips_scaling = weather.strips_scaling};
    client.host.stack.interface.resolve(kServerAddress, client.host.stack.now);
    server.host.turn();
    client.host.turn();
    client.host.connect(kSocket, flow);
    client.is_open = true;
    client.host.turn();
    ethernet.weather = weather;

    const auto connections = [&] {
      return server.host.stack.connections.all().size() +
             client.host.stack.connections.all().size();
    };
    for (const Instant end = clock.now() + 24h; connections() != 0 && !HasFailure();) {
      clock.instant = std::max(clock.now() + 1us, std::min(server.next_act(), client.next_act()));
      ASSERT_LT(clock.now(), end) << "stalled";
      for (Talker* const each : {&server, &client}) {
        if (each->next_act() <= clock.now()) each->act(random, clock.now());
      }
    }
    EXPECT_EQ(server.received, client.length);
    EXPECT_EQ(client.received, server.length);
    EXPECT_GT(ethernet.wraps(Ethernet::server), 0);
    EXPECT_GT(ethernet.wraps(Ethernet::client), 0);
    for (Talker* const each : {&server, &client}) {
      EXPECT_EQ(each->host.stack.pool.used(), 0);
      EXPECT_EQ(each->host.counters[Count::abandoned].get(), 0);
    }
  });
}

}  // namespace
}  // namespace switchyard::testing
