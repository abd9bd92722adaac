#include "dataplane/shard/overflows.h"

#include <fmt/core.h>

#include "dataplane/shard/shard.h"

namespace switchyard {

namespace {

// How far past its quota a backlog may go while its oldest are being read.
constexpr std::size_t kMostOverdraft = 64 * kMiB;

}  // namespace

Overflows::Overflows(Shard& shard)
    : shard_(shard), pool_(shard.pool), max_queue_bytes_(shard.limits.max_queue_bytes) {}

Overflow Overflows::policy_of(const Session& session) const {
  return session.permit.profile().limits.overflow.value_or(shard_.limits.overflow);
}

bool Overflows::is_relieved(const Session& session) const {
  const std::size_t slack = std::min(shard_.limits.max_backlog_bytes, queue_limit()) / 2;
  return (session.queue.has_spilled() || session.queued_bytes() <= queue_limit() / 2) &&
         (!session.keeping || shard_.backlogs.has_room(session, slack));
}

bool Overflows::evicts_from(const Session& session) const {
  return policy_of(session) == Overflow::drop_oldest && !shard_.backlogs.has_room(session, 0);
}

void Overflows::evict(Session& session) {
  while (session.queue.can_evict() && evicts_from(session)) {
    session.queue.drop_waiting();
    drop(session, DropCause::queue_evicted);
  }
}

Overflows::Room Overflows::make_room_on_disk(Session& session, std::size_t size,
                                             const Origin& origin) {
  if (shard_.backlogs.has_room(session, size) || shard_.relays.is_repeated(origin))
    return Room::made;
  return apply_policy(session, size, true, origin);
}

Overflows::Room Overflows::apply_policy(Session& session, std::size_t size, bool is_kept,
                                        const Origin& origin) {
  switch (policy_of(session)) {
    case Overflow::drop_newest: break;
    case Overflow::drop_oldest:
      while (session.queue.can_evict()) {
        session.queue.drop_waiting();
        drop(session, DropCause::queue_evicted);
        if (is_kept ? shard_.backlogs.has_room(session, size) : has_room(session, size))
          return Room::made;
      }
      if (session.queue.has_waiting()) break;
      if (session.queue.has_spilled() && !shard_.backlogs.has_room(session, size, kMostOverdraft))
        break;
      // What is on the wire cannot be evicted, so one message may always wait behind it.
      if (size <= pool_.room()) return Room::made;
      break;
    case Overflow::disconnect:
      if (Connection* const connection = session.open_connection()) {
        shard_.connections.close(*connection, CloseCause::queue_overflow,
                                 "the client did not keep up, and its queue is full");
      }
      break;
    case Overflow::hold_publishers:
      // What is already on its way is taken, past the limit, while there is memory.
      if (hold_publisher(session, origin) && size <= pool_.room()) return Room::made;
      break;
    case Overflow::refuse: drop(session, DropCause::refused); return Room::refused;
  }
  drop(session, DropCause::queue_full);
  return Room::dropped;
}

bool Overflows::hold_publisher(Session& session, const Origin& origin) {
  if (!session.holding) {
    session.holding = std::make_unique<Session::Holding>();
    shard_.set_timer(session.holding->deadline, TimerKind::hold, Sessions::id_of(session).index,
                     shard_.now + shard_.limits.hold_timeout);
  }
  if (!session.holding->deadline.is_set()) return false;
  shard_.holds.hold(session.holding->publishers, origin.publisher);
  return true;
}

void Overflows::give_up_holding(Session& session) {
  shard_.holds.release(session.holding->publishers);
  if (Connection* const connection = session.open_connection()) {
    shard_.connections.close(*connection, CloseCause::hold_timeout,
                             "the client's full queue held its publishers for too long");
  }
}

void Overflows::stop_holding(Session& session) {
  if (session.holding) shard_.holds.release(session.holding->publishers);
  session.holding.reset();
}

void Overflows::discard(Session& session) {
  stop_holding(session);
  if (!session.has_moved)
    shard_.stats[DropCause::session_ended].add(session.queue.count_undelivered());
  session.queue.clear();
  shard_.backlogs.discard(session);
}

void Overflows::drop(Session& session, DropCause cause, std::size_t count) {
  shard_.stats[cause].add(count);
  session.dropped += count;
  if (cause != DropCause::offline && !std::exchange(session.drops_logged, true)) {
    shard_.notices.post([&] {
      return fmt::format("began to drop messages for client {}: {}",
                         quoted(session.client_id.bytes()), name_of(cause));
    });
  }
}

}  // namespace switchyard
