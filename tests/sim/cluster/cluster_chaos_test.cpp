// Random faults in a simulated cluster, under load. Whatever was acknowledged must be on every
// replica, in its key's order, and must reach the subscription's consumers.
#include "tests/sim/cluster/faults.h"

namespace switchyard::testing {
namespace {

class ClusterChaos {
 public:
  explicit ClusterChaos(ClusterScene& scene) : scene_(scene), random_(scene.random) {
    for (int key = 0; key < 6; ++key) {
      const auto version = key % 2 == 0 ? Version::v5 : Version::v311;
      writers_.push_back({&scene.connect(any_of_three(), {std::to_string(key), version, false})});
    }
    for (int count = 0; count < 2; ++count)
      consumers_.push_back(
          &scene.subscribe(scene.connect(any_of_three()), ClusterScene::kFilter, 1));
  }

  void run() {
    for (int round = 0; round < 8; ++round) {
      work(random_.between(1, 4), true);
      for (std::size_t faults = random_.between(1, 2); faults > 0; --faults) {
        faults_.strike();
        work(random_.between(0, 3), true);
      }
      if (random_.one_in(2)) work(random_.between(1, 12), true);
      faults_.heal();
    }
    ASSERT_TRUE(scene_.becomes_whole());
    for (int round = 0; round < 100 && !is_finished(); ++round) work(1, false);
    scene_.advance(1s);
    check();
  }

 private:
  struct Writer {
    Client* client;
    int sent = 0;
  };

  NodeId any_of_three() { return static_cast<NodeId>(random_.between(1, 3)); }

  // Some give up on a node that is merely slow, as after a keep-alive.
  bool renews_connection(Client& client, bool is_impatient) {
    const std::vector<NodeId> serving = scene_.serving();
    const bool is_lost = client.wire().broker_finished || client.wire().client_closed;
    if (serving.empty() || !(is_lost || (is_impatient && random_.one_in(40)))) return false;
    client.drop();
    client.connect(scene_[serving[random_.below(serving.size())]].broker.network());
    return true;
  }

  // It stops in the middle of things, so that a fault finds messages on their way.
  void work(std::size_t rounds, bool publishes) {
    for (; rounds > 0; --rounds) {
      scene_.advance(std::chrono::milliseconds(random_.between(1, 1000)));
      for (Client* const consumer : consumers_) {
        if (renews_connection(*consumer, publishes))
          consumer->subscribe({ClusterScene::kFilter}, 1);
      }
      for (Writer& writer : writers_) {
        Client& client = *writer.client;
        renews_connection(client, publishes);
        for (std::size_t count = publishes ? random_.below(4) : 0;
             count > 0 && client.unacknowledged() < 10; --count)
          client.publish(
              {"t/" + client.options.id, client.options.id + std::to_string(writer.sent++), 1});
      }
      for (std::size_t steps = random_.below(300); steps > 0 && scene_.step();) --steps;
    }
  }

  std::set<std::string> consumed() const {
    std::set<std::string> all;
    for (const Client* const consumer : consumers_) {
      for (const Letter& letter : consumer->letters) all.insert(letter.payload);
    }
    return all;
  }

  bool is_finished() const {
    std::size_t sent = 0;
    for (const Writer& writer : writers_) {
      if (writer.client->unacknowledged() != 0) return false;
      sent += writer.sent;
    }
    return consumed().size() == sent;
  }

  void check() {
    std::vector<int> next(writers_.size());
    for (std::uint32_t partition = 0; partition < ClusterScene::kPartitions; ++partition) {
      const cluster::Assignment assignment =
          *scene_.metadata()->find({ClusterScene::kStream, partition});
      const std::vector<std::string> log = scene_.payloads_on(assignment.leader, partition);
      for (const NodeId id : assignment.in_sync)
        EXPECT_EQ(scene_.payloads_on(id, partition), log) << "on node " << +id;
      for (const std::string& payload : log) {
        int& expected = next[payload[0] - '0'];
        const int number = std::stoi(payload.substr(1));
        ASSERT_LE(number, expected) << "key " << payload[0] << " has a gap, or is out of order";
        expected += number == expected ? 1 : 0;
      }
    }
    for (std::size_t key = 0; key < writers_.size(); ++key) {
      EXPECT_EQ(next[key], writers_[key].sent) << "of key " << key;
      EXPECT_THAT(writers_[key].client->reasons(PacketType::puback), Each(0));
    }
    EXPECT_TRUE(is_finished()) << consumed().size() << " were consumed";
    check_epochs();
  }

  void check_epochs() {
    std::set<std::string> claims;
    for (const NodeId id : scene_.metadata()->known) {
      for (const std::string& line : scene_[id].broker.log())
        EXPECT_TRUE(!line.starts_with("acknowledging for") || claims.insert(line).second) << line;
    }
    EXPECT_THAT(claims, Not(IsEmpty()));
  }

  ClusterScene& scene_;
  Random& random_;
  ClusterFaults faults_{scene_};
  std::vector<Writer> writers_;
  std::vector<Client*> consumers_;
};

TEST(ClusterChaos, NothingAcknowledgedIsLostOrReordered) {
  simulate_cluster(20, [](ClusterScene& scene) { ClusterChaos(scene).run(); });
}

}  // namespace
}  // namespace switchyard::testing
