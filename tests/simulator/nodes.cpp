#include "tests/simulator/nodes.h"

#include "dataplane/peers/peer_tasks.h"

namespace switchyard::testing {

Nodes::Nodes(Random& random, ShardSettings settings, MakeDirectory make_directory)
    : random_(random), settings_(std::move(settings)), make_directory_(std::move(make_directory)) {}

std::vector<NodeId> Nodes::serving() {
  std::vector<NodeId> ids;
  for (auto& [id, node] : nodes_) {
    if (node.is_active() && node.broker.fabric().is_serving()) ids.push_back(id);
  }
  return ids;
}

void Nodes::start(NodeId id) {
  Node& node = nodes_.try_emplace(id, random_, settings_, clock_).first->second;
  node.node_state = std::make_unique<cluster::NodeState>(id, random_.next() >> 12);
  ShardSettings& settings = node.broker.next_settings;
  settings.shards = random_.between(1, settings_.shards);
  settings.directory = make_directory_();
  agreement.change([&](cluster::ClusterMetadata& metadata) {
    metadata.members[id] = {std::to_string(id), "", node.node_state->incarnation,
                            static_cast<std::uint32_t>(settings.shards)};
    metadata.known.add(id);
  });
  const auto first = std::make_shared<cluster::ClusterMetadata>(*metadata());
  first->assignments.clear();
  settings.node = cluster::settings_for(*node.node_state, first, clock_);
  node.broker.gives_up = [this, id](const log::Name& name, bool is_damaged) {
    return is_damaged && gives_up(id, name);
  };
  SWITCHYARD_ASSERT(node.broker.start());
  node.next_renewal = {};
  agreement.grant(id, now());
  node.is_current_from = agreement.revision();
  tell(node);
}

// As `cluster::Cluster` does at SIGTERM.
void Nodes::stop(NodeId id, const std::function<void()>& meanwhile) {
  const auto await = [&](const std::function<bool()>& is_done, Duration patience) {
    return advance_until([&] { return meanwhile(), is_done(); }, patience);
  };
  agreement.change([&](cluster::ClusterMetadata& metadata) { metadata.leaving.add(id); });
  await(
      [&] {
        return std::ranges::none_of(metadata()->assignments,
                                    [&](const auto& each) { return each.second.leader == id; });
      },
      std::chrono::seconds(5));
  Simulator& broker = nodes_.at(id).broker;
  broker.fabric().begin_shutdown();
  SWITCHYARD_ASSERT(
      await([&] { return broker.fabric().has_shut_down(); }, std::chrono::seconds(60)));
  broker.kill();
  agreement.revoke(id);
}

// As `cluster::NodeRegistration` does for a node that comes back with an empty folder.
void Nodes::replace_disk(NodeId id) {
  Drive& drive = nodes_.at(id).broker.drive();
  for (const std::string& name : drive.names("")) drive.remove(name);
  drive.sync_names();
  for (const auto present = metadata(); auto [group, assignment] : present->assignments) {
    if (assignment.in_sync.contains(id))
      SWITCHYARD_ASSERT(placement::withdraw(assignment, id) && agreement.swap({group, assignment}));
  }
}

bool Nodes::gives_up(NodeId id, const log::Name& name) {
  cluster::Proposal proposal{cluster::ReplicaGroup::of(name),
                             *metadata()->find(cluster::ReplicaGroup::of(name))};
  return placement::withdraw(proposal.assignment, id) && agreement.swap(proposal);
}

Client& Nodes::add_client(Client::Options options) {
  return clients_.emplace_back(nodes_.begin()->second.broker.network(), std::move(options));
}

void Nodes::set_etcd_up(bool is_up) {
  if (is_up && !is_etcd_up_) agreement.extend_leases(now());
  is_etcd_up_ = is_up;
}

bool Nodes::carry() {
  bool has_worked = false;
  for (const Cable& cable : cables) {
    for (const auto& [from, to] :
         {std::tie(cable.connector, cable.host), std::tie(cable.host, cable.connector)}) {
      if (!nodes_.at(to.node).deaf_to.contains(from.node)) has_worked |= Cable::carry(from, to);
    }
  }
  cables.remove_if(std::mem_fn(&Cable::is_over));
  return has_worked;
}

void Nodes::dial(NodeId id, const cluster::DialRequest& request) {
  Node& near = nodes_.at(id);
  Node& far = nodes_.at(request.node);
  if (!far.is_active() || !far.broker.fabric().takes_peers() || far.deaf_to.contains(id) ||
      near.deaf_to.contains(request.node))
    return near.broker.fabric().post(request.shard, cluster::note_failed_dial(request.node));
  const auto admit = [](Node& at, const cluster::PeerIdentity& identity) {
    const auto [handle, wire] = at.broker.network().open();
    Fabric& fabric = at.broker.fabric();
    fabric.post(identity.shard % fabric.shards(), cluster::admit(handle, identity));
    return Cable::End{at.node_state->self, wire};
  };
  cables.push_back({admit(near, {request.node, request.shard, far.node_state->incarnation, true}),
                    admit(far, {id, request.shard, near.node_state->incarnation, false})});
}

bool Nodes::serve_requests(NodeId id, Node& node) {
  std::vector<cluster::ShardRequest> requests;
  node.node_state->requests.take_all(requests);
  for (const auto& request : requests) {
    if (const auto* const wanted = std::get_if<cluster::DialRequest>(&request)) {
      dial(id, *wanted);
    } else if (talks_to_etcd(node)) {
      agreement.swap(std::get<cluster::Proposal>(request));
    }
  }
  return !requests.empty();
}

// As `cluster::Lease` does.
void Nodes::renew(NodeId id, Node& node) {
  node.next_renewal = now() + std::chrono::milliseconds(300);
  node.node_state->reaches_etcd = talks_to_etcd(node);
  if (!talks_to_etcd(node)) return;
  if (!agreement.renew(id, now())) {
    node.node_state->lease_until = Instant();
    node.is_current_from = agreement.revision();
  }
  if (node.installed >= node.is_current_from) {
    node.node_state->lease_until = now() + Agreement::kLease;
  } else {
    node.next_renewal = now();
  }
}

void Nodes::tell(Node& node) {
  Fabric& fabric = node.broker.fabric();
  node.told = agreement.revision();
  const auto left = std::make_shared<std::size_t>(fabric.shards());
  for (std::size_t shard = 0; shard < fabric.shards(); ++shard) {
    fabric.post(shard, [&node, left, told = node.told,
                        install = cluster::install(metadata())](TaskContext& there) {
      if (--*left == 0) node.installed = told;
      return install(there);
    });
  }
}

void Nodes::tick() {
  next_tick_ = now() + std::chrono::milliseconds(50);
  if (is_etcd_up_ && random_.one_in(2)) agreement.step(now(), *directory_);
  for (auto& [id, node] : nodes_) {
    if (!node.is_active()) continue;
    if (now() >= node.next_renewal) renew(id, node);
    if (talks_to_etcd(node) && node.told != agreement.revision() && random_.one_in(2)) tell(node);
  }
}

bool Nodes::step() {
  if (now() >= next_tick_) tick();
  const std::size_t actors = nodes_.size() + 2;
  const auto try_actor = [&](std::size_t actor) {
    if (actor == nodes_.size()) return carry();
    if (actor > nodes_.size())
      return std::ranges::count_if(clients_, std::mem_fn(&Client::step)) != 0;
    auto& [id, node] = *std::next(nodes_.begin(), static_cast<std::ptrdiff_t>(actor));
    return node.is_active() && (node.broker.step() || serve_requests(id, node));
  };
  const std::size_t first = random_.below(actors);
  for (std::size_t offset = 0; offset < actors; ++offset) {
    if (try_actor((first + offset) % actors)) return true;
  }
  return false;
}

void Nodes::settle() {
  constexpr std::size_t kStepsOfALivelock = 5'000'000;
  for (std::size_t steps = 0; step(); ++steps) SWITCHYARD_ASSERT(steps < kStepsOfALivelock);
}

void Nodes::advance(Duration duration) {
  const Instant end = now() + duration;
  for (settle(); now() < end; settle()) {
    Instant next = std::min(end, next_tick_);
    for (const auto& [id, node] : nodes_) {
      if (node.is_active()) next = std::min(next, node.broker.next_wake());
    }
    clock_.instant = std::max(next, now());
  }
}

bool Nodes::advance_until(const std::function<bool()>& is_done, Duration patience) {
  const Instant end = now() + patience;
  for (settle(); !is_done(); advance(std::chrono::milliseconds(50))) {
    if (now() >= end) return false;
  }
  return true;
}

}  // namespace switchyard::testing
