#include "control/cluster/node_membership.h"

#include <fmt/core.h>

#include "control/cluster/drain.h"
#include "control/common/encodings.h"

namespace switchyard::cluster {

namespace {

void check_enough_remain(const ClusterMetadata& metadata, NodeId leaving,
                         const stream::Directory& directory) {
  const std::uint32_t rest = (metadata.known - metadata.draining - NodeSet::of(leaving)).size();
  if (rest == 0)
    throw Refusal(Status::conflict, "no other node could take its clients and partitions");
  for (const auto& [id, stream] : directory.streams) {
    if (stream->min_in_sync > rest)
      throw Refusal(
          Status::conflict,
          fmt::format(
              "the stream {} has a min_in_sync of {}, and {} would be left: add a node first",
              in_quotes(stream->space + '/' + stream->name), stream->min_in_sync, rest));
  }
}

// Every record is compared, since what may be done to one depends on the others.
Etcd::Swap comparing_all(const EtcdSnapshot& snapshot) {
  Etcd::Swap swap;
  for (const auto& [id, record] : snapshot.nodes) swap.expected.push_back(entry_of(id, record));
  return swap;
}

}  // namespace

std::array<NodeRoles, kLastNode + 1> roles_of(const ClusterMetadata& metadata) {
  std::array<NodeRoles, kLastNode + 1> roles{};
  for (const auto& [group, assignment] : metadata.assignments) {
    const NodeId leader = metadata.leader_of(assignment);
    ++roles[metadata.live.contains(leader) ? leader : kNoNode].leads;
    for (const NodeId node : assignment.replicas) {
      ++roles[node].replicas;
      roles[node].out_of_sync += assignment.in_sync.contains(node) ? 0 : 1;
      roles[node].only_in_sync += assignment.in_sync == NodeSet::of(node) ? 1 : 0;
    }
  }
  return roles;
}

NodeId NodeMembership::id_of(const EtcdSnapshot& snapshot, Bytes name) {
  const NodeId id = snapshot.find(name);
  if (id == kNoNode) throw no_such("node", name);
  return id;
}

void NodeMembership::write(const Etcd::Swap& swap) {
  const std::optional<std::int64_t> revision = etcd_.transact(swap);
  if (!revision) throw Refusal(Status::unavailable, "the nodes have just changed; try again");
  watcher_.await(*revision, std::chrono::seconds(2));
}

void NodeMembership::replace(const EtcdSnapshot& snapshot, NodeId id, const NodeRecord& record) {
  Etcd::Swap swap = comparing_all(snapshot);
  swap.writes.push_back(entry_of(id, record));
  write(swap);
}

bool NodeMembership::drain(Bytes name, bool is_forced, const stream::Directory& directory) {
  const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.snapshot();
  const NodeId id = id_of(*snapshot, name);
  NodeRecord record = snapshot->nodes.at(id);
  if (record.is_draining && (record.is_drain_forced || !is_forced)) return false;
  check_drain(snapshot->metadata, directory, id, is_forced);
  record.is_draining = true;
  record.is_drain_forced = is_forced;
  replace(*snapshot, id, record);
  return true;
}

bool NodeMembership::resume(Bytes name) {
  const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.snapshot();
  const NodeId id = id_of(*snapshot, name);
  NodeRecord record = snapshot->nodes.at(id);
  if (!record.is_draining) return false;
  record.is_draining = record.is_drain_forced = false;
  replace(*snapshot, id, record);
  return true;
}

void NodeMembership::remove(Bytes name, bool is_forced, const stream::Directory& directory) {
  const std::shared_ptr<const EtcdSnapshot> snapshot = watcher_.snapshot();
  const NodeId id = id_of(*snapshot, name);
  if (snapshot->metadata.live.contains(id))
    throw Refusal(Status::conflict, "the node is running: drain it, and stop it first");
  if (!is_forced) {
    check_enough_remain(snapshot->metadata, id, directory);
    if (const std::size_t count = roles_of(snapshot->metadata)[id].only_in_sync; count != 0)
      throw Refusal(
          Status::conflict,
          fmt::format("the node has the only replica in sync of {} partitions and subscriptions: "
                      "start it and drain it, or force this and lose what only it has",
                      count));
  }
  Etcd::Swap swap = comparing_all(*snapshot);
  swap.expected.push_back(live_entry_of(id, 0, 0));
  swap.writes.push_back({entry_of(id, {}).key});
  write(swap);
}

}  // namespace switchyard::cluster
