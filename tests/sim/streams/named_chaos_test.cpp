// Each type of named subscription under random faults: consumers that come, go, stall and refuse,
// growth under load, and power cuts with restarts on another number of shards.
#include "tests/sim/named_scene.h"

namespace switchyard::testing {
namespace {

// A payload is a key's letter and a number that counts that key's messages.
class NamedChaos {
 public:
  NamedChaos(Scenario& scene, Type type)
      : scene_(scene), random_(scene.random), type_(type),
        named_(scene, definition(), static_cast<std::uint32_t>(random_.between(1, 3))),
        mourner_(scene.subscribe(scene.connect(lasting()), {"dead"}, 2)),
        producer_(&scene.connect()) {
    scene.drop(mourner_);
  }

  void act() {
    const std::size_t choice = random_.below(100);
    if (choice < 25) publish();
    if (choice >= 25 && choice < 32) change_consumers();
    if (choice >= 32 && choice < 42) scene_.advance(1ms * random_.below(400));
    if (choice == 42 && named_.stream.partitions() < 6) named_.grow(1);
    if (choice == 43) cut_power();
    for (std::size_t steps = random_.below(30); steps > 0 && scene_.step();) --steps;
    for (Worker& worker : workers_) work(worker, random_.one_in(4));
  }

  void finish() {
    scene_.settle();
    for (Worker& worker : workers_) worker.client->drop();
    scene_.settle();
    workers_ = {{&named_.holder()}};
    for (int round = 0; round < 500 && named_.gauge().backlog.get() != 0; ++round) {
      while (work(workers_[0], false)) scene_.settle();
    }
    EXPECT_EQ(named_.gauge().backlog.get() + named_.gauge().lost.get(), 0);
    note_stored();
    scene_.reconnect(mourner_);
    std::vector<std::string> dead;
    for (const stream::DeadLetter& letter : named_.dead())
      dead.emplace_back(fields_of(letter.message.packet, Version::v5).payload);
    EXPECT_THAT(mourner_.payloads(), ::testing::UnorderedElementsAreArray(dead));
    EXPECT_EQ(std::set(dead.begin(), dead.end()).size(), dead.size());
    for (const std::string& payload : stored_) {
      EXPECT_TRUE(acknowledged_.contains(payload) || std::ranges::count(dead, payload) != 0)
          << payload << " was skipped";
    }
    for (const auto& [payload, earlier] : overtaken_) {
      EXPECT_TRUE(!stored_.contains(earlier) || std::ranges::count(dead, earlier) != 0)
          << payload << " overtook " << earlier;
    }
    EXPECT_THAT(stored_, ::testing::Not(IsEmpty()));
  }

 private:
  struct Worker {
    Client* client;
    bool stalls = false;
    std::size_t seen = 0;
    std::size_t answered = 0;
  };

  stream::Subscription definition() {
    stream::Subscription made{
        .type = type_, .ack_deadline = 1s, .least_retry = 20ms, .most_retry = 200ms};
    if (random_.one_in(2)) made.dead_letter = dead_letter("dead", 2);
    return made;
  }

  void publish() {
    for (std::size_t left = random_.between(1, 6); left != 0; --left) {
      const std::string key(1, "abcde"[random_.below(5)]);
      sent_.push_back(key + std::to_string(counts_[key[0]]++));
      producer_->publish({"t/a", sent_.back(), 1, false, user_property("key", key)});
    }
  }
  void note_stored() {
    EXPECT_THAT(producer_->reasons(PacketType::puback), Each(0));
    stored_.insert(sent_.begin(),
                   sent_.end() - static_cast<std::ptrdiff_t>(producer_->unacknowledged()));
    sent_.clear();
  }

  void change_consumers() {
    if (workers_.size() >= random_.between(1, 4)) {
      const auto leaver =
          workers_.begin() + static_cast<std::ptrdiff_t>(random_.below(workers_.size()));
      look(*leaver);
      leaver->client->drop();
      workers_.erase(leaver);
      return;
    }
    Client& client = scene_.add_client({.id = "worker-" + std::to_string(random_.next()),
                                        .properties = receive_maximum(random_.between(1, 8))});
    client.acknowledges = false;
    client.connect();
    client.subscribe({Named::kFilter}, 1);
    workers_.push_back({&client, random_.one_in(5)});
  }

  void cut_power() {
    for (Worker& worker : workers_) look(worker);
    named_.restart(true);
    note_stored();
    workers_.clear();
    producer_ = &scene_.connect();
  }

  // Under `key_shared` all of a key's earlier messages have been acknowledged, and under the other
  // ordered types they have at least been delivered. Which were dead, or never stored, shows later.
  void look(Worker& worker) {
    for (; worker.seen < worker.client->letters.size(); ++worker.seen) {
      const std::string& payload = worker.client->letters[worker.seen].payload;
      const auto& done = type_ == Type::key_shared ? acknowledged_ : delivered_;
      for (int number = std::stoi(payload.substr(1)); type_ != Type::shared && number-- > 0;) {
        const std::string earlier = payload[0] + std::to_string(number);
        if (!done.contains(earlier)) overtaken_.emplace(payload, earlier);
      }
      delivered_.insert(payload);
    }
  }
  bool work(Worker& worker, bool refuses) {
    look(worker);
    if (worker.stalls || worker.answered == worker.seen || !worker.client->is_connected())
      return false;
    const Letter& letter = worker.client->letters[worker.answered++];
    worker.client->acknowledge(letter, refuses ? Reason::unspecified_error : Reason::success);
    if (!refuses) acknowledged_.insert(letter.payload);
    return true;
  }

  Scenario& scene_;
  Random& random_;
  const Type type_;
  Named named_;
  Client& mourner_;
  Client* producer_;
  std::vector<Worker> workers_;
  std::map<char, int> counts_;
  std::vector<std::string> sent_;  // By the present producer.
  std::set<std::string> stored_;
  std::set<std::string> delivered_;
  std::set<std::string> acknowledged_;
  std::set<std::pair<std::string, std::string>> overtaken_;
};

void run_named_chaos(Type type) {
  simulate(8, unchanged, [&](Scenario& scene) {
    NamedChaos chaos(scene, type);
    for (int act = 0; act < 300; ++act) chaos.act();
    chaos.finish();
  });
}

TEST(NamedChaos, Exclusive) { run_named_chaos(Type::exclusive); }
TEST(NamedChaos, Failover) { run_named_chaos(Type::failover); }
TEST(NamedChaos, Shared) { run_named_chaos(Type::shared); }
TEST(NamedChaos, KeyShared) { run_named_chaos(Type::key_shared); }

}  // namespace
}  // namespace switchyard::testing
