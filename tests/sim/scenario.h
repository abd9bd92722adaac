// What the scripted simulator tests share. Each runs on one to three shards, over several seeds.
#pragma once

#include <gmock/gmock.h>

#include "tests/simulator/simulator.h"
#include "tests/support/seeds.h"

namespace switchyard::testing {

using namespace std::chrono_literals;
using mqtt::PacketType;
using mqtt::PropertyId;
using mqtt::Reason;
using mqtt::Version;
using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::UnorderedElementsAre;

inline std::string u16_property(PropertyId id, std::uint16_t value) {
  return mqtt::Writer().u8(id).u16(value).bytes();
}
inline std::string u32_property(PropertyId id, std::uint32_t value) {
  return mqtt::Writer().u8(id).u32(value).bytes();
}
inline std::string subscription_id(std::uint32_t value) {
  return mqtt::Writer().u8(PropertyId::subscription_identifier).varint(value).bytes();
}
inline std::string expiry(std::uint32_t seconds) {
  return u32_property(PropertyId::session_expiry, seconds);
}
inline std::string receive_maximum(std::size_t count) {
  return u16_property(PropertyId::receive_maximum, static_cast<std::uint16_t>(count));
}

// The payloads "first" to "end - 1", each padded to `size`.
inline std::vector<std::string> numbered(int first, int end, std::size_t size = 0) {
  std::vector<std::string> all;
  for (int number = first; number < end; ++number) {
    std::string& payload = all.emplace_back(std::to_string(number));
    payload.resize(std::max(size, payload.size()), ' ');
  }
  return all;
}

class Scenario : public Simulator {
 public:
  Scenario(Random& source, ShardSettings settings)
      : Simulator(source, std::move(settings)), random(source) {}

  // A client that has had its CONNACK. Without an id it gets one on a shard drawn from the seed.
  Client& connect(Client::Options options = {}) {
    if (options.id.empty()) options.id = "client-" + std::to_string(random.next());
    Client& client = add_client(std::move(options));
    reconnect(client);
    return client;
  }
  Client& connect_persistent(const std::string& more_properties = {}) {
    return connect(
        {.clean_start = false, .properties = expiry(mqtt::kSessionNeverExpires) + more_properties});
  }
  void reconnect(Client& client) {
    client.connect();
    settle();
  }
  void drop(Client& client) {
    client.drop();
    settle();
  }
  Client& subscribe(Client& client, const std::vector<std::string>& filters,
                    std::uint8_t options = 0, Bytes properties = {}) {
    client.subscribe(filters, options, properties);
    settle();
    return client;
  }
  Client& subscriber(const std::string& filter, std::uint8_t options = 0) {
    return subscribe(connect(), {filter}, options);
  }
  void publish(Client& client, Letter letter) {
    client.publish(std::move(letter));
    settle();
  }
  void publish_each(Client& client, const std::string& topic,
                    const std::vector<std::string>& payloads, int qos) {
    for (const std::string& payload : payloads) client.publish({topic, payload, qos});
    settle();
  }
  template <typename Which>
  std::uint64_t total(Which which) {
    return fabric().total(which);
  }

  Random& random;
};

// `adjust` changes the settings, and `body` plays the scene.
template <typename Adjust, typename Body>
void simulate(std::uint64_t seeds, Adjust adjust, Body body) {
  for_each_seed(seeds, [&](Random& random) {
    ShardSettings settings = usual_settings();
    settings.shards = random.between(1, 3);
    settings.seed = random.next();
    if (random.one_in(2)) settings.lane_bytes = 2 * kKiB;
    adjust(settings);
    Scenario scene(random, settings);
    body(scene);
  });
}

inline constexpr std::uint64_t kScriptedSeeds = 12;

template <typename Adjust, typename Body>
void simulate(Adjust adjust, Body body) {
  simulate(kScriptedSeeds, adjust, body);
}

inline void unchanged(ShardSettings& /*settings*/) {}

template <typename Body>
void simulate(Body body) {
  simulate(unchanged, body);
}

}  // namespace switchyard::testing
