#include "control/cluster/roster.h"

#include <fmt/core.h>

#include "control/common/encodings.h"

namespace switchyard::cluster {

namespace {

void check_enough_remain(const Chart& chart, NodeId leaving, const stream::Directory& directory) {
  const std::uint32_t rest = (chart.known - chart.draining - NodeSet::of(leaving)).size();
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
Etcd::Swap comparing_all(const Picture& picture) {
  Etcd::Swap swap;
  for (const auto& [id, record] : picture.nodes) swap.expected.push_back(entry_of(id, record));
  return swap;
}

}  // namespace

std::array<Duties, kLastNode + 1> duties_of(const Chart& chart) {
  std::array<Duties, kLastNode + 1> duties{};
  for (const auto& [unit, assignment] : chart.assignments) {
    const NodeId leader = chart.leader_of(assignment);
    ++duties[chart.live.contains(leader) ? leader : kNoNode].leads;
    for (const NodeId node : assignment.replicas) {
      ++duties[node].replicas;
      duties[node].out_of_sync += assignment.in_sync.contains(node) ? 0 : 1;
      duties[node].only_in_sync += assignment.in_sync == NodeSet::of(node) ? 1 : 0;
    }
  }
  return duties;
}

NodeId Roster::id_of(const Picture& picture, Bytes name) {
  const NodeId id = picture.find(name);
  if (id == kNoNode) throw Refusal(Status::not_found, "there is no node " + in_quotes(name));
  return id;
}

void Roster::write(const Etcd::Swap& swap) {
  const std::optional<std::int64_t> revision = etcd_.transact(swap);
  if (!revision) throw Refusal(Status::unavailable, "the nodes have just changed; try again");
  observer_.await(*revision, std::chrono::seconds(2));
}

bool Roster::set_draining(Bytes name, bool is_on, const stream::Directory& directory) {
  const std::shared_ptr<const Picture> picture = observer_.picture();
  const NodeId id = id_of(*picture, name);
  NodeRecord record = picture->nodes.at(id);
  if (std::exchange(record.is_draining, is_on) == is_on) return false;
  if (is_on) check_enough_remain(picture->chart, id, directory);
  Etcd::Swap swap = comparing_all(*picture);
  swap.writes.push_back(entry_of(id, record));
  write(swap);
  return true;
}

void Roster::remove(Bytes name, bool is_forced, const stream::Directory& directory) {
  const std::shared_ptr<const Picture> picture = observer_.picture();
  const NodeId id = id_of(*picture, name);
  if (picture->chart.live.contains(id))
    throw Refusal(Status::conflict, "the node is running: drain it, and stop it first");
  if (!is_forced) {
    check_enough_remain(picture->chart, id, directory);
    if (const std::size_t count = duties_of(picture->chart)[id].only_in_sync; count != 0)
      throw Refusal(
          Status::conflict,
          fmt::format("the node has the only replica in sync of {} partitions and subscriptions: "
                      "start it and drain it, or force this and lose what only it has",
                      count));
  }
  Etcd::Swap swap = comparing_all(*picture);
  swap.expected.push_back(live_entry_of(id, 0, 0));
  swap.writes.push_back({entry_of(id, {}).key});
  write(swap);
}

}  // namespace switchyard::cluster
