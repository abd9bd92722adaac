#include "control/placement/planner.h"

#include <algorithm>
#include <tuple>

namespace switchyard::placement {

namespace {

using cluster::Assignment;
using cluster::kNoNode;
using cluster::NodeId;
using cluster::NodeSet;
using cluster::Unit;

constexpr std::uint32_t kUsualReplicas = 3;
// How many replicas one node is given to fill at a time.
constexpr int kMostFilling = 16;

// How many units each node has, as a replica or as the leader.
class Load {
 public:
  explicit Load(const cluster::Chart& chart) : chart_(chart) {}

  void add(Unit unit, NodeSet nodes, int change) {
    for (const NodeId node : nodes) {
      of_stream_[{unit.id, node}] += change;
      in_all_[node] += change;
      on_shard_[shard_of(unit, node)] += change;
    }
  }
  // Each stream is spread first, then all together, and last over a node's shards.
  NodeId lightest(Unit unit, NodeSet nodes) { return pick(unit, nodes, std::less()); }
  NodeId heaviest(Unit unit, NodeSet nodes) { return pick(unit, nodes, std::greater()); }
  bool gains_by_move(Unit unit, NodeId from, NodeId to) {
    if (from == kNoNode || to == kNoNode) return false;
    const int lead = of_stream_[{unit.id, from}] - of_stream_[{unit.id, to}];
    return lead > 1 || (lead == 1 && in_all_[from] - in_all_[to] > 1);
  }

 private:
  using Key = std::pair<std::uint32_t, NodeId>;

  Key shard_of(Unit unit, NodeId node) const {
    return {unit.slot() % chart_.members[node].shards, node};
  }

  template <typename Order>
  NodeId pick(Unit unit, NodeSet nodes, Order order) {
    const auto weight = [&](NodeId node) {
      return std::tuple(of_stream_[{unit.id, node}], in_all_[node],
                        on_shard_[shard_of(unit, node)]);
    };
    NodeId best = nodes.first();
    for (const NodeId node : nodes) best = order(weight(node), weight(best)) ? node : best;
    return best;
  }

  const cluster::Chart& chart_;
  std::map<Key, int> of_stream_;
  std::array<int, cluster::kLastNode + 1> in_all_{};
  std::map<Key, int> on_shard_;
};

class Planner {
 public:
  Planner(const cluster::Chart& chart, const Circumstances& circumstances)
      : chart_(chart), circumstances_(circumstances),
        eligible_((chart.live - chart.draining).empty() ? chart.live : chart.live - chart.draining),
        staying_((chart.known - chart.draining - circumstances.long_dead) | eligible_) {}

  // The replicas that will go once another is filled count as gone, or more would be moved for
  // them.
  void count(std::span<const Need> needs) {
    for (const Need& need : needs) {
      const Assignment* const assignment = chart_.find(need.unit);
      if (assignment == nullptr) continue;
      kept_.add(need.unit, assignment->replicas & staying_, 1);
      led_.add(need.unit, NodeSet::of(assignment->leader), 1);
      for (const NodeId node : assignment->replicas - assignment->in_sync) ++filling_[node];
    }
    for (const Need& need : needs) {
      const Assignment* const assignment = chart_.find(need.unit);
      if (assignment == nullptr || (assignment->replicas & staying_).size() <= wanted_by(need))
        continue;
      const NodeSet dead = (assignment->replicas & staying_) - chart_.live;
      const NodeId surplus =
          kept_.heaviest(need.unit, dead.empty() ? assignment->replicas & staying_ : dead);
      kept_.add(need.unit, NodeSet::of(surplus_[need.unit] = surplus), -1);
    }
  }

  Assignment step(const Need& need) {
    const Assignment* const before = chart_.find(need.unit);
    Assignment assignment = before != nullptr ? *before : Assignment();
    const std::uint32_t least = min_in_sync_among(need.min_in_sync, wanted_by(need));
    forget_removed(assignment);
    if (assignment.replicas.empty()) {
      place(need, assignment, least);
    } else {
      // It rises only as far as there are replicas in sync, so that a new node stops no writes.
      assignment.min_in_sync =
          std::min(least, std::max(assignment.min_in_sync, assignment.in_sync.size()));
      if (has_leader(assignment) && !shrink(need, assignment, least)) grow(need, assignment);
    }
    elect(need.unit, assignment);
    return assignment;
  }

 private:
  std::uint32_t wanted_by(const Need& need) const {
    return replicas_among(need.replicas, population_of(chart_));
  }
  bool has_leader(const Assignment& assignment) const {
    return chart_.live.contains(chart_.leader_of(assignment));
  }

  // If the last one in sync has been removed by force, whatever another has must do.
  void forget_removed(Assignment& assignment) const {
    if ((assignment.replicas - chart_.known).empty()) return;
    assignment.replicas = assignment.replicas & chart_.known;
    assignment.in_sync = assignment.in_sync & chart_.known;
    const NodeSet live = assignment.replicas & chart_.live;
    if (assignment.in_sync.empty())
      assignment.in_sync.add((live.empty() ? assignment.replicas : live).first());
    assignment.begin_epoch(
        assignment.in_sync.contains(assignment.leader) ? assignment.leader : kNoNode,
        assignment.incarnation);
  }

  void place(const Need& need, Assignment& assignment, std::uint32_t least) {
    const NodeId founder = circumstances_.founder;
    const bool is_founders = assignment.version == 0 &&
                             need.unit.id <= circumstances_.founded_ids &&
                             chart_.known.contains(founder);
    if (is_founders) assignment.replicas.add(founder);
    while (!is_founders && assignment.replicas.size() < std::min(wanted_by(need), eligible_.size()))
      assignment.replicas.add(kept_.lightest(need.unit, eligible_ - assignment.replicas));
    kept_.add(need.unit, assignment.replicas, 1);
    assignment.in_sync = assignment.replicas;
    assignment.min_in_sync = is_founders ? 1 : least;
  }

  // A replica that goes takes a new epoch, so that no leader goes by what it once confirmed.
  bool shrink(const Need& need, Assignment& assignment, std::uint32_t least) {
    NodeSet rest = assignment.replicas & staying_;
    if (const auto surplus = surplus_.find(need.unit); surplus != surplus_.end())
      rest.remove(surplus->second);
    const std::uint32_t possible = std::min(wanted_by(need), (rest | eligible_).size());
    const bool is_filled = ((rest & chart_.live) - assignment.in_sync).empty() &&
                           (rest & assignment.in_sync & chart_.live).size() >= least;
    if (rest == assignment.replicas || rest.size() < possible || !is_filled) return false;
    // A dead replica may as well stay until there is a node to take its place.
    if (rest.size() < wanted_by(need) && !(circumstances_.long_dead & assignment.replicas).empty())
      return false;
    assignment.replicas = rest;
    assignment.in_sync = assignment.in_sync & rest;
    if (rest.contains(assignment.leader)) {
      assignment.begin_epoch(assignment.leader, assignment.incarnation);
    } else {
      hand_over(need.unit, assignment, led_.lightest(need.unit, assignment.in_sync & chart_.live));
    }
    return true;
  }

  void grow(const Need& need, Assignment& assignment) {
    const NodeSet present = assignment.replicas & staying_;
    const NodeId to = kept_.lightest(need.unit, eligible_ - present);
    if (to == kNoNode || filling_[to] >= kMostFilling || present.size() > wanted_by(need)) return;
    if (present.size() == wanted_by(need)) {
      const NodeId from = kept_.heaviest(need.unit, present);
      if (assignment.in_sync != assignment.replicas || !kept_.gains_by_move(need.unit, from, to))
        return;
      kept_.add(need.unit, NodeSet::of(from), -1);
    }
    assignment.replicas.add(to);
    kept_.add(need.unit, NodeSet::of(to), 1);
    ++filling_[to];
  }

  // One that has only just restarted comes last, since it no longer knows the producers' batches.
  void elect(Unit unit, Assignment& assignment) {
    const NodeSet able = assignment.in_sync & chart_.live;
    const NodeSet best = (able & eligible_) - NodeSet::of(assignment.leader);
    const NodeId next = led_.lightest(unit, best.empty() ? able : best);
    if (!has_leader(assignment)) {
      if (next == kNoNode) return;
      hand_over(unit, assignment, next);
      for (const NodeId dead : assignment.in_sync - chart_.live) {
        if (assignment.in_sync.size() > assignment.min_in_sync) assignment.in_sync.remove(dead);
      }
    } else if (!best.empty() && circumstances_.balances_leaders &&
               (!eligible_.contains(assignment.leader) ||
                led_.gains_by_move(unit, assignment.leader, next))) {
      hand_over(unit, assignment, next);
    }
  }

  void hand_over(Unit unit, Assignment& assignment, NodeId to) {
    led_.add(unit, NodeSet::of(assignment.leader), -1);
    led_.add(unit, NodeSet::of(to), 1);
    assignment.begin_epoch(to, chart_.members[to].incarnation);
  }

  const cluster::Chart& chart_;
  const Circumstances& circumstances_;
  const NodeSet eligible_;
  const NodeSet staying_;
  Load kept_{chart_};
  Load led_{chart_};
  std::array<int, cluster::kLastNode + 1> filling_{};
  std::map<Unit, NodeId> surplus_;
};

}  // namespace

std::uint32_t replicas_among(std::uint32_t asked, std::uint32_t nodes) {
  return std::min(asked != 0 ? asked : kUsualReplicas, nodes);
}
std::uint32_t min_in_sync_among(std::uint32_t asked, std::uint32_t replicas) {
  return std::min(asked != 0 ? asked : 2, replicas);
}
std::uint32_t population_of(const cluster::Chart& chart) {
  return std::max(1U, (chart.known - chart.draining).size());
}

std::vector<Need> needs_of(const stream::Directory& directory) {
  std::vector<Need> needs;
  for (const auto& [id, stream] : directory.streams) {
    for (std::uint32_t partition = 0; partition < stream->partitions(); ++partition)
      needs.push_back({{id, partition}, stream->replicas, stream->min_in_sync});
    for (const auto& [name, subscription] : stream->subscriptions)
      needs.push_back(
          {Unit::of_subscription(subscription->id), stream->replicas, stream->min_in_sync});
  }
  return needs;
}

std::vector<node::Proposal> plan(const cluster::Chart& chart, std::span<const Need> needs,
                                 const Circumstances& circumstances) {
  std::vector<node::Proposal> proposals;
  if (chart.live.empty()) return proposals;
  Planner planner(chart, circumstances);
  planner.count(needs);
  for (const Need& need : needs) {
    const Assignment* const before = chart.find(need.unit);
    if (const Assignment after = planner.step(need); before == nullptr || after != *before)
      proposals.push_back({need.unit, after});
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
