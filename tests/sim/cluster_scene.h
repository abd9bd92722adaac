// Three simulated nodes with one stream, for scripted tests and random ones.
#pragma once

#include "dataplane/stream/entries.h"
#include "tests/sim/scenario.h"
#include "tests/simulator/nodes.h"
#include "tests/simulator/one_stream.h"

namespace switchyard::testing {

class ClusterScene : public Nodes, public OneStream {
 public:
  explicit ClusterScene(Random& source)
      : Nodes(source, settings_from(source), directory), random(source) {
    for (NodeId id = 1; id <= 3; ++id) start(id);
    EXPECT_TRUE(becomes_whole());
  }

  // Every running node serves, and every replica group has three replicas in sync, and a leader
  // that serves.
  bool becomes_whole() {
    return advance_until([&] {
      const auto present = metadata();
      return serving().size() == present->live.size() &&
             present->assignments.size() == kPartitions + 1 + 65 &&
             std::ranges::all_of(present->assignments, [&](const auto& entry) {
               const auto& [group, each] = entry;
               return each.replicas == each.in_sync && each.in_sync.size() == 3 &&
                      (each.in_sync & present->draining).empty() && (group.is_internal() || is_served(group));
             });
    });
  }
  bool is_served(cluster::ReplicaGroup group) {
    const NodeId leader = metadata()->leader_of(group);
    if (leader == cluster::kNoNode || !(*this)[leader].is_active()) return false;
    Simulator& broker = (*this)[leader].broker;
    return broker.shard(group.slot() % broker.fabric().shards())
        .streaming.replication->serves(group.log());
  }

  Client& connect(NodeId id, Client::Options options = {}) {
    if (options.id.empty()) options.id = "client-" + std::to_string(random.next());
    Client& client = add_client(std::move(options));
    reconnect(client, id);
    return client;
  }
  void reconnect(Client& client, NodeId id) {
    client.connect((*this)[id].broker.network());
    EXPECT_TRUE(advance_until([&] { return client.connack.has_value(); }));
  }
  Client& subscribe(Client& client, const std::string& filter, std::uint8_t options) {
    client.subscribe({filter}, options);
    settle();
    return client;
  }

  // As far as that replica knows it to be acknowledged.
  std::vector<std::string> payloads_on(NodeId id, std::uint32_t partition) {
    const cluster::ReplicaGroup group{kStream, partition};
    Simulator& broker = (*this)[id].broker;
    std::vector<std::string> all;
    std::optional<log::Point> next;
    bool is_reading = false;
    const auto take = [&](const log::Reading& reading) {
      SWITCHYARD_ASSERT(reading.damage.empty());
      for (const log::Frame& frame : reading.frames) {
        stream::Entries entries(frame);
        for (stream::ParsedMessage message; entries.next(message);)
          all.emplace_back(
              fields_of(stream::copy_of(message, partition).packet, Version::v5).payload);
      }
      next = reading.next;
      is_reading = false;
    };
    broker.run_on(group.slot() % broker.fabric().shards(), [&](Shard& shard) {
      log::Log& log = *shard.persistence.commits.storage.find(group.log());
      if (is_reading) return Progress::waiting;
      if (next.value_or(log.start()).position >= log.visible().position) return Progress::done;
      is_reading = true;
      shard.persistence.commits.storage.read(log, next.value_or(log.start()), kMiB, take);
      return Progress::working;
    });
    return all;
  }

  Random& random;

 private:
  static ShardSettings settings_from(Random& source) {
    ShardSettings settings = usual_settings();
    settings.shards = 3;
    settings.seed = source.next();
    return settings;
  }
};

template <typename Body>
void simulate_cluster(std::uint64_t seeds, Body body) {
  for_each_seed(seeds, [&](Random& random) {
    ClusterScene scene(random);
    body(scene);
  });
}

}  // namespace switchyard::testing
