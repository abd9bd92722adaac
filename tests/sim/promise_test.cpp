// The promise, under default settings and small quotas: what was acknowledged reaches every
// subscription, group, view and stream that matched, and no session goes on with an untold gap.
#include <fmt/core.h>

#include "tests/sim/view_scene.h"

namespace switchyard::testing {
namespace {

class PromiseRun {
 public:
  explicit PromiseRun(Scenario& scene)
      : scene_(scene), random_(scene.random), cuts_power_(random_.one_in(2)),
        publisher_(random_.one_in(3) ? scene.connect_persistent() : scene.connect()),
        stream_(put_stream(scene, stream_on({"t/#"}))) {
    put_view(scene, 1, "map ?t/ to v/<path(1)>");
    for (const char* const filter : {"t/+", "t/+", "t/+", "t/0", "v/+", "v/+", "own/0", "own/1"})
      add_reader(filter, random_.one_in(2));
    // A crash ends a clean member's session, with all that its group has given to it.
    for (int member = 0; member < 3; ++member)
      add_reader(kGroup, member == 0 || cuts_power_ || random_.one_in(2));
  }

  void play() {
    for (int round = 0; round < 120; ++round) {
      const std::uint64_t choice = random_.below(40);
      if (choice < 20) publish_burst();
      if (choice >= 20 && choice < 38) disturb(readers_[random_.below(readers_.size())]);
      if (choice == 38) fill_disk_for_a_while();
      if (choice == 39 && cuts_power_) cut_power();
      for (std::uint64_t steps = random_.below(400); steps > 0 && scene_.step();) --steps;
    }
    for (int pass = 0; pass < 2; ++pass) {
      for (Reader& reader : readers_) wake(reader);
      revive_publisher();
      scene_.advance(3s);
    }
  }

  std::vector<std::string> faults() {
    for (const Answer& answer : publisher_.answers) {
      if (answer.type == PacketType::puback || answer.type == PacketType::pubrec)
        sent_.at(answer.packet_id - 1).reason = answer.reasons[0];
    }
    for (const Reader& reader : readers_) {
      if (reader.filter != kGroup) check_reader(reader);
    }
    check_group();
    std::set<std::size_t> recorded;
    for (const std::string& payload : browse(scene_, stream_).payloads())
      recorded.insert(std::stoul(payload));
    require_all("the stream", recorded);
    if (scene_.total(Stat::backlog_bytes) != 0 || !scene_.drive().names("backlog").empty())
      faults_.emplace_back("a backlog is left on disk");
    return faults_;
  }

 private:
  static constexpr const char* kGroup = "$share/g/t/+";

  struct Sent {
    std::string topic;
    int reason = -1;
  };
  // One life of a reader's subscription. All but the last have ended, and the reader knows it.
  struct Life {
    std::size_t first = 0;            // The first message that was published in it.
    std::size_t first_under_way = 0;  // From here on, earlier ones may have arrived in it.
    bool was_left = false;            // The client threw its session away, or a crash did.
  };
  struct Reader {
    Client* client;
    std::string filter;
    bool is_persistent;
    std::vector<Life> lives;
  };

  void add_reader(const std::string& filter, bool is_persistent) {
    Client::Options options{.id = fmt::format("reader-{}", random_.next()),
                            .version = random_.one_in(4) ? Version::v311 : Version::v5,
                            .clean_start = !is_persistent};
    if (options.version == Version::v5) {
      options.properties = receive_maximum(random_.between(1, 20)) +
                           (is_persistent ? expiry(mqtt::kSessionNeverExpires) : "");
    }
    wake(readers_.emplace_back(Reader{&scene_.add_client(options), filter, is_persistent}));
  }

  template <typename Done>
  void run_until(Done done) {
    for (int idle = 0; !done();) {
      if (scene_.step()) continue;
      SWITCHYARD_ASSERT(++idle < 1000);
      scene_.advance(10ms);
    }
  }

  // It reads again. If it has been disconnected it connects, and subscribes if its session is new.
  void wake(Reader& reader) {
    Client& client = *reader.client;
    client.reads = true;
    if (client.is_connected()) return;
    client.connect();
    client.wire().window_bytes = random_.one_in(2) ? kKiB : 64 * kKiB;
    run_until([&] { return client.connack.has_value(); });
    if (client.session_present) return;
    const std::size_t answers = client.reasons(PacketType::suback).size();
    const std::size_t first_under_way = sent_.size() - publisher_.unacknowledged();
    client.subscribe({reader.filter}, reader.filter == kGroup || random_.one_in(2) ? 1 : 2);
    run_until([&] { return client.reasons(PacketType::suback).size() > answers; });
    if (client.reasons(PacketType::suback).back() >= 0x80) faults_.emplace_back("refused a filter");
    reader.lives.push_back({sent_.size(), first_under_way});
  }

  void disturb(Reader& reader) {
    Client& client = *reader.client;
    // The first member keeps the group in being, unless it reaches its quota.
    const bool is_anchor = &reader == &readers_[readers_.size() - 3];
    if (!client.is_connected() || !client.reads) return wake(reader);
    if (is_anchor && !random_.one_in(4)) return;
    if (random_.one_in(2) || (!reader.is_persistent && reader.filter != kGroup)) {
      client.reads = false;
      return;
    }
    client.drop();
    reader.lives.back().was_left |= !reader.is_persistent;
  }

  // A member that has been away gives up its session, and so its backlog.
  void abandon_a_member() {
    Reader& reader = readers_[readers_.size() - random_.between(1, 2)];
    Client& client = *reader.client;
    if (client.is_connected()) client.drop();
    reader.lives.back().was_left = true;
    Client& usurper = scene_.add_client({.id = client.options.id});
    usurper.connect();
    run_until([&] { return usurper.connack.has_value(); });
    usurper.drop();
  }

  void revive_publisher() {
    if (publisher_.is_connected()) return;
    publisher_.connect();
    run_until([&] { return publisher_.connack.has_value(); });
  }

  void publish_burst(bool may_reconnect = true) {
    if (may_reconnect) revive_publisher();
    if (may_reconnect && random_.one_in(12)) abandon_a_member();
    if (!publisher_.is_connected()) return;
    const std::string topic =
        fmt::format("{}/{}", random_.one_in(3) ? "own" : "t", random_.below(2));
    const int qos = random_.one_in(4) ? 2 : 1;
    const bool is_large = random_.one_in(15);
    for (std::uint64_t left = is_large ? 1 : random_.between(1, 20); left > 0; --left) {
      const auto number = static_cast<int>(sent_.size());
      const std::size_t size = is_large ? random_.between(16'000, 80'000) : random_.below(800);
      publisher_.publish({topic, numbered(number, number + 1, size)[0], qos});
      sent_.push_back({topic});
    }
  }

  void fill_disk_for_a_while() {
    scene_.drive().capacity = scene_.drive().used_bytes() + random_.below(20'000);
    for (int burst = 0; burst < 4; ++burst) publish_burst(false);
    scene_.advance(300ms);
    scene_.drive().capacity = UINT64_MAX;
    scene_.advance(1s);
  }

  void cut_power() {
    for (Reader& reader : readers_) {
      reader.lives.back().was_left |= !reader.is_persistent;
      if (reader.client->is_connected()) reader.client->drop(0);
    }
    survive_power_cut(scene_);
  }

  static std::set<std::size_t> numbers_of(const Client& client) {
    std::set<std::size_t> numbers;
    for (const Letter& letter : client.letters) numbers.insert(std::stoul(letter.payload));
    return numbers;
  }

  bool is_owed(std::size_t number, Bytes filter) const {
    const std::string& topic = sent_[number].topic;
    return sent_[number].reason == 0 &&
           (filter == topic || (filter.ends_with('+') && topic.starts_with("t/")));
  }

  // A life that has ended may lack its last messages. Where nobody else subscribes, even those must
  // have been answered with 0x10.
  void check_reader(const Reader& reader) {
    const std::set<std::size_t> got = numbers_of(*reader.client);
    for (auto life = reader.lives.begin(); life != reader.lives.end(); ++life) {
      const bool is_last = std::next(life) == reader.lives.end();
      const std::size_t end = is_last ? sent_.size() : std::next(life)->first;
      // A publisher that sends again may change the order, and a repeat at QoS 2 never gets 0x10.
      const bool is_in_order = publisher_.options.clean_start;
      const bool is_exact =
          is_last || (reader.filter.starts_with("own") && !life->was_left && is_in_order);
      std::optional<std::size_t> missed;
      for (std::size_t number = life->first; number < end; ++number) {
        if (!is_owed(number, reader.filter)) continue;
        if (!got.contains(number) && !missed) missed = number;
        const bool has_gap = is_in_order && got.contains(number) && !is_last &&
                             number < std::next(life)->first_under_way;
        if (!missed || !(is_exact || has_gap)) continue;
        faults_.push_back(
            fmt::format("{} on {} missed {}", reader.client->options.id, reader.filter, *missed));
        break;
      }
    }
  }

  // With its last member a group ends, and then its members have been told.
  void check_group() {
    std::set<std::size_t> got;
    bool has_lasted = false;
    for (const Reader& reader : readers_) {
      if (reader.filter != kGroup) continue;
      got.merge(numbers_of(*reader.client));
      has_lasted |= reader.lives.size() == 1;
    }
    if (has_lasted) require_all("the group", got);
  }

  void require_all(Bytes who, const std::set<std::size_t>& got) {
    for (std::size_t number = 0; number < sent_.size(); ++number) {
      if (!is_owed(number, "t/+") || got.contains(number)) continue;
      return faults_.push_back(fmt::format("{} missed {}", who, number));
    }
  }

  Scenario& scene_;
  Random& random_;
  const bool cuts_power_;
  Client& publisher_;
  const stream::StreamId stream_;
  std::deque<Reader> readers_;
  std::vector<Sent> sent_;
  std::vector<std::string> faults_;
};

void small_quotas(ShardSettings& settings) {
  settings.limits.max_queue_bytes = 4 * kKiB << settings.seed % 3;
  settings.limits.max_backlog_bytes = 20'000 << settings.seed / 3 % 4;
  settings.limits.max_total_backlog_bytes = 100'000 << settings.seed / 12 % 4;
  settings.storage = {.cycle_bytes = 128 * kKiB, .prepare_bytes = 0};
}

TEST(Promise, WhatIsAcknowledgedIsDeliveredAndEveryGapIsTold) {
  simulate(24, small_quotas, [](Scenario& scene) {
    PromiseRun run(scene);
    run.play();
    EXPECT_THAT(run.faults(), IsEmpty());
  });
}

TEST(Promise, IsBrokenByDroppingTheNewest) {
  simulate(
      3,
      [](ShardSettings& settings) {
        small_quotas(settings);
        settings.limits.overflow = Overflow::drop_newest;
      },
      [](Scenario& scene) {
        PromiseRun run(scene);
        run.play();
        EXPECT_THAT(run.faults(), Contains(HasSubstr("missed")));
      });
}

}  // namespace
}  // namespace switchyard::testing
