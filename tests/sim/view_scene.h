// Views for the simulator's tests, defined as the control plane would, and what clients see of
// them.
#pragma once

#include "dataplane/view_engine/view_tasks.h"
#include "tests/sim/stream_scene.h"
#include "tests/support/view_steps.h"

namespace switchyard::testing {

using ::testing::Pair;
using views::Skip;

inline constexpr std::uint8_t kAsPublished = 0x08;

inline void four_mib_a_shard(ShardSettings& settings) {
  settings.limits.max_memory_bytes = 4 * kMiB * settings.shards;
}

inline void frequent_snapshots(ShardSettings& settings) {
  settings.storage.cycle_bytes = 16 * kKiB;
}

// Those of a client's messages at QoS 1 that were not refused.
inline std::vector<std::string> accepted(const Client& publisher,
                                         const std::vector<std::string>& payloads) {
  const std::vector<int> reasons = publisher.reasons(PacketType::puback);
  std::vector<std::string> all;
  for (std::size_t index = 0; index < payloads.size(); ++index) {
    if (reasons.at(index) < 0x80) all.push_back(payloads[index]);
  }
  return all;
}

// An empty specification removes the view.
inline void put_view(Simulator& scene, views::ViewId id, Bytes spec, Bytes within = {}) {
  auto directory = std::make_shared<views::Directory>(*scene.next_settings.views);
  directory->erase(id);
  if (!spec.empty()) directory->set(id, compiled_view(spec, within, 3));
  scene.install(std::shared_ptr<const views::Directory>(std::move(directory)));
}

inline views::Counts view_counts(Simulator& scene, views::ViewId id) {
  views::Counts sum;
  for (std::size_t shard = 0; shard < scene.fabric().shards(); ++shard) {
    std::map<views::ViewId, views::Counts> found;
    scene.run_on(shard, query::view_counts(found));
    sum += found.at(id);
  }
  return sum;
}

inline Letter state(std::string topic, std::string payload, std::string properties = {}) {
  return {std::move(topic), std::move(payload), 1, true, std::move(properties)};
}

// Each as "TOPIC = PAYLOAD". They are then forgotten.
inline std::vector<std::string> take_letters(Client& client) {
  std::vector<std::string> lines;
  for (const Letter& letter : std::exchange(client.letters, {}))
    lines.push_back(letter.topic + " = " + letter.payload);
  return lines;
}

// What a subscriber believes after all that it was sent.
inline RetainedValues replica_of(const Client& client) {
  RetainedValues values;
  for (const Letter& letter : client.letters) {
    values[letter.topic] = letter.payload;
    if (letter.payload.empty()) values.erase(letter.topic);
  }
  return values;
}

inline RetainedValues retained_in(Scenario& scene, const std::string& filter = "#") {
  Client& client = scene.subscriber(filter);
  scene.drop(client);
  return replica_of(client);
}

// An array of the numbers from 0.
inline std::string counting_array(int size) {
  std::string array = "[0";
  for (int number = 1; number < size; ++number) array += "," + std::to_string(number);
  return array + "]";
}

}  // namespace switchyard::testing
