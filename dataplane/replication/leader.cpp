#include "dataplane/replication/leader.h"

#include <fmt/core.h>

#include "dataplane/cluster/high_water.h"
#include "dataplane/replication/replicas.h"

namespace switchyard::cluster {

namespace {

constexpr Duration kLongestLag = std::chrono::seconds(4);
constexpr Duration kLongestAbsence = std::chrono::milliseconds(1500);

}  // namespace

Leader::Leader(Runtime& runtime, Commits& commits, PeerRpc& peers, Replicas& replicas,
               Replica& replica)
    : runtime_(runtime), commits_(commits), peers_(peers), replicas_(replicas), replica_(replica),
      epoch_(replica.assignment.epoch), epoch_start_(replica.log.end()), waiters_(runtime_.pool),
      last_connected_(runtime_.now), edition_(std::uint64_t{epoch_} << 32 | 1),
      last_edition_(edition_) {
  log::Log& log = replica.log;
  log.seal();
  log.epoch = epoch_;
  replica.epoch_cache.begin(epoch_, log.start(), log.end());
  replica.store_epoch_cache();
  opening_ = commits_.storage.request_commit();
  note_assignment();
}

void Leader::step_down() {
  replica_.log.seal();
  if (is_established_) replicas_.note_serving(replica_.group, is_established_ = false);
}

bool Leader::is_open() const { return commits_.storage.is_committed(opening_); }
bool Leader::has_quorum() const {
  return replica_.assignment.in_sync.size() >= replica_.assignment.min_in_sync;
}
NodeSet Leader::bound_to() const {
  return (replica_.assignment.in_sync | proposed_) - NodeSet::of(peers_.self);
}

// A batch is taken only right behind the producer's last, or when all before it are settled.
void Leader::receive(const Caller& caller, const frame::Append& append, Bytes entries) {
  using frame::Appended;
  const std::optional<std::uint64_t> last = replica_.batches.last_of(append.producer);
  const bool is_repeat = last && append.number <= *last;
  const bool is_next = append.number == append.oldest || last == append.number - 1;
  const bool has_room = commits_.takes({}, entries.size());
  if (!is_open() || !has_quorum() || !(is_repeat || (is_next && has_room))) {
    const bool is_hopeless = !commits_.is_well() && bound_to().empty();
    return peers_.answer(
        caller, Appended{append.group, 0, is_hopeless ? Appended::kNoRoom : Appended::kTryAgain,
                         append.attempt});
  }
  if (!is_repeat) {
    put(commits_.storage.append(replica_.log, entries.size(), append.count), entries);
    commits_.storage.request_commit();
    replica_.batches.note({append.producer, append.number});
    runtime_.stats[Stat::stream_messages].add(append.count);
  }
  waiters_.push({replica_.log.end().position, caller, append.number});
}

bool Leader::advance() {
  if (!is_open()) return true;
  update();
  bool is_behind = false;
  for (FollowerState& follower : followers_) is_behind |= feed(follower);
  return is_behind;
}

void Leader::update() {
  if (!has_quorum()) return;
  confirmed_.clear();
  for (const NodeId node : bound_to()) {
    const FollowerState* const follower = find(node);
    confirmed_.push_back(follower != nullptr ? follower->confirmed : std::nullopt);
  }
  log::Log& log = replica_.log;
  const std::optional<log::Point> mark = high_water(log.committed(), confirmed_);
  if (mark && mark->position >= epoch_start_.position &&
      (mark->position > log.limit.position || !is_established_)) {
    log.limit = *mark;
    if (!std::exchange(is_established_, true)) replicas_.note_serving(replica_.group, true);
    replicas_.note_high_water(log.name());
  }
  if (!is_established_) return;
  store_due_cursors();
  if (!waiters_.empty() && waiters_.front().position <= log.limit.position && peers_.may_lead())
    acknowledge();
}

// Each producer gets one answer, for the last of its batches.
void Leader::acknowledge() {
  answers_.clear();
  for (; !waiters_.empty() && waiters_.front().position <= replica_.log.limit.position;
       waiters_.pop()) {
    const Waiter& waiter = waiters_.front();
    const auto same = std::ranges::find(answers_, waiter.caller, &Waiter::caller);
    if (same == answers_.end()) {
      answers_.push_back(waiter);
    } else {
      same->number = std::max(same->number, waiter.number);
    }
  }
  if (!std::exchange(has_acknowledged_, true))
    runtime_.notices.insist(fmt::format("acknowledging for {} in epoch {}",
                                        replicas_.describe(replica_.group), epoch_));
  for (const Waiter& answer : answers_)
    peers_.answer(answer.caller,
                  frame::Appended{replica_.group, answer.number, frame::Appended::kStored, 0});
}

void Leader::store_cursor(std::string text) {
  if (cursors_.size() > 1) cursors_.pop_back();
  cursors_.push_back({++last_edition_, replica_.log.end().position, std::move(text)});
  commits_.storage.request_commit();
  store_due_cursors();
}

void Leader::store_due_cursors() {
  for (; !cursors_.empty() && cursors_.front().position <= replica_.log.limit.position;
       cursors_.pop_front()) {
    replica_.store.set(replica_.group.id, cursors_.front().text);
    edition_ = cursors_.front().edition;
    cursor_ticket_ = commits_.storage.request_commit();
  }
}

bool Leader::has_stored_cursor(std::uint64_t edition) const {
  return edition_ >= edition && commits_.storage.is_committed(cursor_ticket_) && has_quorum() &&
         peers_.may_lead() && std::ranges::all_of(followers_, [&](const FollowerState& follower) {
           return follower.confirmed_edition >= edition || !bound_to().contains(follower.node);
         });
}

bool Leader::is_lagging(FollowerState& follower) {
  if (follower.confirmed && follower.confirmed->position >= follower.goal &&
      follower.confirmed_edition >= follower.goal_edition) {
    follower.caught_up_at = std::exchange(follower.goal_set_at, runtime_.now);
    follower.goal = replica_.log.committed().position;
    follower.goal_edition = replica_.group.is_subscription() ? edition_ : 0;
  }
  const bool is_connected = peers_.connected().contains(follower.node);
  return runtime_.now - follower.caught_up_at > (is_connected ? kLongestLag : kLongestAbsence) ||
         !(peers_.metadata().live - peers_.metadata().leaving).contains(follower.node);
}

// For a leader whose disk is in trouble, or that reaches no follower while they reach etcd.
NodeId Leader::find_successor() const {
  const NodeSet successors = replica_.assignment.in_sync & peers_.others();
  if (runtime_.now - last_connected_ > kLongestLag) return successors.first();
  for (const FollowerState& follower : followers_) {
    if (!commits_.is_well() && successors.contains(follower.node) && follower.confirmed)
      return follower.node;
  }
  return kNoNode;
}

// The set never shrinks below its least size: nothing could be acknowledged either way, and those
// that stay can still lead.
void Leader::review_in_sync() {
  Assignment wanted = replica_.assignment;
  const NodeSet before = wanted.in_sync;
  const std::uint64_t needed = std::max(replica_.log.limit.position, epoch_start_.position);
  for (FollowerState& follower : followers_) {
    if (peers_.connected().contains(follower.node)) last_connected_ = runtime_.now;
    if (is_lagging(follower)) {
      wanted.in_sync.remove(follower.node);
    } else if (follower.confirmed && follower.confirmed->position >= needed &&
               (follower.confirmed_edition >= edition_ || !replica_.group.is_subscription())) {
      wanted.in_sync.add(follower.node);
    }
  }
  for (const NodeSet spares : {before & peers_.metadata().live, before}) {
    for (const NodeId node : spares) {
      if (wanted.in_sync.size() < wanted.min_in_sync) wanted.in_sync.add(node);
    }
  }
  if (const NodeId successor = find_successor(); successor != kNoNode) {
    wanted = replica_.assignment;
    wanted.begin_epoch(successor, peers_.metadata().members[successor].incarnation);
  }
  // Even one that changes nothing settles what became of an earlier one.
  if ((wanted != replica_.assignment || !proposed_.empty()) &&
      replicas_.propose(replica_.group, wanted, next_proposal_))
    proposed_ = proposed_ | (wanted.in_sync - before);
}

}  // namespace switchyard::cluster
