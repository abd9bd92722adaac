// Random faults in a simulated cluster whose clients have sessions. Nothing acknowledged may be
// lost, no QoS 2 message doubled, no ended session back, and no will wrong.
#include "tests/sim/cluster/faults.h"

#include <numeric>

namespace switchyard::testing {
namespace {

class SessionChaos {
 public:
  explicit SessionChaos(ClusterScene& scene) : scene_(scene), random_(scene.random) {
    for (const int qos : {1, 2, 2})
      writers_.push_back({add("w" + std::to_string(writers_.size())), qos});
    for (const int qos : {1, 2, 2})
      readers_.push_back(subscribe(add("r" + std::to_string(readers_.size())), "m/#", qos));
    for (int count = 0; count < 3; ++count)
      members_.push_back(subscribe(add("g" + std::to_string(count)), "$share/g/m/#", 2));
    mourner_ = subscribe(add("mourner"), "will/#", 2);
  }

  void run() {
    for (int round = 0; round < 6; ++round) {
      add_bystanders(round);
      work(random_.between(1, 4));
      for (std::size_t faults = random_.between(1, 2); faults > 0; --faults) {
        faults_.strike();
        work(random_.between(0, 3));
      }
      if (random_.one_in(2)) work(random_.between(1, 12));
      faults_.heal();
    }
    scene_.agreement.change([](cluster::ClusterMetadata& metadata) { metadata.draining = {}; });
    ASSERT_TRUE(scene_.becomes_whole());
    is_calm_ = true;
    work(40);
    check_messages();
    check_bystanders();
  }

 private:
  // One with a home connects only there. Any other fails over, and now and then moves for no
  // reason.
  struct Device {
    Client* client;
    NodeId home;
    Instant away_until;
  };
  struct Writer {
    Client* client;
    int qos;
    int sent = 0;
  };

  static Client::Options persistent(std::string id, Version version = Version::v5) {
    return {std::move(id), version, false, version == Version::v5 ? expiry(3600) : ""};
  }
  Client* add(std::string id) {
    const auto node = static_cast<NodeId>(random_.between(1, 3));
    Client& client = scene_.connect(
        node, persistent(std::move(id), random_.one_in(3) ? Version::v311 : Version::v5));
    devices_.push_back({&client, random_.one_in(2) ? node : cluster::kNoNode, {}});
    return &client;
  }
  Client* subscribe(Client* client, const std::string& filter, int qos) {
    scene_.subscribe(*client, filter, static_cast<std::uint8_t>(qos));
    return client;
  }
  static bool is_lost(Client& client) {
    return client.wire().broker_finished || client.wire().client_closed;
  }
  static bool is_in(Client& client) { return client.connack == mqtt::Reason::success; }

  // They never connect again. Each has a will, and the last ends a persistent session.
  void add_bystanders(int round) {
    const std::vector<NodeId> serving = scene_.serving();
    if (serving.empty()) return;
    const auto start = [&](Client::Options options) {
      Client& client = scene_.add_client(std::move(options));
      client.connect(scene_[serving[random_.below(serving.size())]].broker.network());
      return &client;
    };
    for (const bool is_clean : {true, false}) {
      const std::string id = "b" + std::to_string(testators_.size());
      Client::Options options = is_clean ? Client::Options{id} : persistent(id);
      options.will = Letter{"will/" + id, id, 2};
      testators_.push_back(start(std::move(options)));
    }
    listeners_.push_back({start({"l" + std::to_string(round)})});
    listeners_.back().client->subscribe({"m/#"}, 1);
    if (ending_ != nullptr && is_in(*ending_)) ended_.push_back(start({ending_->options.id}));
    ending_ = start(persistent("e" + std::to_string(round)));
  }

  void tend(Device& device) {
    Client& client = *device.client;
    if (is_in(client) && resumed_.contains(&client)) {
      EXPECT_TRUE(client.session_present) << client.options.id;
    }
    if (!is_calm_ && random_.one_in(25)) {
      client.drop(random_.below(40));
      if (random_.one_in(2))
        device.away_until = scene_.now() + std::chrono::seconds(random_.below(8));
    }
    std::vector<NodeId> serving = scene_.serving();
    if (device.home != cluster::kNoNode && !is_calm_)
      std::erase_if(serving, [&](NodeId id) { return id != device.home; });
    if (serving.empty() || !is_lost(client) || scene_.now() < device.away_until) return;
    client.connect(scene_[serving[random_.below(serving.size())]].broker.network());
    resumed_.insert(&client);
  }

  // It stops in the middle of things, so that a fault finds messages on their way.
  void work(std::size_t rounds) {
    for (; rounds > 0; --rounds) {
      scene_.advance(std::chrono::milliseconds(random_.between(1, 1000)));
      for (Device& device : devices_) tend(device);
      for (Listener& listener : listeners_) {
        if (listener.first.empty() && !listener.client->reasons(PacketType::suback).empty())
          for (const Writer& writer : writers_) listener.first.push_back(writer.sent);
      }
      for (Writer& writer : writers_) {
        Client& client = *writer.client;
        for (std::size_t count = is_calm_ ? 0 : random_.below(5);
             count > 0 && client.unacknowledged() < 10; --count) {
          std::string payload = client.options.id + ' ' + std::to_string(writer.sent++) + ' ';
          payload.resize(
              random_.one_in(4) ? random_.below(20'000) + payload.size() : payload.size(), '.');
          client.publish({"m/" + client.options.id, payload, writer.qos, &writer == &writers_[0]});
        }
      }
      for (std::size_t steps = random_.below(400); steps > 0 && scene_.step();) --steps;
    }
  }

  // The numbers of one writer's messages, as they came.
  static std::vector<int> numbers_from(const Writer& writer, const Client& reader) {
    std::vector<int> numbers;
    for (const Letter& letter : reader.letters) {
      if (letter.topic == "m/" + writer.client->options.id && !letter.retain)
        numbers.push_back(std::stoi(letter.payload.substr(3)));
    }
    return numbers;
  }
  static std::vector<int> first_of_each(const std::vector<int>& numbers) {
    std::set<int> seen;
    std::vector<int> first;
    std::ranges::copy_if(numbers, std::back_inserter(first),
                         [&](int each) { return seen.insert(each).second; });
    return first;
  }

  void check_messages() {
    for (const Writer& writer : writers_) {
      SCOPED_TRACE("from " + writer.client->options.id);
      EXPECT_EQ(writer.client->unacknowledged(), 0);
      EXPECT_THAT(writer.client->reasons(writer.qos == 1 ? PacketType::puback : PacketType::pubrec),
                  Each(0));
      std::vector<int> all(writer.sent);
      std::iota(all.begin(), all.end(), 0);
      for (const Client* const reader : readers_) {
        const std::vector<int> numbers = numbers_from(writer, *reader);
        EXPECT_THAT(writer.qos == 2 && reader != readers_[0] ? numbers : first_of_each(numbers),
                    ::testing::ContainerEq(all))
            << "at " << reader->options.id;
      }
      std::vector<int> shared;
      for (const Client* const member : members_)
        std::ranges::copy(numbers_from(writer, *member), std::back_inserter(shared));
      std::ranges::sort(shared);
      EXPECT_THAT(writer.qos == 2 ? shared : first_of_each(shared), ::testing::ContainerEq(all))
          << "in the group";
      for (const Listener& listener : listeners_) {
        if (is_lost(*listener.client) || listener.first.empty()) continue;
        EXPECT_THAT(numbers_from(writer, *listener.client),
                    ::testing::IsSupersetOf(all.begin() + listener.first[&writer - writers_.data()],
                                            all.end()))
            << "at the clean session " << listener.client->options.id;
      }
    }
    for (const NodeId id : scene_.serving()) {
      const Client& late = scene_.subscribe(scene_.connect(id), "m/w0", 1);
      if (writers_[0].sent == 0) continue;
      EXPECT_THAT(
          late.payloads(),
          ElementsAre(::testing::StartsWith("w0 " + std::to_string(writers_[0].sent - 1) + ' ')))
          << "on node " << +id;
    }
  }

  // One that never got its CONNACK may or may not have been admitted.
  void check_bystanders() {
    for (Client* const testator : testators_) {
      const auto wills = std::ranges::count(mourner_->payloads(), testator->options.id);
      if (is_in(*testator)) {
        EXPECT_EQ(wills, is_lost(*testator) ? 1 : 0) << testator->options.id;
      }
      EXPECT_LE(wills, 1) << testator->options.id;
    }
    for (Client* const ender : ended_) {
      if (!is_in(*ender)) continue;
      EXPECT_FALSE(
          scene_.connect(scene_.serving()[0], persistent(ender->options.id)).session_present)
          << ender->options.id;
    }
  }

  struct Listener {
    Client* client;
    std::vector<int> first{};  // Of each writer, the first number that followed its SUBACK.
  };

  ClusterScene& scene_;
  Random& random_;
  ClusterFaults faults_{scene_};
  bool is_calm_ = false;
  std::vector<Device> devices_;
  std::set<Client*> resumed_;
  std::vector<Writer> writers_;
  std::vector<Client*> readers_;
  std::vector<Client*> members_;
  Client* mourner_ = nullptr;
  std::vector<Client*> testators_;
  std::vector<Listener> listeners_;
  Client* ending_ = nullptr;
  std::vector<Client*> ended_;
};

TEST(SessionChaos, SessionsKeepEveryPromise) {
  simulate_cluster(20, [](ClusterScene& scene) { SessionChaos(scene).run(); });
}

}  // namespace
}  // namespace switchyard::testing
