// A cluster on one thread: several simulated brokers under one clock, the cables between them, and
// what each one's control plane does with etcd. News from etcd reaches each node late, by a seed.
#pragma once

#include <list>

#include "tests/simulator/agreement.h"
#include "tests/simulator/cable.h"
#include "tests/simulator/simulator.h"

namespace switchyard::testing {

using cluster::NodeId;
using cluster::NodeSet;

class Nodes {
 public:
  struct Node {
    Node(Random& random, const ShardSettings& settings, SimulatedClock& clock)
        : broker(random, settings, clock) {}
    bool is_active() const { return broker.is_running() && !is_paused; }

    std::unique_ptr<cluster::NodeState> node_state;
    Simulator broker;
    // The faults.
    bool is_paused = false;
    bool reaches_etcd = true;
    NodeSet deaf_to;

    std::int64_t told = 0;       // The revision of the last metadata that its shards were sent.
    std::int64_t installed = 0;  // And of the last that all of them have.
    std::int64_t is_current_from = 0;
    Instant next_renewal;
  };
  // Each node needs gauges of its own, for each of its runs.
  using MakeDirectory = std::function<std::shared_ptr<const stream::Directory>()>;

  Nodes(Random& random, ShardSettings settings, MakeDirectory make_directory);

  Node& operator[](NodeId id) { return nodes_.at(id); }
  Instant now() const { return clock_.now(); }
  std::shared_ptr<const cluster::ClusterMetadata> metadata() const { return agreement.metadata(); }
  // Those that are running, not paused, and take clients.
  std::vector<NodeId> serving();

  // A new node, or one that has ended. Its number of shards is drawn from the seed.
  void start(NodeId id);
  // Hands over what it leads, and shuts it down. `meanwhile` is called every 50 ms.
  void stop(
      NodeId id, const std::function<void()>& meanwhile = [] {});
  // For one that has ended, and has the only replica in sync of nothing.
  void replace_disk(NodeId id);
  // It has connected nowhere yet.
  Client& add_client(Client::Options options);
  void set_etcd_up(bool is_up);

  void settle();
  void advance(Duration duration);
  // As if every node had been paused for that long.
  void skip(Duration duration) { clock_.instant += duration; }
  // False if that takes more than `patience`.
  bool advance_until(const std::function<bool()>& is_done,
                     Duration patience = std::chrono::seconds(60));
  // Gives one turn to something. False when nothing has anything to do.
  bool step();

  Agreement agreement;
  std::list<Cable> cables;

 private:
  bool talks_to_etcd(const Node& node) const { return is_etcd_up_ && node.reaches_etcd; }
  bool gives_up(NodeId id, const log::Name& name);
  bool carry();
  bool serve_requests(NodeId id, Node& node);
  void dial(NodeId id, const cluster::DialRequest& request);
  void renew(NodeId id, Node& node);
  void tell(Node& node);
  void tick();

  Random& random_;
  const ShardSettings settings_;
  const MakeDirectory make_directory_;
  const std::shared_ptr<const stream::Directory> directory_ = make_directory_();
  SimulatedClock clock_;
  std::map<NodeId, Node> nodes_;
  std::deque<Client> clients_;
  bool is_etcd_up_ = true;
  Instant next_tick_;
};

}  // namespace switchyard::testing
