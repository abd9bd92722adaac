#include "control/placement/planner.h"

#include <algorithm>
#include <tuple>

namespace switchyard::placement {

using namespace cluster;

namespace {

constexpr std::uint32_t kUsualReplicas = 3;
// How many replicas one node is given to fill at a time: of streams, and of the internal groups,
// whose logs are usually short.
constexpr std::array<int, 2> kMostFilling{16, kSessionPartitions + 1};

// How many replica groups each node has, as a replica or as the leader.
class Load {
 public:
  explicit Load(const ClusterMetadata& metadata) : metadata_(metadata) {}

  // The links' group goes wherever a session partition does, so counting it would never rest.
  void add(ReplicaGroup group, NodeSet nodes, int change) {
    if (group == ReplicaGroup::of_links()) return;
    for (const NodeId node : nodes) {
      of_stream_[{group.id, node}] += change;
      in_all_[{group.is_internal(), node}] += change;
      on_shard_[shard_of(group, node)] += change;
    }
  }
  // Each stream is spread first, then all together, and last over a node's shards.
  NodeId lightest(ReplicaGroup group, NodeSet nodes) { return pick(group, nodes, std::less()); }
  NodeId heaviest(ReplicaGroup group, NodeSet nodes) { return pick(group, nodes, std::greater()); }
  bool gains_by_move(ReplicaGroup group, NodeId from, NodeId to) {
    if (from == kNoNode || to == kNoNode) return false;
    const int lead = of_stream_[{group.id, from}] - of_stream_[{group.id, to}];
    return lead > 1 ||
           (lead == 1 &&
            in_all_[{group.is_internal(), from}] - in_all_[{group.is_internal(), to}] > 1);
  }

 private:
  using Key = std::pair<std::uint32_t, NodeId>;

  Key shard_of(ReplicaGroup group, NodeId node) const {
    return {2 * (group.slot() % metadata_.members[node].shards) + (group.is_internal() ? 1 : 0),
            node};
  }

  template <typename Order>
  NodeId pick(ReplicaGroup group, NodeSet nodes, Order order) {
    const auto weight = [&](NodeId node) {
      return std::tuple(of_stream_[{group.id, node}], in_all_[{group.is_internal(), node}],
                        on_shard_[shard_of(group, node)]);
    };
    NodeId best = nodes.first();
    for (const NodeId node : nodes) best = order(weight(node), weight(best)) ? node : best;
    return best;
  }

  const ClusterMetadata& metadata_;
  std::map<Key, int> of_stream_;
  std::map<Key, int> in_all_;  // The streams apart from the internal groups.
  std::map<Key, int> on_shard_;
};

NodeSet eligible_in(const ClusterMetadata& metadata) {
  const NodeSet lasting = metadata.live - metadata.leaving;
  if (!(lasting - metadata.draining).empty()) return lasting - metadata.draining;
  return lasting;
}

class Planner {
 public:
  Planner(const ClusterMetadata& metadata, const Circumstances& circumstances)
      : metadata_(metadata), circumstances_(circumstances), eligible_(eligible_in(metadata)),
        staying_((metadata.known - metadata.draining - circumstances.long_dead) | eligible_) {}

  // The replicas that will go once another is filled count as gone, or more would be moved for
  // them.
  void count(std::span<const Need> needs) {
    for (const Need& need : needs) {
      const Assignment* const assignment = metadata_.find(need.group);
      if (assignment == nullptr) continue;
      kept_.add(need.group, assignment->replicas & staying_, 1);
      led_.add(need.group, NodeSet::of(next_leader_of(*assignment)), 1);
      for (const NodeId node : assignment->replicas - assignment->in_sync)
        ++filling_[need.group.is_internal()][node];
    }
    for (const Need& need : needs) {
      const Assignment* const assignment = metadata_.find(need.group);
      if (assignment == nullptr || (assignment->replicas & staying_).size() <= wanted_by(need))
        continue;
      const NodeSet dead = (assignment->replicas & staying_) - metadata_.live;
      const NodeSet spare = (assignment->replicas & staying_) - company_of(need).replicas;
      if (spare.empty()) continue;
      const NodeId surplus =
          kept_.heaviest(need.group, (dead & spare).empty() ? spare : dead & spare);
      kept_.add(need.group, NodeSet::of(surplus_[need.group] = surplus), -1);
    }
  }

  Assignment step(const Need& need) {
    const Assignment* const before = metadata_.find(need.group);
    Assignment assignment = before != nullptr ? *before : Assignment();
    // Two nodes could otherwise take no client while one of them restarts.
    const bool needs_one = need.group.is_internal() && wanted_by(need) < kUsualReplicas;
    const std::uint32_t least =
        needs_one ? 1 : min_in_sync_among(need.min_in_sync, wanted_by(need));
    forget_removed(assignment);
    if (assignment.replicas.empty()) {
      place(need, assignment, least);
    } else {
      // It rises only as far as there are replicas in sync, so that a new node stops no writes.
      assignment.min_in_sync =
          std::min(least, std::max(assignment.min_in_sync, assignment.in_sync.size()));
      if (has_leader(assignment) && !shrink(need, assignment, least)) grow(need, assignment);
    }
    elect(need, assignment);
    return assignment;
  }

 private:
  std::uint32_t wanted_by(const Need& need) const {
    return replicas_among(need.replicas, population_of(metadata_));
  }
  bool has_leader(const Assignment& assignment) const {
    return metadata_.live.contains(metadata_.leader_of(assignment));
  }

  static NodeId next_leader_of(const Assignment& assignment) {
    return assignment.successor != kNoNode ? assignment.successor : assignment.leader;
  }
  // Where the group that it follows is. No nodes if it follows none.
  Assignment company_of(const Need& need) const {
    const Assignment* const company = need.follows ? metadata_.find(*need.follows) : nullptr;
    return company != nullptr ? *company : Assignment();
  }

  // If the last one in sync has been removed by force, whatever another has must do.
  void forget_removed(Assignment& assignment) const {
    if ((assignment.replicas - metadata_.known).empty()) return;
    assignment.replicas = assignment.replicas & metadata_.known;
    assignment.in_sync = assignment.in_sync & metadata_.known;
    const NodeSet live = assignment.replicas & metadata_.live;
    if (assignment.in_sync.empty())
      assignment.in_sync.add((live.empty() ? assignment.replicas : live).first());
    assignment.begin_epoch(
        assignment.in_sync.contains(assignment.leader) ? assignment.leader : kNoNode,
        assignment.incarnation);
  }

  void place(const Need& need, Assignment& assignment, std::uint32_t least) {
    const NodeId founder = circumstances_.founder;
    const bool is_founders = assignment.version == 0 && !need.group.is_for_sessions() &&
                             need.group.id <= circumstances_.founded_ids &&
                             metadata_.known.contains(founder);
    if (is_founders) assignment.replicas.add(founder);
    while (!is_founders && assignment.replicas.size() < std::min(wanted_by(need), eligible_.size()))
      assignment.replicas.add(kept_.lightest(need.group, eligible_ - assignment.replicas));
    kept_.add(need.group, assignment.replicas, 1);
    assignment.in_sync = assignment.replicas;
    assignment.min_in_sync = is_founders ? 1 : least;
  }

  // A replica that goes takes a new epoch, so that no leader goes by what it once confirmed.
  bool shrink(const Need& need, Assignment& assignment, std::uint32_t least) {
    NodeSet rest = assignment.replicas & staying_;
    if (const auto surplus = surplus_.find(need.group); surplus != surplus_.end())
      rest.remove(surplus->second);
    const std::uint32_t possible = std::min(wanted_by(need), (rest | eligible_).size());
    const NodeSet drained = (assignment.replicas - rest) & metadata_.draining;
    const bool is_forced = !drained.empty() && (drained - metadata_.force_drained).empty();
    const bool is_filled = ((rest & metadata_.live) - assignment.in_sync).empty() &&
                           (rest & metadata_.live).size() >= (is_forced ? 1 : least);
    if (rest == assignment.replicas || rest.size() < possible || !is_filled) return false;
    // A node that is down, or was given a replica as it died, makes up for no drained one.
    const bool may_have_fewer = drained.empty() || is_forced || need.group.is_internal();
    if (!may_have_fewer && (rest & metadata_.live).size() < wanted_by(need)) return false;
    if (rest.size() < wanted_by(need)) {
      // Only a drain leaves fewer replicas than are wanted.
      if (drained.empty()) return false;
      // A dead replica may as well stay until there is a node to take its place.
      rest = assignment.replicas - drained;
    }
    const NodeId leader =
        rest.contains(assignment.leader)
            ? assignment.leader
            : led_.lightest(need.group, rest & assignment.in_sync & metadata_.live);
    if (leader != assignment.leader && need.group.is_internal()) {
      if (!rest.contains(assignment.successor)) ask_to_hand_over(need.group, assignment, leader);
      return true;
    }
    assignment.replicas = rest;
    assignment.in_sync = assignment.in_sync & rest;
    hand_over(need.group, assignment, leader);
    return true;
  }

  void grow(const Need& need, Assignment& assignment) {
    std::array<int, kLastNode + 1>& filling = filling_[need.group.is_internal()];
    // Every publish may wait for a session partition, so one that is stalled waits for no dead
    // node.
    const bool is_stalled = need.group.is_internal() &&
                            (assignment.replicas & metadata_.live).size() < assignment.min_in_sync;
    const NodeSet present = assignment.replicas & (is_stalled ? eligible_ : staying_);
    const NodeSet missing = (company_of(need).replicas & eligible_) - present;
    const NodeId to = kept_.lightest(need.group, missing.empty() ? eligible_ - present : missing);
    if (to == kNoNode || filling[to] >= kMostFilling[need.group.is_internal()] ||
        present.size() > wanted_by(need))
      return;
    if (present.size() == wanted_by(need)) {
      const NodeId from = kept_.heaviest(need.group, present);
      const bool gains =
          need.follows ? !missing.empty() : kept_.gains_by_move(need.group, from, to);
      if (assignment.in_sync != assignment.replicas || !gains) return;
      kept_.add(need.group, NodeSet::of(from), -1);
    }
    assignment.replicas.add(to);
    kept_.add(need.group, NodeSet::of(to), 1);
    ++filling[to];
  }

  // One that has only just restarted comes last, since it no longer knows the producers' batches.
  void elect(const Need& need, Assignment& assignment) {
    const ReplicaGroup group = need.group;
    const NodeSet able = assignment.in_sync & metadata_.live;
    const NodeSet best = (able & eligible_) - NodeSet::of(assignment.leader);
    const NodeId wished = company_of(need).leader;
    const NodeId next =
        best.contains(wished) ? wished : led_.lightest(group, best.empty() ? able : best);
    if (!has_leader(assignment)) {
      if (next == kNoNode) return;
      hand_over(group, assignment, next);
      for (const NodeId dead : assignment.in_sync - metadata_.live) {
        if (assignment.in_sync.size() > assignment.min_in_sync) assignment.in_sync.remove(dead);
      }
    } else if (assignment.successor != kNoNode) {
      if (!best.contains(assignment.successor)) ask_to_hand_over(group, assignment, kNoNode);
    } else if (!best.empty() &&
               (!eligible_.contains(assignment.leader) ||
                (need.follows ? next == wished
                              : circumstances_.balances_leaders &&
                                    led_.gains_by_move(group, assignment.leader, next)))) {
      group.is_internal() ? ask_to_hand_over(group, assignment, next)
                          : hand_over(group, assignment, next);
    }
  }

  void ask_to_hand_over(ReplicaGroup group, Assignment& assignment, NodeId to) {
    led_.add(group, NodeSet::of(next_leader_of(assignment)), -1);
    assignment.successor = to;
    led_.add(group, NodeSet::of(next_leader_of(assignment)), 1);
  }

  void hand_over(ReplicaGroup group, Assignment& assignment, NodeId to) {
    led_.add(group, NodeSet::of(next_leader_of(assignment)), -1);
    led_.add(group, NodeSet::of(to), 1);
    assignment.begin_epoch(to, metadata_.members[to].incarnation);
  }

  const ClusterMetadata& metadata_;
  const Circumstances& circumstances_;
  const NodeSet eligible_;
  const NodeSet staying_;
  Load kept_{metadata_};
  Load led_{metadata_};
  std::array<std::array<int, kLastNode + 1>, 2> filling_{};
  std::map<ReplicaGroup, NodeId> surplus_;
};

}  // namespace

std::uint32_t replicas_among(std::uint32_t asked, std::uint32_t nodes) {
  return std::min(asked != 0 ? asked : kUsualReplicas, nodes);
}
std::uint32_t min_in_sync_among(std::uint32_t asked, std::uint32_t replicas) {
  return std::min(asked != 0 ? asked : 2, replicas);
}
std::uint32_t population_of(const ClusterMetadata& metadata) {
  return std::max(1U, (metadata.known - metadata.draining).size());
}

std::vector<Need> needs_of(const stream::Directory& directory, const ClusterMetadata& metadata) {
  SWITCHYARD_ASSERT(metadata.session_partitions != 0);
  std::vector<Need> needs;
  for (std::uint32_t partition = 0; partition < metadata.session_partitions; ++partition)
    needs.push_back({ReplicaGroup::of_sessions(partition)});
  needs.push_back({.group = ReplicaGroup::of_links(),
                   .follows = ReplicaGroup::of_sessions(metadata.partition_of(kLinksClientId))});
  for (const auto& [id, stream] : directory.streams) {
    for (std::uint32_t partition = 0; partition < stream->partitions(); ++partition)
      needs.push_back({{id, partition}, stream->replicas, stream->min_in_sync});
    for (const auto& [name, subscription] : stream->subscriptions)
      needs.push_back(
          {ReplicaGroup::of_subscription(subscription->id), stream->replicas, stream->min_in_sync});
  }
  return needs;
}

std::vector<Proposal> plan(const ClusterMetadata& metadata, std::span<const Need> needs,
                           const Circumstances& circumstances) {
  std::vector<Proposal> proposals;
  if (metadata.live.empty()) return proposals;
  Planner planner(metadata, circumstances);
  planner.count(needs);
  for (const Need& need : needs) {
    const Assignment* const before = metadata.find(need.group);
    if (const Assignment after = planner.step(need); before == nullptr || after != *before)
      proposals.push_back({need.group, after});
  }
  return proposals;
}

bool withdraw(Assignment& assignment, NodeId node) {
  if (assignment.in_sync == NodeSet::of(node)) return false;
  assignment.in_sync.remove(node);
  assignment.begin_epoch(assignment.leader != node ? assignment.leader : kNoNode,
                         assignment.incarnation);
  return true;
}

}  // namespace switchyard::placement
