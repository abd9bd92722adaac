#include "dataplane/node/leader.h"

#include <fmt/core.h>

#include "dataplane/cluster/high_water.h"
#include "dataplane/node/agent.h"

namespace switchyard::node {

Leader::Leader(Agent& agent, Replica& replica)
    : agent_(agent), shard_(replica.shard), replica_(replica), epoch_(replica.assignment.epoch),
      epoch_start_(replica.log.end()), waiters_(shard_.runtime.pool),
      last_connected_(shard_.runtime.now), edition_(std::uint64_t{epoch_} << 32 | 1),
      last_edition_(edition_) {
  log::Log& log = replica.log;
  log.seal();
  log.epoch = epoch_;
  replica.lineage.begin(epoch_, log.start(), log.end());
  replica.store_lineage();
  opening_ = shard_.persistence.commits.storage.request_commit();
  note_assignment();
}

void Leader::step_down() {
  replica_.log.seal();
  if (is_established_) agent_.replicas.note_serving(replica_.unit, is_established_ = false);
}

bool Leader::is_open() const { return shard_.persistence.commits.storage.is_committed(opening_); }
bool Leader::has_quorum() const {
  return replica_.assignment.in_sync.size() >= replica_.assignment.min_in_sync;
}
NodeSet Leader::bound_to() const {
  return (replica_.assignment.in_sync | proposed_) - NodeSet::of(agent_.self);
}

// A batch is taken only right behind the producer's last, or when all before it are settled.
void Leader::receive(const Caller& caller, const frame::Append& append, Bytes entries) {
  using frame::Appended;
  const std::optional<std::uint64_t> last = replica_.batches.last_of(append.producer);
  const bool is_repeat = last && append.number <= *last;
  const bool is_next = append.number == append.oldest || last == append.number - 1;
  Commits& commits = shard_.persistence.commits;
  const bool has_room = commits.takes({}, entries.size());
  if (!is_open() || !has_quorum() || !(is_repeat || (is_next && has_room))) {
    const bool is_hopeless = !commits.is_well() && bound_to().empty();
    return agent_.switchboard.answer(
        caller, Appended{append.unit, 0, is_hopeless ? Appended::kNoRoom : Appended::kTryAgain,
                         append.attempt});
  }
  if (!is_repeat) {
    put(commits.storage.append(replica_.log, entries.size(), append.count), entries);
    commits.storage.request_commit();
    replica_.batches.note({append.producer, append.number});
    shard_.runtime.stats[Stat::stream_messages].add(append.count);
  }
  waiters_.push({replica_.log.end().position, caller, append.number});
}

bool Leader::advance() {
  if (!is_open()) return true;
  update();
  bool is_behind = false;
  for (Pupil& follower : followers_) is_behind |= feed(follower);
  return is_behind;
}

void Leader::update() {
  if (!has_quorum()) return;
  confirmed_.clear();
  for (const NodeId node : bound_to()) {
    const Pupil* const follower = find(node);
    confirmed_.push_back(follower != nullptr ? follower->confirmed : std::nullopt);
  }
  log::Log& log = replica_.log;
  const std::optional<log::Point> mark = cluster::high_water(log.committed(), confirmed_);
  if (mark && mark->position >= epoch_start_.position &&
      (mark->position > log.limit.position || !is_established_)) {
    log.limit = *mark;
    if (!std::exchange(is_established_, true)) agent_.replicas.note_serving(replica_.unit, true);
    shard_.streaming.partitions.note_grown({&log.name(), 1});
    shard_.streaming.fetches.note_grown({&log.name(), 1});
  }
  if (!is_established_) return;
  put_places_in_force();
  if (!waiters_.empty() && waiters_.front().position <= log.limit.position && agent_.may_lead())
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
    shard_.runtime.notices.insist(fmt::format("acknowledging for {} in epoch {}",
                                              agent_.replicas.describe(replica_.unit), epoch_));
  for (const Waiter& answer : answers_)
    agent_.switchboard.answer(
        answer.caller, frame::Appended{replica_.unit, answer.number, frame::Appended::kStored, 0});
}

void Leader::store_cursor(std::string text) {
  if (places_.size() > 1) places_.pop_back();
  places_.push_back({++last_edition_, replica_.log.end().position, std::move(text)});
  shard_.persistence.commits.storage.request_commit();
  put_places_in_force();
}

void Leader::put_places_in_force() {
  for (; !places_.empty() && places_.front().position <= replica_.log.limit.position;
       places_.pop_front()) {
    shard_.persistence.metadata.set(replica_.unit.id, places_.front().text);
    edition_ = places_.front().edition;
    place_ticket_ = shard_.persistence.commits.storage.request_commit();
  }
}

bool Leader::has_stored_cursor(std::uint64_t edition) const {
  return edition_ >= edition && shard_.persistence.commits.storage.is_committed(place_ticket_) &&
         has_quorum() && agent_.may_lead() &&
         std::ranges::all_of(followers_, [&](const Pupil& follower) {
           return follower.confirmed_edition >= edition || !bound_to().contains(follower.node);
         });
}

}  // namespace switchyard::node
