// The part of `Leader` that brings its log to the followers.
#include "dataplane/replication/replicas.h"

namespace switchyard::cluster {

namespace {

// The most that a follower may leave unconfirmed, and that its connection may leave unsent.
constexpr std::size_t kCopiesAhead = 8 * kMiB;
constexpr std::size_t kCatchUpPiece = 512 * kKiB;
constexpr Duration kBetweenInvitations = std::chrono::milliseconds(100);
constexpr Duration kRestAfterBadRead = std::chrono::seconds(10);

}  // namespace

Leader::FollowerState* Leader::find(NodeId node) {
  const auto found = std::ranges::find(followers_, node, &FollowerState::node);
  return found != followers_.end() ? &*found : nullptr;
}

void Leader::note_assignment() {
  const NodeSet others = replica_.assignment.replicas - NodeSet::of(peers_.self);
  proposed_ = {};
  next_proposal_ = {};
  std::erase_if(followers_,
                [&](const FollowerState& follower) { return !others.contains(follower.node); });
  for (const NodeId node : others) {
    if (find(node) == nullptr)
      begin_round(followers_.emplace_back(
          FollowerState{.node = node, .caught_up_at = runtime_.now, .goal_set_at = runtime_.now}));
  }
}

void Leader::note_connection_changed(NodeId node) {
  if (FollowerState* const follower = find(node)) begin_round(*follower);
}

void Leader::begin_round(FollowerState& follower) {
  follower = {.node = follower.node,
              .round = replicas_.next_round(),
              .caught_up_at = follower.caught_up_at,
              .goal_set_at = follower.goal_set_at,
              .goal = follower.goal,
              .goal_edition = follower.goal_edition};
}

// It is repeated until the follower has heard of this epoch, and has cut its log to fit.
void Leader::invite(FollowerState& follower) {
  follower.rests_until = runtime_.now + kBetweenInvitations;
  peers_.call(follower.node,
              frame::BeginEpoch{replica_.group, {epoch_, follower.round}, replica_.log.start()},
              replica_.epoch_cache.encode());
}

void Leader::receive(NodeId node, const frame::FollowerAck& ack) {
  FollowerState* const follower = find(node);
  if (follower == nullptr || ack.term != frame::Term{epoch_, follower->round}) return;
  const std::uint64_t position = ack.end.position;
  const log::Log& log = replica_.log;
  const bool is_first = !follower->confirmed;
  const bool fits =
      is_first ? position >= log.start().position &&
                     position <= log.end().position - log.growing_frame_bytes()
               : position >= follower->confirmed->position && position <= follower->next.position;
  if (ack.is_lost != 0 || !fits) {
    begin_round(*follower);
    follower->rests_until = runtime_.now + kBetweenInvitations;
    return;
  }
  follower->confirmed = ack.end;
  follower->confirmed_edition = ack.edition;
  if (!is_first) return;
  follower->next = ack.end;
  follower->rests_until = {};
}

// What is still in memory goes out as this node's own commit of it begins, so that the disks work
// side by side. True while there is more that only another turn will send.
bool Leader::feed(FollowerState& follower) {
  if (!peers_.connected().contains(follower.node) || runtime_.now < follower.rests_until ||
      follower.is_reading)
    return false;
  if (!follower.confirmed) {
    invite(follower);
    return false;
  }
  if (replica_.group.is_subscription() && std::exchange(follower.edition, edition_) != edition_)
    peers_.call(follower.node,
                frame::CursorCopy{replica_.group, {epoch_, follower.round}, edition_},
                replica_.store.find(replica_.group.id));

  const log::Log& log = replica_.log;
  const std::uint64_t next = follower.next.position;
  if (next == log.end().position || next - follower.confirmed->position > kCopiesAhead)
    return false;
  if (peers_.to(follower.node).unsent_bytes() > kCopiesAhead) return true;
  if (const std::optional<Bytes> bytes = log.unwritten_from(next);
      bytes && bytes->size() <= kCopiesAhead) {
    if (log.growing_frame_bytes() != 0) return true;
    send_copy(follower, next, *bytes, log.end());
  } else if (next < log.committed().position) {
    read_for(follower);
  }
  return false;
}

// The producers' batches are known only as of the end of the log.
void Leader::send_copy(FollowerState& follower, std::uint64_t position, Bytes bytes,
                       const log::Point& next) {
  const log::Log& log = replica_.log;
  scratch_.clear();
  if (next.position == log.end().position)
    replica_.batches.append_changes_since(
        std::exchange(follower.batch_changes, replica_.batches.changes()), scratch_);
  follower.next = next;
  follower.bounds = {log.start().position, log.limit.position};
  runtime_.stats[Stat::replicated_bytes].add(bytes.size());
  peers_.call(follower.node,
              frame::Copy{replica_.group,
                          {epoch_, follower.round},
                          scratch_.size() / sizeof(frame::ProducerSequence),
                          position,
                          log.start().position,
                          log.limit},
              scratch_, bytes);
}

void Leader::read_for(FollowerState& follower) {
  follower.is_reading = true;
  const auto on_read = [life = std::weak_ptr(life_), node = follower.node,
                        round = follower.round](const log::Reading& reading) {
    const std::shared_ptr<Leader*> alive = life.lock();
    FollowerState* const still = alive ? (*alive)->find(node) : nullptr;
    if (still == nullptr || still->round != round) return;
    Leader& leader = **alive;
    still->is_reading = false;
    leader.replicas_.wake(leader.replica_.group);
    if (reading.frames.empty()) {
      leader.begin_round(*still);
      still->rests_until =
          leader.runtime_.now + (reading.damage.empty() ? kBetweenInvitations : kRestAfterBadRead);
      return;
    }
    const log::Frame& first = reading.frames.front();
    const Bytes last = reading.frames.back().body;
    leader.send_copy(*still, first.position,
                     {first.body.data() - sizeof first.header, last.data() + last.size()},
                     reading.frames.back().end());
  };
  commits_.storage.read(replica_.log, follower.next, kCatchUpPiece, on_read,
                        log::Reads::Reach::committed);
}

// A follower that has everything is still told where the log begins, and what has been
// acknowledged.
void Leader::tick() {
  const log::Log& log = replica_.log;
  for (FollowerState& follower : followers_) {
    const bool has_news = follower.bounds != std::pair(log.start().position, log.limit.position) ||
                          follower.batch_changes != replica_.batches.changes();
    if (follower.confirmed && follower.next.position == log.end().position && has_news)
      send_copy(follower, follower.next.position, {}, follower.next);
  }
  review_in_sync();
}

}  // namespace switchyard::cluster
