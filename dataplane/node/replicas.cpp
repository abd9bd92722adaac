#include "dataplane/node/replicas.h"

#include <fmt/core.h>

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

constexpr Duration kBetweenProposals = std::chrono::milliseconds(500);

}  // namespace

Replicas::Part* Replicas::find(Unit unit) {
  const auto found = parts_.find(unit);
  return found != parts_.end() ? &found->second : nullptr;
}

Leader* Replicas::leader_of(Unit unit) const {
  const auto found = parts_.find(unit);
  return found != parts_.end() ? found->second.leader.get() : nullptr;
}

Replica* Replicas::first_from(Unit unit) {
  const auto found = parts_.lower_bound(unit);
  return found != parts_.end() ? &found->second.replica : nullptr;
}

void Replicas::wake(Unit unit) {
  if (Part* const part = find(unit)) wake(*part);
}

void Replicas::wake(Part& part) {
  ++wakings_;
  if (!std::exchange(part.is_awake, true)) awake_.push_back(&part);
}

std::string Replicas::describe(Unit unit) const {
  if (const stream::Stream* const stream = shard_.named.directory().find(unit.id))
    return fmt::format("partition {} of {}", unit.part, quoted(stream->space + '/' + stream->name));
  const stream::Subscription* const subscription = shard_.named.find(unit.id);
  return "subscription " + quoted(subscription != nullptr ? subscription->name : std::string());
}

// The logs of what has gone have been dropped already, so its parts must not touch them.
void Replicas::note_directory() {
  const stream::Directory& directory = shard_.named.directory();
  const auto is_gone = [&](Unit unit) {
    return unit.is_subscription() ? !shard_.named.exists(unit.id)
                                  : directory.find(unit.id) == nullptr;
  };
  std::erase_if(awake_, [&](const Part* part) { return is_gone(part->replica.unit); });
  std::erase_if(parts_, [&](const auto& entry) { return is_gone(entry.first); });
  std::vector<std::uint64_t> leftovers;
  for (const auto& [key, text] : shard_.metadata.all()) {
    if (Replica::is_note_key(key) && is_gone(Replica::unit_of_note(key))) leftovers.push_back(key);
  }
  for (const std::uint64_t key : leftovers) shard_.metadata.set(key, {});

  const auto add = [&](Unit unit) {
    if (unit.slot() % shard_.fabric.shards() == shard_.index)
      wake(parts_.try_emplace(unit, shard_, unit).first->second);
  };
  for (const auto& [id, stream] : directory.streams) {
    for (std::uint32_t partition = 0; partition < stream->partitions(); ++partition)
      add({id, partition});
    for (const auto& [name, subscription] : stream->subscriptions)
      add(Unit::of_subscription(subscription->id));
  }
  note_chart();
}

// An old leader is followed no further from this moment on, since a new one may now rely on that.
void Replicas::note_chart() {
  for (auto& [unit, part] : parts_) {
    const Assignment* const assignment = agent_.chart().find(unit);
    if (assignment == nullptr || assignment->version == part.replica.assignment.version) continue;
    if (std::exchange(part.replica.assignment, *assignment).epoch != assignment->epoch)
      drop_roles(part);
    if (part.leader) part.leader->note_assignment();
    wake(part);
  }
}

void Replicas::drop_roles(Part& part) {
  if (part.leader) part.leader->step_down();
  part.leader.reset();
  part.follower.reset();
}

// True while it waits for the disk.
bool Replicas::take_up_part(Part& part) {
  const Assignment& assignment = part.replica.assignment;
  if (assignment.version == 0 || !shard_.recovery.has_restored()) return false;
  if (part.replica.is_damaged && has_withdrawn(part)) {
    shard_.notices.insist("rebuilding the damaged replica of " + describe(part.replica.unit) +
                          " from the others");
    part.replica.is_damaged = false;
    part.withdrew_in.reset();
    part.is_emptying = true;
  }
  part.is_emptying |= !assignment.replicas.contains(agent_.self);
  if (part.is_emptying && !make_empty(part)) return true;
  if (part.leader || part.withdrew_in || assignment.leader != agent_.self ||
      assignment.incarnation != agent_.commons.incarnation)
    return false;
  if (part.replica.log.is_being_cut()) return true;
  // It has stepped down in this epoch, and needs another.
  if (part.replica.lineage.last_epoch() >= assignment.epoch) {
    Assignment renewed = assignment;
    renewed.epoch = part.replica.lineage.last_epoch();
    renewed.begin_epoch(agent_.self, agent_.commons.incarnation);
    propose(part.replica.unit, renewed, part.next_proposal);
    return false;
  }
  part.leader = std::make_unique<Leader>(agent_, part.replica);
  return false;
}

// Before a damaged log may go, etcd must say that it is not in sync. That takes a new epoch, so
// that no leader goes by what it once confirmed. The last live one that is in sync carries on.
bool Replicas::has_withdrawn(Part& part) {
  Assignment assignment = part.replica.assignment;
  const NodeSet others = assignment.in_sync & agent_.others();
  const bool is_in_sync = assignment.in_sync.contains(agent_.self);
  if (part.withdrew_in && assignment.epoch > *part.withdrew_in && !is_in_sync) return true;
  if (others.empty()) {
    part.withdrew_in.reset();
    return false;
  }
  if (!part.withdrew_in) part.withdrew_in = assignment.epoch;
  drop_roles(part);
  const NodeId leader = others.contains(assignment.leader) ? assignment.leader : others.first();
  assignment.in_sync.remove(agent_.self);
  assignment.begin_epoch(leader, agent_.chart().members[leader].incarnation);
  propose(part.replica.unit, assignment, part.next_proposal);
  return false;
}

bool Replicas::make_empty(Part& part) {
  Replica& replica = part.replica;
  drop_roles(part);
  if (!replica.log.is_being_cut() && !replica.log.segments().empty())
    replica.cut(replica.log.start());
  if (replica.log.is_being_cut()) return false;
  if (replica.log.end() != log::Point{}) replica.begin_at({});
  part.is_emptying = false;
  return true;
}

void Replicas::note_damaged(Replica& replica) {
  if (!std::exchange(replica.is_damaged, true))
    shard_.notices.insist("this node's replica of " + describe(replica.unit) + " is damaged");
  wake(replica.unit);
}

bool Replicas::propose(Unit unit, const Assignment& assignment, Instant& next) {
  if (shard_.now < next || !agent_.commons.reaches_etcd.load(std::memory_order_relaxed))
    return false;
  next = shard_.now + kBetweenProposals;
  agent_.commons.wish(Proposal{unit, assignment});
  return true;
}

void Replicas::note_serving(Unit unit, bool is_serving) {
  if (!unit.is_subscription())
    return shard_.named.directory().find(unit.id)->gauges[unit.part]->is_own.set(is_serving ? 1
                                                                                            : 0);
  shard_.named.reconsider(unit.id);
  if (NamedOwner* const owner = shard_.named.wake(unit.id)) owner->store();
  shard_.named.find(unit.id)->gauge->is_own.set(is_serving ? 1 : 0);
}

void Replicas::note_trunk_changed(NodeId node) {
  for (auto& [unit, part] : parts_) {
    if (!part.leader) continue;
    part.leader->note_trunk_changed(node);
    wake(part);
  }
}

Follower* Replicas::follower_for(const Caller& caller, Unit unit, frame::Term term) {
  Part* const part = find(unit);
  if (part == nullptr || !part->follower || !part->follower->follows(caller, term)) return nullptr;
  return &*part->follower;
}

// The leader asks again until this node's own chart agrees.
void Replicas::take_lead(const Caller& caller, const frame::Lead& lead, Bytes lineage) {
  Part* const part = find(lead.unit);
  if (part == nullptr || part->leader || part->withdrew_in || part->is_emptying ||
      !shard_.commits.is_well() || follower_for(caller, lead.unit, lead.term) != nullptr)
    return;
  const Assignment& assignment = part->replica.assignment;
  if (assignment.epoch != lead.term.epoch || assignment.leader != caller.node ||
      !assignment.replicas.contains(agent_.self))
    return;
  part->follower.emplace(agent_, part->replica, caller, lead, lineage);
  wake(*part);
}

void Replicas::take_request(const Caller& caller, Bytes request) {
  using namespace frame;
  const auto unit = body_of<Unit>(request);
  if (type_of(request) == Type::lead)
    return take_lead(caller, body_of<Lead>(request), tail_of<Lead>(request));
  if (type_of(request) == Type::copy) {
    const auto copy = body_of<Copy>(request);
    if (node::Follower* const follower = follower_for(caller, unit, copy.term))
      follower->receive(copy, tail_of<Copy>(request));
    return;
  }
  Part* const part = find(unit);
  if (type_of(request) == Type::place) {
    const auto place = body_of<Place>(request);
    if (node::Follower* const follower = follower_for(caller, unit, place.term))
      follower->receive(place, tail_of<Place>(request));
  } else if (part != nullptr && part->leader) {
    part->leader->receive(caller, body_of<Append>(request), tail_of<Append>(request));
  } else {
    return agent_.switchboard.answer(
        caller, Appended{unit, 0, Appended::kTryAgain, body_of<Append>(request).attempt});
  }
  if (part != nullptr) wake(*part);
}

void Replicas::receive(NodeId node, const frame::Following& following) {
  Part* const part = find(following.unit);
  if (part == nullptr || !part->leader) return;
  part->leader->receive(node, following);
  wake(*part);
}

void Replicas::tick() {
  for (auto& [unit, part] : parts_) {
    if (part.leader) part.leader->tick();
    if (part.replica.log.damaged_at) agent_.scrubber.suspect(part.replica);
    wake(part);
  }
}

// A part that stays awake waits for something that will wake the shard.
std::size_t Replicas::advance() {
  const std::size_t work = std::exchange(wakings_, 0) != 0 ? 1 : 0;
  advancing_.swap(awake_);
  for (Part* const part : advancing_) {
    part->is_awake = false;
    bool stays = take_up_part(*part);
    if (part->leader) stays |= part->leader->advance();
    if (part->follower) stays |= part->follower->advance();
    if (stays && !std::exchange(part->is_awake, true)) awake_.push_back(part);
  }
  advancing_.clear();
  return work;
}

}  // namespace switchyard::node
