// Random workloads under faults, checked against what was published.
#include <fmt/core.h>

#include <map>
#include <set>

#include "tests/sim/guarded_scene.h"
#include "tests/support/naive_filter.h"

namespace switchyard::testing {
namespace {

// A payload begins with its number, and the rest follows from that, so that damage shows.
std::string payload_of(std::size_t number) {
  const std::size_t filler = number % 97 == 0 ? 20'000 : number % 7 * 40;
  return std::to_string(number) + " " + std::string(filler, static_cast<char>('a' + number % 26));
}

std::size_t number_in(const Letter& letter) {
  const std::size_t number = std::stoul(letter.payload);
  EXPECT_EQ(letter.payload, payload_of(number));
  return number;
}

void take_steps(Scenario& scene) {
  for (std::size_t left = scene.random.below(scene.random.one_in(10) ? 60 : 6);
       left > 0 && scene.step(); --left) {
  }
}

Client& random_persistent_client(Scenario& scene) {
  Random& random = scene.random;
  if (random.one_in(3)) return scene.connect({.version = Version::v311, .clean_start = false});
  Client& client = scene.connect_persistent(
      (random.one_in(2) ? receive_maximum(random.between(1, 8)) : "") +
      (random.one_in(3) ? u16_property(PropertyId::topic_alias_maximum, 2) : ""));
  client.wire().window_bytes = random.one_in(2) ? 300 : 64 * kKiB;
  return client;
}

// The old connection ends, or is left for the takeover. A client waits for CONNACK before it gives
// up on a connection, or two of its CONNECTs could pass each other.
void break_connection(Scenario& scene, Client& client) {
  if (!client.connack) return;
  if (scene.random.one_in(2)) client.drop(scene.random.below(client.wire().to_broker.size() + 1));
  take_steps(scene);
  client.connect();
}

class Traffic {
 public:
  Traffic(Scenario& scene, bool drops_connections)
      : scene_(scene), random_(scene.random), drops_(drops_connections) {
    access::ProfileSource everything;
    everything.publish.first.allow = everything.subscribe.first.allow = {"#", "$a/#"};
    Guard(scene).set_profile("anonymous", everything);
    for (std::size_t left = random_.between(2, 8); left > 0; --left)
      topics_.push_back(random_topic(random_));
    for (std::size_t left = random_.between(1, 4); left > 0; --left)
      publishers_.push_back(&random_persistent_client(scene));
    for (std::size_t left = random_.between(1, 5); left > 0; --left) add_subscriber();
  }

  void play() {
    for (int round = 0; round < 120; ++round) {
      publish_burst();
      Client& subscriber = *random_.pick(subscribers_).client;
      if (random_.one_in(6)) subscriber.reads = !subscriber.reads;
      if (drops_ && random_.one_in(8))
        break_connection(scene_, random_.one_in(2) ? subscriber : *random_.pick(publishers_));
      take_steps(scene_);
    }
    for (const Subscription& each : subscribers_) each.client->reads = true;
    scene_.settle();
  }

  void check() {
    for (const Client* publisher : publishers_) EXPECT_EQ(publisher->unacknowledged(), 0);
    for (const Subscription& each : subscribers_) check(each);
  }

 private:
  struct Subscription {
    Client* client;
    std::map<std::string, int> qos_of_filter;
  };
  struct Sent {
    std::size_t publisher;
    std::string topic;
    int qos;
  };

  void add_subscriber() {
    Subscription& added =
        subscribers_.emplace_back(Subscription{&random_persistent_client(scene_)});
    for (std::size_t left = random_.between(1, 5); left > 0; --left) {
      const std::string filter = random_.one_in(4)   ? "#"
                                 : random_.one_in(2) ? random_.pick(topics_)
                                                     : random_filter(random_);
      const int qos = added.qos_of_filter[filter] = static_cast<int>(random_.below(3));
      scene_.subscribe(*added.client, {"$smart/" + filter}, static_cast<std::uint8_t>(qos),
                       random_.one_in(3) ? subscription_id(200) : "");
    }
  }

  void publish_burst() {
    Sent sent{random_.below(publishers_.size()), random_.pick(topics_),
              static_cast<int>(random_.below(3))};
    for (std::size_t left = random_.between(1, 10); left > 0; --left) {
      if (random_.one_in(4)) sent.topic = random_.pick(topics_);
      publishers_[sent.publisher]->publish({sent.topic, payload_of(sent_.size()), sent.qos});
      sent_.push_back(sent);
    }
  }

  // The QoS that a message is due at, or -1.
  static int due_qos(const Subscription& subscription, const Sent& sent) {
    int best = -1;
    for (const auto& [filter, qos] : subscription.qos_of_filter) {
      if (naive_match(filter, matcher::Dialect::smart, sent.topic))
        best = std::max(best, std::min(qos, sent.qos));
    }
    return best;
  }

  void check(const Subscription& subscription) {
    std::vector<std::size_t> copies(sent_.size());
    std::map<std::size_t, std::size_t> latest_of_publisher;
    for (const Letter& letter : subscription.client->letters) {
      const std::size_t number = number_in(letter);
      const Sent& sent = sent_.at(number);
      ASSERT_EQ(letter.topic, sent.topic);
      ASSERT_EQ(letter.qos, due_qos(subscription, sent)) << number;
      // A publisher's repeat may stand in for a copy that a QoS 0 subscriber missed.
      if (++copies[number] > 1 || (drops_ && letter.qos == 0 && sent.qos == 1)) continue;
      ASSERT_LE(std::exchange(latest_of_publisher[sent.publisher], number), number)
          << "out of order";
    }
    for (std::size_t number = 0; number < sent_.size(); ++number) {
      const int qos = due_qos(subscription, sent_[number]);
      if (qos > 0 || (qos == 0 && !drops_)) {
        ASSERT_GE(copies[number], 1) << "lost " << number;
      }
      if (!drops_ || (qos != 1 && sent_[number].qos != 1)) {
        ASSERT_LE(copies[number], 1) << "doubled " << number;
      }
    }
  }

  Scenario& scene_;
  Random& random_;
  bool drops_;
  std::vector<std::string> topics_;
  std::vector<Client*> publishers_;
  std::vector<Subscription> subscribers_;
  std::vector<Sent> sent_;
};

void hold_on_small_queues(ShardSettings& settings) {
  settings.limits.overflow = Overflow::hold_publishers;
  settings.limits.max_queue_bytes = settings.seed % 2 == 0 ? 4 * kKiB : 16 * kMiB;
}

TEST(Chaos, SplitPacketsAndSlowReadersGetEveryMessageOnceInOrder) {
  simulate(100, hold_on_small_queues, [](Scenario& scene) {
    Traffic traffic(scene, false);
    traffic.play();
    traffic.check();
    EXPECT_EQ(scene.fabric().total_dropped(), 0);
  });
}

TEST(Chaos, DroppedConnectionsLoseNothingAcknowledgedAndDoubleNoQos2) {
  const auto either_way = [](ShardSettings& settings) {
    if (settings.seed % 3 == 0) settings.limits.overflow = Overflow::refuse;
    if (settings.seed % 3 == 1) hold_on_small_queues(settings);
  };
  simulate(200, either_way, [](Scenario& scene) {
    Traffic traffic(scene, true);
    traffic.play();
    traffic.check();
  });
}

TEST(Chaos, SubscribersWhoJoinAmidRetainedUpdatesEndOnTheLatestAndNeverGoBack) {
  simulate(200, hold_on_small_queues, [](Scenario& scene) {
    Random& random = scene.random;
    const std::vector<Client*> publishers = {&scene.connect(), &scene.connect(), &scene.connect()};
    std::vector<Client*> subscribers(8);
    for (Client*& subscriber : subscribers) subscriber = &scene.connect();
    const std::size_t topics = random.one_in(2) ? 6 : 150;
    std::map<std::string, std::size_t> latest;
    std::size_t joined = 0;
    for (std::size_t number = 1; joined < subscribers.size(); ++number) {
      const std::size_t index = random.below(topics);
      const std::string topic = fmt::format("state/{}", index);
      publishers[index % publishers.size()]->publish(
          {topic, payload_of(latest[topic] = number), static_cast<int>(random.below(2)), true});
      if (random.one_in(topics / 3 + 1))
        subscribers[joined++]->subscribe({random.one_in(2) ? "state/+" : "state/#"}, 1);
      take_steps(scene);
    }
    scene.settle();
    for (const Client* subscriber : subscribers) {
      std::map<std::string, std::size_t> seen;
      for (const Letter& letter : subscriber->letters) {
        ASSERT_LE(std::exchange(seen[letter.topic], number_in(letter)), number_in(letter))
            << letter.topic;
      }
      ASSERT_EQ(seen, latest);
    }
  });
}

TEST(Chaos, AGroupFinishesEveryMessageWhileMembersStallAndLeave) {
  simulate(150, unchanged, [](Scenario& scene) {
    Random& random = scene.random;
    Client& steady =
        scene.subscribe(scene.connect({.properties = receive_maximum(2)}), {"$share/g/job/+"}, 1);
    Client& publisher = scene.connect();
    // These take messages, and never acknowledge one.
    std::vector<Client*> shirkers;
    const auto dismiss = [&] {
      Client& leaver = *shirkers.back();
      shirkers.pop_back();
      if (random.one_in(2)) return leaver.unsubscribe({"$share/g/job/+"});
      leaver.drop();
    };
    constexpr std::size_t kMessages = 200;
    for (std::size_t number = 0; number < kMessages; ++number) {
      publisher.publish({"job/a", payload_of(number), 1});
      if (random.one_in(12)) {
        Client& joiner = scene.add_client({.id = fmt::format("shirker-{}", random.next()),
                                           .properties = expiry(random.one_in(2) ? 0 : 100)});
        joiner.acknowledges = false;
        joiner.connect();
        joiner.subscribe({"$share/g/job/+"}, 1);
        shirkers.insert(shirkers.begin(), &joiner);
      }
      if (!shirkers.empty() && random.one_in(15)) dismiss();
      take_steps(scene);
    }
    while (!shirkers.empty()) dismiss();
    scene.settle();
    std::multiset<std::size_t> finished;
    for (const Letter& letter : steady.letters) finished.insert(number_in(letter));
    for (std::size_t number = 0; number < kMessages; ++number)
      ASSERT_EQ(finished.count(number), 1) << number;
  });
}

TEST(Chaos, AMessagePublishedAfterSubackArrivesAndChurnLeavesNothingBehind) {
  simulate(60, unchanged, [](Scenario& scene) {
    Random& random = scene.random;
    scene.settle();
    const std::uint64_t idle_bytes = scene.total(Stat::memory_bytes);
    const std::vector<Client*> clients = {&scene.connect(), &scene.connect(), &scene.connect(),
                                          &scene.connect()};
    for (int round = 0; round < 25; ++round) {
      Client& subscriber = *random.pick(clients);
      const std::string topic = fmt::format("t/{}", random.below(4));
      const std::string filter =
          (random.one_in(3) ? fmt::format("$share/{}/", subscriber.options.id) : "") + topic;
      const std::size_t subacks = subscriber.reasons(PacketType::suback).size();
      subscriber.subscribe({filter, "$smart/other/" + random_filter(random)});
      while (subscriber.reasons(PacketType::suback).size() == subacks) ASSERT_TRUE(scene.step());
      scene.publish(*random.pick(clients), {topic, std::to_string(round)});
      ASSERT_THAT(subscriber.payloads(), Contains(std::to_string(round)));
      if (!random.one_in(4)) subscriber.unsubscribe({filter});
    }
    for (Client* client : clients) client->drop();
    scene.settle();
    EXPECT_EQ(scene.fabric().trie.size(), 0);
    EXPECT_EQ(
        scene.total(Stat::subscriptions) + scene.total(Stat::sessions) + scene.fabric().connections,
        0);
    // A shard takes its last few lane blocks back when it next wakes.
    for (std::size_t index = 0; index < scene.fabric().shards(); ++index)
      scene.shard(index).runtime.doorbell.ring();
    scene.settle();
    EXPECT_LE(scene.total(Stat::memory_bytes), idle_bytes);
  });
}

}  // namespace
}  // namespace switchyard::testing
