#include "dataplane/replication/replicas.h"

#include <fmt/core.h>

#include "dataplane/replication/scrubber.h"

namespace switchyard::cluster {

namespace {

constexpr Duration kBetweenProposals = std::chrono::milliseconds(500);

}  // namespace

Replicas::LocalReplica* Replicas::find(ReplicaGroup group) {
  const auto found = locals_.find(group);
  return found != locals_.end() ? &found->second : nullptr;
}

Leader* Replicas::leader_of(ReplicaGroup group) const {
  const auto found = locals_.find(group);
  return found != locals_.end() ? found->second.leader.get() : nullptr;
}

bool Replicas::serves(const log::Name& name) const {
  const Leader* const leader = leader_of(ReplicaGroup::of(name));
  return leader != nullptr && leader->is_established();
}

void Replicas::store_cursor(stream::SubscriptionId id, std::string cursor) {
  leader_of(ReplicaGroup::of_subscription(id))->store_cursor(std::move(cursor));
  wake(ReplicaGroup::of_subscription(id));
}

std::uint64_t Replicas::last_cursor(stream::SubscriptionId id) const {
  return leader_of(ReplicaGroup::of_subscription(id))->last_cursor();
}

std::optional<bool> Replicas::has_stored_cursor(stream::SubscriptionId id,
                                                std::uint64_t edition) const {
  const Leader* const leader = leader_of(ReplicaGroup::of_subscription(id));
  if (leader == nullptr || leader->epoch() != edition >> 32) return {};
  return leader->has_stored_cursor(edition);
}

log::Log& Replicas::adopt(ReplicaGroup group, LogOwner& owner) {
  SWITCHYARD_ASSERT(group.is_internal() &&
                    group.slot() % runtime_.fabric.shards() == runtime_.index);
  LocalReplica& local =
      locals_.try_emplace(group, commits_.storage, metadata_store_, group).first->second;
  local.owner = &owner;
  return local.log;
}

bool Replicas::may_acknowledge(ReplicaGroup group) const {
  const Leader* const leader = leader_of(group);
  return leader != nullptr && leader->has_quorum() && peers_.may_lead();
}

void Replicas::hand_over(ReplicaGroup group) {
  LocalReplica& local = *find(group);
  Assignment next = local.assignment;
  if (!next.in_sync.contains(next.successor)) return;
  next.begin_epoch(next.successor, peers_.metadata().members[next.successor].incarnation);
  propose(group, next, local.next_proposal);
}

Replica* Replicas::first_from(ReplicaGroup group) {
  const auto found = locals_.lower_bound(group);
  return found != locals_.end() ? &found->second : nullptr;
}

void Replicas::wake(ReplicaGroup group) {
  if (LocalReplica* const local = find(group)) wake(*local);
}

void Replicas::wake(LocalReplica& local) {
  ++wakings_;
  if (!std::exchange(local.is_awake, true)) awake_.push_back(&local);
}

std::string Replicas::describe(ReplicaGroup group) const {
  if (group.is_internal())
    return group.is_for_sessions() ? fmt::format("session partition {}", group.part)
                                   : "the links' log";
  if (const stream::Stream* const stream = named_.directory().find(group.id))
    return fmt::format("partition {} of {}", group.part,
                       quoted(stream->space + '/' + stream->name));
  const stream::Subscription* const subscription = named_.find(group.id);
  return "subscription " + quoted(subscription != nullptr ? subscription->name : std::string());
}

// The logs of what has gone have been dropped already, so its replicas must not touch them.
void Replicas::note_directory() {
  const stream::Directory& directory = named_.directory();
  const auto is_gone = [&](ReplicaGroup group) {
    if (group.is_internal()) return false;
    return group.is_subscription() ? !named_.exists(group.id) : directory.find(group.id) == nullptr;
  };
  std::erase_if(awake_, [&](const LocalReplica* local) { return is_gone(local->group); });
  std::erase_if(locals_, [&](const auto& entry) { return is_gone(entry.first); });
  std::vector<std::uint64_t> leftovers;
  for (const auto& [key, text] : metadata_store_.all()) {
    if (Replica::is_store_key(key) && is_gone(Replica::group_of_store_key(key)))
      leftovers.push_back(key);
  }
  for (const std::uint64_t key : leftovers) metadata_store_.set(key, {});

  const auto add = [&](ReplicaGroup group) {
    if (group.slot() % runtime_.fabric.shards() == runtime_.index)
      wake(locals_.try_emplace(group, commits_.storage, metadata_store_, group).first->second);
  };
  add(ReplicaGroup::of_links());
  for (const auto& [id, stream] : directory.streams) {
    for (std::uint32_t partition = 0; partition < stream->partitions(); ++partition)
      add({id, partition});
    for (const auto& [name, subscription] : stream->subscriptions)
      add(ReplicaGroup::of_subscription(subscription->id));
  }
  take_assignments();
  producers_.note_directory();
}

// An old leader is followed no further from this moment on, since a new one may now rely on that.
void Replicas::take_assignments() {
  for (auto& [group, local] : locals_) {
    const Assignment* const assignment = peers_.metadata().find(group);
    if (assignment == nullptr || assignment->version == local.assignment.version) continue;
    if (std::exchange(local.assignment, *assignment).epoch != assignment->epoch)
      drop_roles(local, is_named_leader(*assignment));
    local.next_proposal = {};
    if (local.leader) local.leader->note_assignment();
    if (const std::optional<Invitation> early = std::exchange(local.early, {}))
      receive(early->caller, early->lead, early->epoch_cache);

    wake(local);
  }
}

bool Replicas::is_named_leader(const Assignment& assignment) const {
  return assignment.leader == peers_.self &&
         assignment.incarnation == peers_.node_state.incarnation;
}

// Even if another node has led in between, it has stored nothing: this one has not followed it, and
// is still in sync.
void Replicas::drop_roles(LocalReplica& local, bool goes_on_leading) {
  if (!goes_on_leading && std::exchange(local.owner_leads, false)) local.owner->end_leading();
  if (local.leader) local.leader->step_down();
  local.leader.reset();
  local.follower.reset();
}

// True while it waits for the disk.
bool Replicas::take_up_role(LocalReplica& local) {
  const Assignment& assignment = local.assignment;
  if (assignment.version == 0 || !recovery_.has_restored()) return false;
  if (local.is_damaged && has_withdrawn(local)) {
    runtime_.notices.insist("rebuilding the damaged replica of " + describe(local.group) +
                            " from the others");
    local.is_damaged = false;
    local.withdrew_in.reset();
    local.is_emptying = true;
  }
  local.is_emptying |= !assignment.replicas.contains(peers_.self);
  if (local.is_emptying && !make_empty(local)) return true;
  if (local.leader || local.withdrew_in || !is_named_leader(assignment)) return false;
  if (local.log.is_being_cut()) return true;
  // It has stepped down in this epoch, and needs another.
  if (local.epoch_cache.last_epoch() >= assignment.epoch) {
    Assignment renewed = assignment;
    renewed.epoch = local.epoch_cache.last_epoch();
    renewed.begin_epoch(peers_.self, peers_.node_state.incarnation);
    propose(local.group, renewed, local.next_proposal);
    return false;
  }
  local.leader = std::make_unique<Leader>(runtime_, commits_, peers_, *this, local);
  return false;
}

// Before a damaged log may go, etcd must say that it is not in sync. That takes a new epoch, so
// that no leader goes by what it once confirmed. The last live one that is in sync carries on.
bool Replicas::has_withdrawn(LocalReplica& local) {
  Assignment assignment = local.assignment;
  const NodeSet others = assignment.in_sync & peers_.others();
  const bool is_in_sync = assignment.in_sync.contains(peers_.self);
  if (local.withdrew_in && assignment.epoch > *local.withdrew_in && !is_in_sync) return true;
  if (others.empty()) {
    local.withdrew_in.reset();
    return false;
  }
  if (!local.withdrew_in) local.withdrew_in = assignment.epoch;
  drop_roles(local);
  const NodeId leader = others.contains(assignment.leader) ? assignment.leader : others.first();
  assignment.in_sync.remove(peers_.self);
  assignment.begin_epoch(leader, peers_.metadata().members[leader].incarnation);
  propose(local.group, assignment, local.next_proposal);
  return false;
}

bool Replicas::make_empty(LocalReplica& local) {
  drop_roles(local);
  if (!local.log.is_being_cut() && !local.log.segments().empty()) local.cut(local.log.start());
  if (local.log.is_being_cut()) return false;
  if (local.log.end() != log::Point{}) local.begin_at({});
  local.is_emptying = false;
  return true;
}

void Replicas::note_damaged(Replica& replica) {
  if (!std::exchange(replica.is_damaged, true))
    runtime_.notices.insist("this node's replica of " + describe(replica.group) + " is damaged");
  wake(replica.group);
}

bool Replicas::propose(ReplicaGroup group, const Assignment& assignment, Instant& next) {
  if (runtime_.now < next || !peers_.node_state.reaches_etcd.load(std::memory_order_relaxed))
    return false;
  next = runtime_.now + kBetweenProposals;
  peers_.node_state.post(Proposal{group, assignment});
  return true;
}

void Replicas::note_serving(ReplicaGroup group, bool is_serving) {
  if (group.is_internal()) return;
  if (!group.is_subscription())
    return named_.directory().find(group.id)->gauges[group.part]->is_own.set(is_serving ? 1 : 0);
  named_.reconsider(group.id);
  if (NamedOwner* const owner = named_.wake(group.id)) owner->store();
  named_.find(group.id)->gauge->is_own.set(is_serving ? 1 : 0);
}

void Replicas::note_high_water(const log::Name& name) {
  partitions_.note_grown({&name, 1});
  named_fetches_.note_grown({&name, 1});
}

void Replicas::note_connected(NodeId node) {
  for (auto& [group, local] : locals_) {
    if (!local.leader) continue;
    local.leader->note_connection_changed(node);
    wake(local);
  }
}

Follower* Replicas::follower_for(const Caller& caller, ReplicaGroup group, frame::Term term) {
  LocalReplica* const local = find(group);
  if (local == nullptr || !local->follower || !local->follower->follows(caller, term))
    return nullptr;
  return &*local->follower;
}

// The leader asks again until this node's own metadata agrees.
void Replicas::receive(const Caller& caller, const frame::BeginEpoch& lead, Bytes epoch_cache) {
  LocalReplica* const local = find(lead.group);
  if (local != nullptr && lead.term.epoch > local->assignment.epoch)
    local->early = {caller, lead, std::string(epoch_cache)};
  if (local == nullptr || local->leader || local->withdrew_in || local->is_emptying ||
      !commits_.is_well() || follower_for(caller, lead.group, lead.term) != nullptr)
    return;
  const Assignment& assignment = local->assignment;
  if (assignment.epoch != lead.term.epoch || assignment.leader != caller.node ||
      !assignment.replicas.contains(peers_.self))
    return;
  local->follower.emplace(commits_, peers_, *local, caller, lead, epoch_cache);
  wake(*local);
}

const char* Replicas::receive(const Caller& caller, const frame::Append& append, Bytes entries) {
  LocalReplica* const local = find(append.group);
  if (local != nullptr && local->owner != nullptr)
    return local->owner->receive(caller, append, entries);
  if (local == nullptr || !local->leader || append.group.is_internal()) {
    peers_.answer(caller,
                  frame::Appended{append.group, 0, frame::Appended::kTryAgain, append.attempt});
    return nullptr;
  }
  local->leader->receive(caller, append, entries);
  wake(*local);
  return nullptr;
}

void Replicas::receive(const Caller& caller, const frame::Copy& copy, Bytes tail) {
  // Its logs could never come to rest. Their leaders have heard that it is leaving.
  if (runtime_.phase >= Runtime::Phase::storing) return;
  if (Follower* const follower = follower_for(caller, copy.group, copy.term))
    follower->receive(copy, tail);
}

void Replicas::receive(const Caller& caller, const frame::CursorCopy& cursor, Bytes text) {
  if (Follower* const follower = follower_for(caller, cursor.group, cursor.term))
    follower->receive(cursor, text);
  wake(cursor.group);
}

void Replicas::receive(NodeId node, const frame::FollowerAck& ack) {
  LocalReplica* const local = find(ack.group);
  if (local == nullptr || !local->leader) return;
  local->leader->receive(node, ack);
  wake(*local);
}

void Replicas::tick() {
  for (auto& [group, local] : locals_) {
    if (local.leader) local.leader->tick();
    if (local.log.damaged_at) scrubber_.suspect(local);
    wake(local);
  }
}

bool Replicas::advance_owner(LocalReplica& local) {
  if (local.leader && local.leader->is_established() && !std::exchange(local.owner_leads, true))
    local.owner->begin_leading(local.assignment.epoch);
  return local.owner_leads && local.owner->advance();
}

// A replica that stays awake waits for something that will wake the shard.
std::size_t Replicas::advance() {
  const std::size_t work = std::exchange(wakings_, 0) != 0 ? 1 : 0;
  advancing_.swap(awake_);
  for (LocalReplica* const local : advancing_) {
    local->is_awake = false;
    bool stays = take_up_role(*local);
    if (local->leader) stays |= local->leader->advance();
    if (local->follower) stays |= local->follower->advance();
    if (local->owner != nullptr) stays |= advance_owner(*local);
    if (stays && !std::exchange(local->is_awake, true)) awake_.push_back(local);
  }
  advancing_.clear();
  return work + (wakings_ != 0 ? 1 : 0);
}

Result<> check_epoch_caches(const std::map<std::uint64_t, std::string>& stored) {
  constexpr int kKnown = static_cast<unsigned char>(LeaderEpochCache::kVersion);
  for (const auto& [key, text] : stored) {
    if (!Replica::is_store_key(key) || text.empty()) continue;
    if (const int version = static_cast<unsigned char>(text[0]); version > kKnown) {
      return Error{
          fmt::format("a replica's lineage has version {}, and this program reads up to {}: use a "
                      "newer Switchyard",
                      version, kKnown)};
    }
  }
  return {};
}

}  // namespace switchyard::cluster
