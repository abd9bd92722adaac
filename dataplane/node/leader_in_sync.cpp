// The part of `Leader` that asks etcd to change who is in sync, or who leads.
#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

constexpr Duration kLongestLag = std::chrono::seconds(4);
constexpr Duration kLongestAbsence = std::chrono::milliseconds(1500);

}  // namespace

bool Leader::is_lagging(Pupil& follower) {
  if (follower.confirmed && follower.confirmed->position >= follower.goal &&
      follower.confirmed_edition >= follower.goal_edition) {
    follower.caught_up_at = std::exchange(follower.goal_set_at, shard_.runtime.now);
    follower.goal = replica_.log.committed().position;
    follower.goal_edition = replica_.unit.is_subscription() ? edition_ : 0;
  }
  if (agent_.switchboard.connected().contains(follower.node))
    return shard_.runtime.now - follower.caught_up_at > kLongestLag;
  return shard_.runtime.now - follower.caught_up_at > kLongestAbsence ||
         !agent_.chart().live.contains(follower.node);
}

// For a leader whose disk is in trouble, or that reaches no follower while they reach etcd.
NodeId Leader::find_heir() const {
  const NodeSet heirs = replica_.assignment.in_sync & agent_.others();
  if (shard_.runtime.now - last_connected_ > kLongestLag) return heirs.first();
  for (const Pupil& follower : followers_) {
    if (!shard_.persistence.commits.is_well() && heirs.contains(follower.node) &&
        follower.confirmed)
      return follower.node;
  }
  return cluster::kNoNode;
}

// The set never shrinks below its least size: nothing could be acknowledged either way, and those
// that stay can still lead.
void Leader::review_in_sync() {
  Assignment wanted = replica_.assignment;
  const NodeSet before = wanted.in_sync;
  const std::uint64_t needed = std::max(replica_.log.limit.position, epoch_start_.position);
  for (Pupil& follower : followers_) {
    if (agent_.switchboard.connected().contains(follower.node))
      last_connected_ = shard_.runtime.now;
    if (is_lagging(follower)) {
      wanted.in_sync.remove(follower.node);
    } else if (follower.confirmed && follower.confirmed->position >= needed &&
               (follower.confirmed_edition >= edition_ || !replica_.unit.is_subscription())) {
      wanted.in_sync.add(follower.node);
    }
  }
  for (const NodeSet spares : {before & agent_.chart().live, before}) {
    for (const NodeId node : spares) {
      if (wanted.in_sync.size() < wanted.min_in_sync) wanted.in_sync.add(node);
    }
  }
  if (const NodeId heir = find_heir(); heir != cluster::kNoNode) {
    wanted = replica_.assignment;
    wanted.begin_epoch(heir, agent_.chart().members[heir].incarnation);
  }
  // Even one that changes nothing settles what became of an earlier one.
  if ((wanted != replica_.assignment || !proposed_.empty()) &&
      agent_.replicas.propose(replica_.unit, wanted, next_proposal_))
    proposed_ = proposed_ | (wanted.in_sync - before);
}

}  // namespace switchyard::node
