// The whole broker on its own TCP/IP, over an Ethernet that loses, repeats, reorders and damages.
#include <gtest/gtest.h>

#include "tests/simulator/lan.h"
#include "tests/simulator/simulator.h"
#include "tests/support/noise.h"
#include "tests/support/seeds.h"

namespace switchyard::testing {
namespace {

using namespace std::chrono_literals;
using tcp::Count;

constexpr Duration kArpTime = 100ms;
constexpr Duration kConnectTimeout = 3min;
constexpr std::size_t kLeastBytesAClient = 20 * kKiB;
constexpr std::size_t kMostBytesUnderWay = kMiB;

struct Plan {
  std::size_t residents;
  std::size_t bytes_each;
  std::size_t largest_message;
  std::size_t visitors;
  Weather weather;
};

ShardSettings draw_shards(Random& random) {
  ShardSettings settings = usual_settings();
  settings.shards = random.between(1, 3);
  settings.seed = random.next();
  settings.limits.connect_timeout = kConnectTimeout;
  return settings;
}

// The clocks are set so that the first connection's numbers wrap early, in both directions.
LanSettings draw_lan(Random& random) {
  LanSettings lan{.steers = random.one_in(2), .offloads = random.one_in(2)};
  const auto vlan = static_cast<std::uint16_t>(random.one_in(2) ? 0 : random.between(1, 4094));
  for (tcp::Settings* side : {&lan.broker, &lan.clients}) {
    side->attachment.vlan = vlan;
    side->hash_seed = random.next();
    if (random.one_in(2)) side->receive_window_bytes = 2000 << random.below(6);
  }
  if (random.one_in(4)) lan.broker.max_half_open = 0;
  const auto margin = [&] { return static_cast<std::uint32_t>(random.between(500, 15'000)); };
  lan.broker_start =
      moment_before_wrap(lan.broker, {kClientAddress, Dialer::kFirstPort, kServerPort}, margin());
  lan.clients_start =
      moment_before_wrap(lan.clients, {kServerAddress, kServerPort, Dialer::kFirstPort}, margin());
  lan.broker_start -= kArpTime;
  lan.clients_start -= kArpTime;
  return lan;
}

// Residents stand in a ring, each publishing to the next. Visitors come and go as they please.
class Town : public Simulator {
 public:
  Town(Random& random, const LanSettings& settings, const Plan& plan)
      : Simulator(random, draw_shards(random), &settings), random_(random), plan_(plan),
        bakes_cookies_(settings.broker.max_half_open == 0) {}

  void play() {
    move_in();
    const Instant end = now() + 24h;
    while (!is_done() && !::testing::Test::HasFailure()) {
      ASSERT_LT(now(), end) << "stalled";
      for (std::size_t index = 0; index < residents_.size(); ++index) live(index);
      if (visitors_.size() < plan_.visitors && random_.one_in(3)) welcome();
      for (Client*& visitor : visitors_) {
        if (visitor != nullptr && random_.one_in(8)) leave(*std::exchange(visitor, nullptr));
      }
      pass_a_moment();
    }
    if (::testing::Test::HasFailure()) return;
    EXPECT_GT(lan().ethernet.wraps(Ethernet::client), 0);
    // A cookie owes nothing to the clock.
    EXPECT_TRUE(bakes_cookies_ || lan().ethernet.wraps(Ethernet::server) > 0);
    move_out();
    expect_nothing_left();
  }

 private:
  struct Resident {
    Client* client;
    std::size_t sent_bytes = 0;
    std::size_t delivered_bytes = 0;
    std::deque<Bytes> under_way;
  };

  static std::string topic_of(std::size_t index) { return "to/" + std::to_string(index); }
  std::string new_id() { return std::to_string(random_.next()); }

  // The first SYN meets no loss, since a later copy would get other numbers.
  void move_in() {
    const Weather& weather = plan_.weather;
    lan().ethernet.weather = {.strips_sack = weather.strips_sack,
                              .strips_timestamps = weather.strips_timestamps,
                              .strips_scaling = weather.strips_scaling};
    lan().clients.stack.interface.resolve(kServerAddress, lan().clients.stack.now);
    advance(kArpTime);
    for (std::size_t index = 0; index < plan_.residents; ++index) {
      Client& client = add_client({.id = new_id()});
      client.connect();
      // So that segments wait, or are still on their way, while the connection changes shards.
      client.publish({"nobody", std::string(noise(0, random_.below(9000))), 1});
      client.subscribe({topic_of(index)}, 1);
      client.wire().window_bytes = random_.one_in(2) ? 100 : 64 * kKiB;
      residents_.push_back({&client});
      settle();
      lan().ethernet.weather = weather;
    }
    for (const Resident& resident : residents_) {
      for (int second = 0; resident.client->answers.size() < 3; ++second, advance(1s))
        ASSERT_LT(second, 1000) << "no SUBACK";
    }
  }

  bool is_done() const {
    for (const Resident& each : residents_) {
      if (each.delivered_bytes < plan_.bytes_each || each.client->unacknowledged() != 0)
        return false;
    }
    return visitors_.size() == plan_.visitors;
  }

  void live(std::size_t index) {
    Resident& resident = residents_[index];
    const std::size_t next = (index + 1) % residents_.size();
    ASSERT_TRUE(resident.client->is_connected());
    if (random_.one_in(resident.client->reads ? 30 : 10)) resident.client->reads ^= true;
    for (const Letter& letter : std::exchange(residents_[next].client->letters, {})) {
      ASSERT_FALSE(resident.under_way.empty());
      ASSERT_TRUE(letter.payload == resident.under_way.front() && letter.qos == 1);
      resident.delivered_bytes += letter.payload.size();
      resident.under_way.pop_front();
    }
    for (std::size_t count = random_.below(8);
         count != 0 && resident.sent_bytes < plan_.bytes_each &&
         resident.sent_bytes - resident.delivered_bytes < kMostBytesUnderWay;
         --count) {
      const std::size_t size = random_.between(1, random_.one_in(2) ? 100 : plan_.largest_message);
      resident.sent_bytes += size;
      const Bytes payload = resident.under_way.emplace_back(noise(random_.next(), size));
      resident.client->publish({topic_of(next), std::string(payload), 1});
    }
  }

  // Keep-alive is all that rids the broker of one whose reset was lost.
  void welcome() {
    Client& visitor = add_client({.id = new_id(), .keep_alive_seconds = 20});
    visitor.connect();
    if (random_.one_in(2)) visitor.subscribe({"to/#"}, 1);
    if (random_.one_in(2)) visitor.publish({"nobody", std::string(random_.below(9000), 'v'), 1});
    visitor.reads = !random_.one_in(4);
    visitors_.push_back(&visitor);
    if (random_.one_in(2)) return;
    // Its end follows its CONNECT closely enough to meet the handover.
    const std::uint64_t accepted = fabric().total(Stat::accepted);
    advance(std::max(0ns, 3 * plan_.weather.delay - 5us));
    while (fabric().total(Stat::accepted) == accepted && step()) continue;
    for (std::size_t steps = random_.below(6); steps != 0; --steps) step();
    leave(*std::exchange(visitors_.back(), nullptr));
  }

  void leave(Client& client) {
    client.reads = true;
    switch (random_.below(4)) {
      case 0: return client.disconnect();
      case 1: return client.drop(random_.below(2 * client.wire().to_broker.size() + 1));
      case 2: client.wire().client_finished = true; break;
      default: client.wire().client_reset = true;
    }
    departed_.push_back(&client);
  }

  void pass_a_moment() {
    if (random_.one_in(4)) {
      for (std::size_t steps = random_.below(20); steps != 0; --steps) step();
    } else {
      advance(Duration(100us) * (1 << random_.below(15)));
    }
  }

  void move_out() {
    for (Client* const visitor : visitors_) {
      if (visitor != nullptr) leave(*visitor);
    }
    advance(10s);
    // Residents have no keep-alive, so the broker must be able to hear them go.
    lan().ethernet.weather.lost = 20;
    for (const Resident& resident : residents_) {
      EXPECT_TRUE(resident.client->letters.empty());
      resident.client->reads = true;
      resident.client->disconnect();
    }
    advance(kConnectTimeout);
    for (Client* const client : departed_) client->wire().client_reset = true;
    advance(4min);
  }

  void expect_nothing_left() {
    for (const Count count : {Count::connections, Count::half_open, Count::closing,
                              Count::time_wait, Count::memory_bytes}) {
      EXPECT_EQ(lan().total(count), 0) << static_cast<int>(count);
      EXPECT_EQ(lan().clients.counters[count].get(), 0) << static_cast<int>(count);
    }
    for (std::size_t shard = 0; shard < fabric().shards(); ++shard) {
      EXPECT_EQ(lan().transports[shard].forwards(), 0);
      EXPECT_EQ(lan().ethernet.queue(Ethernet::server, shard).kept_frames(), 0);
    }
    EXPECT_EQ(fabric().connections.load(), 0);
  }

  Random& random_;
  const Plan plan_;
  const bool bakes_cookies_;
  std::vector<Resident> residents_;
  std::vector<Client*> visitors_;  // Null once gone.
  std::vector<Client*> departed_;  // Those that have not closed.
};

TEST(LossyLan, DeliversEveryMessageOnceAndInOrderWhileOthersComeAndGo) {
  std::map<Count, std::uint64_t> seen;
  std::size_t seeds = 0;
  for_each_seed(100, [&](Random& random) {
    const Plan plan{random.between(1, 4), random.between(kLeastBytesAClient, 150 * kKiB), 20 * kKiB,
                    random.between(5, 25), Weather::draw(random)};
    Town town(random, draw_lan(random), plan);
    town.play();
    ++seeds;
    for (const Count count : {Count::frames_steered, Count::fast_recoveries, Count::timeouts,
                              Count::window_probes, Count::cookies_accepted, Count::challenges_sent,
                              Count::resets_received, Count::path_mtu_cuts}) {
      seen[count] += town.lan().total(count);
    }
  });
  if (seeds < 100) return;
  for (const auto& [count, total] : seen) EXPECT_GT(total, 0) << static_cast<int>(count);
}

TEST(LossyLan, CarriesAHundredMegabytesAtTwoPercentLoss) {
  for_each_seed(1, [](Random& random) {
    const Weather weather{
        .lost = 20, .duplicated = 10, .reordered = 20, .corrupted = 1, .stalls = 1, .delay = 200us};
    LanSettings lan = draw_lan(random);
    lan.broker.max_half_open = tcp::Settings().max_half_open;
    Town(random, lan, {2, 50 * kMiB, 200 * kKiB, 0, weather}).play();
  });
}

}  // namespace
}  // namespace switchyard::testing
