#include "control/cluster/drain.h"

#include <fmt/core.h>

#include "control/common/encodings.h"
#include "control/common/refusal.h"
#include "control/placement/planner.h"

namespace switchyard::cluster {

namespace {

// The nodes that could take its clients and replicas now.
NodeSet takers_from(const ClusterMetadata& metadata, NodeId node) {
  return metadata.live - metadata.draining - metadata.leaving - NodeSet::of(node);
}

std::string count_of(std::uint64_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

// What the node's replica of this group waits for.
const char* wait_of(const ClusterMetadata& metadata, NodeId node, const placement::Need& need,
                    const Assignment& assignment) {
  const NodeSet takers = takers_from(metadata, node);
  if (!metadata.live.contains(metadata.leader_of(assignment)))
    return "waiting for a leader, which only a node with a replica in sync can be";
  if (!((assignment.replicas & takers) - assignment.in_sync).empty())
    return "being copied to other nodes";
  if (takers.empty()) return "waiting for another node: start one, or resume this one";
  const std::uint32_t wanted =
      placement::replicas_among(need.replicas, placement::population_of(metadata));

  if (!metadata.force_drained.contains(node) &&
      (takers.size() < assignment.min_in_sync ||
       (!need.group.is_internal() && takers.size() < wanted)))
    return "waiting for another live node: start one, or force the drain";
  return "being handed over";
}

}  // namespace

void check_drain(const ClusterMetadata& metadata, const stream::Directory& directory, NodeId node,
                 bool is_forced) {
  const std::uint32_t left = takers_from(metadata, node).size();
  if (left == 0)
    throw Refusal(Status::conflict, "no other live node could take its clients and partitions");
  if (is_forced) return;
  for (const auto& [id, stream] : directory.streams) {
    const std::uint32_t copies =
        placement::replicas_among(stream->replicas, placement::population_of(metadata));
    if (copies > left)
      throw Refusal(Status::conflict,
                    fmt::format("the stream {} has {}, and {} would be left: start or add a node "
                                "first, or force this and keep fewer copies",
                                in_quotes(stream->space + '/' + stream->name),
                                count_of(copies, "replica"), count_of(left, "live node")));
  }
  if (left == 1 && (metadata.known - metadata.draining - NodeSet::of(node)).size() >= 3)
    throw Refusal(Status::conflict,
                  "persistent sessions need 2 replicas in sync, and 1 live node would be left: "
                  "start or remove the nodes that are down first");
}

std::vector<std::string> drain_waits_for(const ClusterMetadata& metadata,
                                         const stream::Directory& directory, NodeId node,
                                         std::optional<std::uint64_t> clients) {
  std::map<ReplicaGroup, placement::Need> needs;
  for (const placement::Need& need : placement::needs_of(directory, metadata))
    needs.emplace(need.group, need);
  std::map<std::pair<Bytes, Bytes>, std::size_t> counts;
  for (const auto& [group, assignment] : metadata.assignments) {
    if (!assignment.replicas.contains(node)) continue;
    const auto need = needs.find(group);
    ++counts[{
        group.is_internal() ? "sessions and links" : "streams",
        need != needs.end() ? wait_of(metadata, node, need->second, assignment) : "being deleted"}];
  }
  std::vector<std::string> sentences;
  sentences.reserve(counts.size() + 1);
  for (const auto& [what, count] : counts)
    sentences.push_back(fmt::format("{} of {} {} {}.", count_of(count, "replica"), what.first,
                                    count == 1 ? "is" : "are", what.second));
  if (!clients) {
    sentences.emplace_back("The node has not said how many clients it has.");
  } else if (*clients != 0) {
    sentences.push_back(fmt::format("{} {} still connected.", count_of(*clients, "client"),
                                    *clients == 1 ? "is" : "are"));
  }
  return sentences;
}

}  // namespace switchyard::cluster
