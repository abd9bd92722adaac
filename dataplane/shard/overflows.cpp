#include "dataplane/shard/overflows.h"

#include <fmt/core.h>

#include "dataplane/shard/shard.h"

namespace switchyard {

Overflows::Overflows(Shard& shard)
    : shard_(shard), pool_(shard.pool), max_queue_bytes_(shard.limits.max_queue_bytes) {}

Overflows::Room Overflows::apply_policy(Session& session, std::size_t size, const Origin& origin) {
  switch (session.permit.profile().limits.overflow.value_or(shard_.limits.overflow)) {
    case Overflow::drop_newest: break;
    case Overflow::drop_oldest:
      while (session.queue.has_waiting()) {
        session.queue.take_waiting();
        drop(session, DropCause::queue_evicted);
        if (has_room(session, size)) break;
      }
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
  shard_.stats[DropCause::session_ended].add(session.queue.count_undelivered());
  session.queue.clear();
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
