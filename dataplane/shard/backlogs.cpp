#include "dataplane/shard/backlogs.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// How much of a queue stays in memory, for a client that is away and for one that is connected.
constexpr std::size_t kMemoryOfTheAbsent = 64 * kKiB;
constexpr std::size_t kMemoryOfTheConnected = 2 * kMiB;
constexpr std::size_t kLargestRefill = 256 * kKiB;

}  // namespace

std::uint64_t Backlogs::bytes_of(const Session& session) {
  if (!session.queue.has_spilled()) return 0;
  return session.keeping->backlog->end().position - session.keeping->cursor.position;
}

std::uint64_t Backlogs::messages_of(const Session& session) {
  if (!session.queue.has_spilled()) return 0;
  return session.keeping->backlog->end().offset - session.keeping->cursor.offset;
}

bool Backlogs::may_spill() const {
  return shard_.limits.max_backlog_bytes != 0 && shard_.limits.max_total_backlog_bytes != 0;
}

std::uint64_t Backlogs::bytes_on_all_shards() const {
  const std::uint64_t own = shard_.stats[Stat::backlog_bytes].get();
  if (!others_bytes_) others_bytes_ = shard_.fabric.total(Stat::backlog_bytes) - own;
  return own + *others_bytes_;
}

// An empty queue takes one message of any size, so that its quota is not a packet limit too.
bool Backlogs::has_room(const Session& session, std::size_t size, std::size_t overdraft) const {
  if (!may_spill()) return !must_spill(session, size);
  const std::uint64_t held = session.queue.bytes() + bytes_of(session);
  if (held != 0 && held + size > shard_.limits.max_backlog_bytes + overdraft) return false;
  return !must_spill(session, size) ||
         bytes_on_all_shards() + size <= shard_.limits.max_total_backlog_bytes + overdraft;
}

std::size_t Backlogs::memory_share(const Session& session) const {
  // As memory runs low, queues spill long before any would overflow.
  return std::min({shard_.overflows.queue_limit() / 2, shard_.pool.room() / 64,
                   session.connection != nullptr ? kMemoryOfTheConnected : kMemoryOfTheAbsent});
}

bool Backlogs::must_spill(const Session& session, std::size_t size) const {
  const DeliveryQueue& queue = session.queue;
  if (queue.has_spilled()) return true;
  const std::size_t bytes = queue.bytes() + size;
  if (may_spill() && (session.connection == nullptr || queue.has_waiting()))
    return bytes > memory_share(session);
  return queue.bytes() != 0 && bytes > shard_.overflows.queue_limit();
}

void Backlogs::spill(Session& session, const Delivery& delivery) {
  log::Storage& storage = shard_.commits.storage;
  if (!session.queue.has_spilled()) {
    adopt(session, storage.open({shard_.ledger.take_serial(), 0, log::Kind::backlog}), {});
    write_place(session);
  }
  const Bytes packet = delivery.message.packet_at(shard_.now);
  const durable::record::Message message = shard_.ledger.describe(delivery.message);
  const durable::record::Enqueue terms = shard_.ledger.describe(session, delivery);
  const std::uint64_t before = bytes_of(session);
  char* const place =
      storage.append(*session.keeping->backlog, size_of(message, packet) + size_of(terms), 1);
  put_record(put_record(place, message, packet), terms);
  count(bytes_of(session), before);
}

void Backlogs::add(Session& session, Delivery delivery) {
  const bool is_stored = session.keeping && delivery.terms.qos != mqtt::Qos::at_most_once;
  if (is_stored ? must_spill(session, delivery.message.footprint()) : session.queue.has_spilled())
    return spill(session, delivery);
  Ledger::Written message = 0;
  if (is_stored) shard_.ledger.enqueue(session, delivery, message);
  session.queue.add_waiting(std::move(delivery));
}

void Backlogs::adopt(Session& session, log::Log& backlog, const log::Point& cursor) {
  backlog.segment_bytes = std::clamp<std::uint64_t>(shard_.limits.max_backlog_bytes / 32, 4 * kKiB,
                                                    log::Log::kUsualSegmentBytes);
  session.keeping->backlog = &backlog;
  session.keeping->cursor = cursor;
  session.queue.set_spilled(true);
  count(bytes_of(session), 0);
}

void Backlogs::restore(Session& session, const durable::record::Backlog& stored) {
  log::Log* const backlog = shard_.commits.storage.find({stored.log, 0, log::Kind::backlog});
  if (backlog == nullptr) return;
  // Only a repair can have left the cursor outside the log.
  const log::Point cursor{stored.position, stored.offset};
  adopt(session, *backlog, cursor.position > backlog->end().position ? backlog->end() : cursor);
}

void Backlogs::write_place(const Session& session) {
  const Keeping& keeping = *session.keeping;
  shard_.ledger.write(durable::record::Backlog{
      keeping.serial, keeping.backlog != nullptr ? keeping.backlog->name().id : 0,
      keeping.cursor.position, keeping.cursor.offset});
}

// Of a client that is away, the backlog is read only to evict from it or to hand it back.
bool Backlogs::wants_refill(const Session& session) const {
  const DeliveryQueue& queue = session.queue;
  if (session.open_connection() == nullptr) {
    return !queue.has_waiting() &&
           (shard_.overflows.evicts_from(session) || shard_.groups.would_hand_back(session));
  }
  return queue.bytes() <= memory_share(session) / 2 ||
         (!queue.has_waiting() && queue.bytes() <= shard_.overflows.queue_limit() / 2);
}

void Backlogs::tend(Session& session) {
  Keeping& keeping = *session.keeping;
  if (keeping.is_refilling || !wants_refill(session) || shard_.shutdown.has_begun()) return;
  keeping.is_refilling = true;
  const SessionId id = Sessions::id_of(session);
  log::Storage& storage = shard_.commits.storage;
  const bool is_unreadable =
      keeping.cursor.position >= keeping.backlog->committed().position && bytes_of(session) != 0;
  if (is_unreadable || storage.is_congested()) {
    storage.request_commit();
    return stalled_.push_back(id);
  }
  storage.read(*keeping.backlog, keeping.cursor,
               std::min(memory_share(session) / 2, kLargestRefill),
               [this, id](const log::Reading& reading) {
                 if (Session* const found = find_spilled(id)) refill(*found, reading);
               });
}

Session* Backlogs::find_spilled(SessionId id) {
  Session* const session = shard_.sessions.find(id);
  return session != nullptr && session->queue.has_spilled() ? session : nullptr;
}

void Backlogs::refill(Session& session, const log::Reading& reading) {
  Keeping& keeping = *session.keeping;
  // Nothing is skipped: the backlog stops here until it has been repaired.
  keeping.is_refilling = !reading.damage.empty();
  if (keeping.is_refilling) return;
  const std::uint64_t before = bytes_of(session);
  for (const log::Frame& frame : reading.frames) take_frame(session, frame);
  keeping.cursor = reading.next;
  count(bytes_of(session), before);
  bytes_of(session) == 0 ? close(session) : move_on(session);
  shard_.overflows.evict(session);
  shard_.groups.review(session);
  shard_.outbound.catch_up(session);
}

// The segments behind the cursor can go once its place is stored.
void Backlogs::move_on(const Session& session) {
  write_place(session);
  const Keeping& keeping = *session.keeping;
  if (keeping.backlog->end_of_segment(0).position > keeping.cursor.position) return;
  shard_.commits.after([this, name = keeping.backlog->name(), position = keeping.cursor.position] {
    log::Storage& storage = shard_.commits.storage;
    if (log::Log* const backlog = storage.find(name)) storage.trim(*backlog, position);
  });
}

// The read has checked that the frame holds all that it counts.
void Backlogs::take_frame(Session& session, const log::Frame& frame) {
  if (frame.is_gap()) return shard_.overflows.drop(session, DropCause::damaged, frame.header.count);
  durable::record::Reader reader(frame.body);
  for (durable::record::Spilled item; item.take_from(reader);) {
    const auto& [head, packet, terms] = item;
    if (!session.permit.on_read(fields_of(packet, head.version).topic).allowed) {
      shard_.overflows.drop(session, DropCause::not_authorized);
      continue;
    }
    Ledger& ledger = shard_.ledger;
    Delivery delivery =
        ledger.revive(session, ledger.revive(packet, head.version, head.expires_at), terms);
    Ledger::Written message = 0;
    if (terms.qos != mqtt::Qos::at_most_once) ledger.enqueue(session, delivery, message);
    session.queue.add_waiting(std::move(delivery));
  }
}

void Backlogs::discard(Session& session) {
  if (!session.queue.has_spilled()) return;
  if (!session.has_moved) shard_.stats[DropCause::session_ended].add(messages_of(session));
  count(0, bytes_of(session));
  close(session);
}

void Backlogs::close(Session& session) {
  log::Log* const backlog = std::exchange(session.keeping->backlog, nullptr);
  session.queue.set_spilled(false);
  write_place(session);
  shard_.commits.after([this, backlog] { shard_.commits.storage.drop(*backlog); });
}

void Backlogs::count(std::uint64_t gained, std::uint64_t lost) {
  shard_.stats[Stat::backlog_bytes].add(gained - lost);
}

void Backlogs::note_progress() {
  others_bytes_.reset();
  if (shard_.commits.storage.is_congested()) return;
  for (const SessionId id : std::exchange(stalled_, {})) {
    Session* const session = find_spilled(id);
    if (session == nullptr) continue;
    session->keeping->is_refilling = false;
    tend(*session);
  }
}

}  // namespace switchyard
