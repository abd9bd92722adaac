// Cuts the power under load, again and again, and then checks all that was ever acknowledged.
#include <fmt/format.h>

#include "tests/sim/stream_scene.h"

namespace switchyard::testing {
namespace {

constexpr int kCutsASeed = 8;

struct Sabotage {
  bool ignores_syncs = false;
  Fsync fsync = Fsync::always;
};

// A key is a topic. It has one publisher and one QoS, and its messages count up.
struct Sent {
  std::string topic;
  std::string payload;
  int qos;
  bool is_refused = false;
};

class Campaign {
 public:
  Campaign(Random& random, Sabotage sabotage)
      : random_(random), scene_(random, draw_settings(random, sabotage)), fills_(random.one_in(4)) {
    scene_.drive().ignores_syncs = sabotage.ignores_syncs;
    stream::Stream stream =
        stream_on({"fleet/>", "fleet/*/0"}, static_cast<std::uint32_t>(random.between(1, 3)));
    stream.key = template_of("${topic()}");
    stream_ = put_stream(scene_, stream);
    for (int count = 0; count < 3; ++count) publishers_.push_back(&join());
    sent_.resize(publishers_.size());
    for (const std::uint8_t qos : std::array<std::uint8_t, 3>{2, 2, 1})
      readers_.push_back(&scene_.subscribe(join(), {"fleet/#"}, qos));
    for (int count = 0; count < 2; ++count)
      members_.push_back(&scene_.subscribe(join(), {"$share/g/fleet/#"}, 2));
    absent_ = readers_[0];
    scene_.drop(*absent_);
  }

  // What went wrong, if anything.
  std::vector<std::string> run() {
    for (int cut = 0; cut < kCutsASeed && faults_.empty(); ++cut) {
      for (std::size_t left = random_.below(60); left > 0; --left) act();
      crash();
    }
    if (faults_.empty()) check();
    return faults_;
  }

 private:
  // Sizes so small that journal cycles, segments, snapshots and backlogs all come and go.
  static ShardSettings draw_settings(Random& random, Sabotage sabotage) {
    ShardSettings settings = usual_settings();
    settings.shards = random.between(1, 3);
    settings.seed = random.next();
    settings.fsync = sabotage.fsync;
    settings.limits.max_queue_bytes = random.one_in(3) ? kMiB : random.between(2, 8) * kKiB;
    if (random.one_in(2)) settings.lane_bytes = 2 * kKiB;
    settings.storage = {.cycle_bytes = random.between(2, 32) * kKiB,
                        .direct_bytes = random.between(1, 1000),
                        .flush_bytes = random.between(1, 4000),
                        .prepare_bytes = random.below(4000),
                        .congestion_bytes = random.between(2, 64) * kKiB};
    return settings;
  }

  Client& join() {
    Client& client = scene_.connect({
        .version = random_.one_in(2) ? Version::v5 : Version::v311,
        .clean_start = false,
        .properties = expiry(mqtt::kSessionNeverExpires) + receive_maximum(random_.between(1, 30)),
    });
    clients_.push_back(&client);
    return client;
  }

  void act() {
    Client& anyone = *random_.pick(clients_);
    const std::size_t choice = random_.below(100);
    if (choice < 55) {
      publish(random_.below(publishers_.size()));
    } else if (choice < 60) {
      anyone.drop(random_.below(200));
    } else if (choice < 61 && !fills_ && stream_of(scene_, stream_).partitions() < 8) {
      grow(scene_, stream_, stream_of(scene_, stream_).partitions() + 1);
    } else if (choice < 63) {
      scene_.advance(std::chrono::milliseconds(random_.below(1500)));
    } else if (choice < 67 && fills_) {
      Drive& drive = scene_.drive();
      drive.capacity = random_.one_in(2) ? UINT64_MAX : drive.used_bytes() + random_.below(3000);
    } else if (&anyone != absent_ && anyone.wire().client_closed) {
      anyone.connect();
    }
    for (std::size_t left = random_.below(40); left > 0 && scene_.step();) --left;
  }

  void publish(std::size_t publisher) {
    if (publishers_[publisher]->wire().client_closed) publishers_[publisher]->connect();
    const std::size_t key = random_.below(4);
    for (std::size_t left = random_.between(1, 4); left > 0; --left) {
      Sent sent{fmt::format("fleet/{}/{}", publisher, key),
                fmt::format("{}/{:05}", publisher, sent_[publisher].size()), key % 2 == 0 ? 1 : 2};
      sent.payload.resize(random_.one_in(10) ? 900 : 20, '.');
      publishers_[publisher]->publish({sent.topic, sent.payload, sent.qos, key >= 2});
      sent_[publisher].push_back(std::move(sent));
    }
  }

  // The next cut may come during recovery, or before the shards serve.
  void crash() {
    if (random_.one_in(4)) {
      scene_.kill();
      scene_.drive().capacity = UINT64_MAX;
      if (random_.one_in(2) && !start()) return;
    }
    for (;;) {
      scene_.cut_power();
      scene_.drive().capacity = UINT64_MAX;
      if (random_.one_in(4)) {
        scene_.drive().changes_left = random_.below(30);
        static_cast<void>(scene_.start());
        continue;
      }
      if (!start() || !random_.one_in(4)) break;
    }
    while (faults_.empty() && !scene_.fabric().is_serving()) scene_.advance(10ms);
  }

  bool start() {
    if (random_.one_in(3)) scene_.next_settings.shards = random_.between(1, 3);
    if (const Result<> started = scene_.start(); !started) {
      faults_.push_back(started.error().message);
      return false;
    }
    for (std::size_t left = random_.below(60); left > 0 && scene_.step();) --left;
    return true;
  }

  void check() {
    scene_.settle();
    for (Client* const client : clients_) {
      if (client->wire().client_closed) client->connect();
    }
    scene_.advance(2s);
    for (std::size_t index = 0; index < publishers_.size(); ++index) note_answers(index);
    for (const Client* const client : clients_) {
      if (!client->session_present)
        faults_.push_back("the broker lost the session of " + client->options.id);
    }
    for (const Client* const reader : readers_)
      check_copies("a subscriber", reader->payloads(), reader != readers_[2], true);
    std::vector<std::string> shared;
    for (const Client* const member : members_)
      std::ranges::copy(member->payloads(), std::back_inserter(shared));
    check_copies("the group", shared, true, false);
    check_copies("the stream", read_stream(), true, true);
    check_retained();
    if (scene_.total(Stat::backlog_bytes) != 0) faults_.emplace_back("a backlog is left");
  }

  // A client's packet ids count its messages.
  void note_answers(std::size_t publisher) {
    if (publishers_[publisher]->unacknowledged() != 0)
      faults_.emplace_back("a publish is unanswered");
    for (const Answer& answer : publishers_[publisher]->answers) {
      const bool is_ack = answer.type == PacketType::puback || answer.type == PacketType::pubrec;
      if (!is_ack || answer.reasons[0] < 0x80) continue;
      sent_[publisher][answer.packet_id - 1].is_refused = true;
      if (!fills_) faults_.emplace_back("a publish was refused");
    }
  }

  // All from before each growth, and then all from after it.
  std::vector<std::string> read_stream() {
    const stream::Stream& stream = stream_of(scene_, stream_);
    std::multimap<std::size_t, std::string> by_age;
    for (std::uint32_t partition = 0; partition < stream.partitions(); ++partition) {
      const Page page = browse(scene_, stream_, partition);
      if (!page.error.empty()) faults_.push_back(page.error);
      std::uint64_t offset = 0;
      for (const std::string& payload : page.payloads()) {
        by_age.emplace(std::ranges::count_if(stream.growths,
                                             [&](const stream::Offsets& growth) {
                                               return partition >= growth.size() ||
                                                      offset >= growth[partition];
                                             }),
                       payload);
        ++offset;
      }
    }
    std::vector<std::string> payloads;
    for (const auto& [age, payload] : by_age) payloads.push_back(payload);
    return payloads;
  }

  // A refused message that is sent again may come after later ones, so a full disk ends the order.
  void check_copies(const std::string& who, const std::vector<std::string>& payloads, bool is_exact,
                    bool is_ordered) {
    std::map<std::string, std::pair<std::size_t, int>> copies;  // The first's place, and how many.
    for (std::size_t place = 0; place < payloads.size(); ++place)
      ++copies.try_emplace(payloads[place], place, 0).first->second.second;
    std::map<std::string, std::size_t> last_places;
    for (const std::vector<Sent>& all : sent_) {
      for (const Sent& sent : all) {
        const auto [place, count] = copies[sent.payload];
        const auto fault = [&](const char* what) {
          faults_.push_back(
              fmt::format("{} {} {} of {}", who, what, sent.payload.substr(0, 7), sent.topic));
        };
        if (count == 0 && !sent.is_refused) fault("lost");
        if (count > 1 && sent.qos == 2 && is_exact) fault("doubled");
        if (count != 0 && is_ordered && !fills_ &&
            place < std::exchange(last_places[sent.topic], place))
          fault("misplaced");
      }
    }
  }

  void check_retained() {
    std::map<std::string, std::string> values;
    for (const Letter& letter : scene_.subscriber("fleet/#").letters)
      values[letter.topic] = letter.payload;
    std::map<std::string, std::string> last;
    for (const std::vector<Sent>& all : sent_) {
      for (const Sent& sent : all) {
        if (sent.topic.back() >= '2' && !sent.is_refused) last[sent.topic] = sent.payload;
      }
    }
    for (const auto& [topic, payload] : last) {
      if (fills_ ? !values.contains(topic) : values[topic] != payload)
        faults_.push_back("the retained set lost " + topic);
    }
  }

  Random& random_;
  Scenario scene_;
  const bool fills_;  // Whether the disk is full at times.
  stream::StreamId stream_ = 0;
  std::vector<Client*> clients_;
  std::vector<Client*> publishers_;
  std::vector<Client*> readers_;
  std::vector<Client*> members_;
  Client* absent_ = nullptr;
  std::vector<std::vector<Sent>> sent_;
  std::vector<std::string> faults_;
};

TEST(PowerCuts, LoseNothingDoubleNothingAndKeepEachKeysOrder) {
  for_each_seed(40, [](Random& random) { EXPECT_THAT(Campaign(random, {}).run(), IsEmpty()); });
}

std::vector<std::string> first_faults(Sabotage sabotage) {
  std::vector<std::string> faults;
  for (std::uint64_t seed = 1; seed <= 10 && faults.empty(); ++seed) {
    Random random(seed);
    faults = Campaign(random, sabotage).run();
  }
  return faults;
}

TEST(PowerCuts, AreNotSurvivedWithoutTheSync) {
  EXPECT_THAT(first_faults({.ignores_syncs = true}), ::testing::Not(IsEmpty()));
}

TEST(PowerCuts, LoseMessagesIfAcknowledgementsDoNotWait) {
  EXPECT_THAT(first_faults({.fsync = Fsync::interval}), Contains(HasSubstr(" lost ")));
}

}  // namespace
}  // namespace switchyard::testing
