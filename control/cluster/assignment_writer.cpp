#include "control/cluster/assignment_writer.h"

#include <algorithm>
#include <set>

namespace switchyard::cluster {

namespace {

// After an outage the nodes' leases come back one by one, and the first must not take all.
constexpr Duration kGraceForOthers = std::chrono::milliseconds(1500);
constexpr Duration kBetweenBalances = std::chrono::seconds(2);

placement::Circumstances circumstances_of(const EtcdSnapshot& snapshot) {
  placement::Circumstances circumstances{.founded_ids = snapshot.head.founded_ids,
                                         .balances_leaders = false};
  for (const auto& [id, record] : snapshot.nodes) {
    if (record.folder == snapshot.head.founder) circumstances.founder = id;
  }
  return circumstances;
}

}  // namespace

void AssignmentWriter::start(Warn warn, Directory directory) {
  directory_ = std::move(directory);
  worker_.start("assignments", std::move(warn), [this] { return step(); });
}

void AssignmentWriter::propose(const Proposal& proposal) {
  {
    const std::lock_guard lock(mutex_);
    proposed_[proposal.group] = proposal.assignment;
  }
  nudge();
}

// What is proposed while this waits for etcd goes together in the next step.
Duration AssignmentWriter::step() {
  std::map<ReplicaGroup, Etcd::Swap> swaps;
  const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.snapshot();
  const ClusterMetadata& metadata = snapshot->metadata;
  const Instant now = SteadyClock().now();
  std::erase_if(dead_since_, [&](const auto& entry) {
    return !(metadata.known - metadata.live).contains(entry.first);
  });
  for (const NodeId node : metadata.known - metadata.live) dead_since_.try_emplace(node, now);
  const bool coordinates = metadata.live.first() == self_;
  const bool is_settled =
      lease_.age() > (metadata.live == metadata.known ? Duration::zero() : kGraceForOthers);
  if (coordinates && is_settled) coordinate(*snapshot, swaps);
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [group, assignment] : std::exchange(proposed_, {}))
      swaps.try_emplace(group, replacing(entry_of(group, assignment)));
  }
  write(swaps);
  return std::chrono::milliseconds(coordinates && !is_settled ? 50 : 500);
}

void AssignmentWriter::coordinate(const EtcdSnapshot& snapshot,
                                  std::map<ReplicaGroup, Etcd::Swap>& swaps) {
  const Instant now = SteadyClock().now();
  placement::Circumstances circumstances = circumstances_of(snapshot);
  for (const auto& [node, since] : dead_since_) {
    if (now - since > kLongDead) circumstances.long_dead.add(node);
  }
  circumstances.balances_leaders = now >= next_balance_;
  if (circumstances.balances_leaders) next_balance_ = now + kBetweenBalances;

  const std::shared_ptr<const stream::Directory> directory = directory_();
  // The snapshot must know who founded the cluster, if these streams are the founder's.
  if (snapshot.head.number == 0 && !directory->streams.empty()) return;
  const std::vector<placement::Need> needs = placement::needs_of(*directory, snapshot.metadata);
  for (const auto& [group, assignment] : placement::plan(snapshot.metadata, needs, circumstances))
    swaps[group] = replacing(entry_of(group, assignment));
  std::set<std::uint32_t> ids;
  for (const placement::Need& need : needs) ids.insert(need.group.id);
  for (const auto& [group, assignment] : snapshot.metadata.assignments) {
    if (group.id <= directory->last_id && !ids.contains(group.id))
      swaps[group] = removing(entry_of(group, assignment));
  }
}

void AssignmentWriter::write(const std::map<ReplicaGroup, Etcd::Swap>& swaps) {
  std::vector<Etcd::Swap> all;
  all.reserve(swaps.size());
  for (const auto& [group, swap] : swaps) all.push_back(swap);
  watcher_.await(etcd_.transact_each(all), std::chrono::seconds(1));
}

void AssignmentWriter::place_new(const stream::Directory& directory) {
  const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.snapshot();
  const std::vector<placement::Need> needs = placement::needs_of(directory, snapshot->metadata);
  const auto is_placed = [&](const placement::Need& need) {
    return watcher_.snapshot()->metadata.find(need.group) != nullptr;
  };
  if (std::ranges::all_of(needs, is_placed)) return;
  std::map<ReplicaGroup, Etcd::Swap> swaps;
  for (const auto& [group, assignment] :
       placement::plan(snapshot->metadata, needs, circumstances_of(*snapshot))) {
    if (assignment.version == 0) swaps[group] = replacing(entry_of(group, assignment));
  }
  try {
    write(swaps);
    // The coordinator may have been quicker.
    if (!std::ranges::all_of(needs, is_placed))
      watcher_.await(snapshot->revision + 1, std::chrono::milliseconds(200));
  } catch (const Refusal&) {
    // The coordinator will see to them.
  }
}

}  // namespace switchyard::cluster
