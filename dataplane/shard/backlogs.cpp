#include "dataplane/shard/backlogs.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// How much of a queue stays in memory, for a client that is away and for one that is connected.
constexpr std::size_t kMemoryOfTheAbsent = 64 * kKiB;
constexpr std::size_t kMemoryOfTheConnected = 2 * kMiB;
constexpr std::size_t kLargestRefill = 256 * kKiB;
// A copy of a smaller message costs little more than a reference to it.
constexpr std::size_t kLeastShared = 256;
// A larger one always goes to a payload log, from which it is read only when there is memory.
constexpr std::size_t kLargestInline = 64 * kKiB;

}  // namespace

std::uint64_t Backlogs::bytes_of(const Session& session) {
  return session.backlog ? BacklogLogs::bytes_of(*session.backlog) : 0;
}

std::uint64_t Backlogs::messages_of(const Session& session) {
  return session.backlog ? BacklogLogs::messages_of(*session.backlog) : 0;
}

bool Backlogs::may_spill() const {
  return shard_.limits.max_backlog_bytes != 0 && shard_.limits.max_total_backlog_bytes != 0;
}

// An empty queue takes one message of any size, so that its quota is not a packet limit too.
bool Backlogs::has_room(const Session& session, std::size_t size, std::size_t overdraft) const {
  if (!may_spill()) return !must_spill(session, size);
  const std::uint64_t held = all_bytes_of(session);
  if (held != 0 && held + size > shard_.limits.max_backlog_bytes + overdraft) return false;
  return !must_spill(session, size) || has_total_room(size, overdraft);
}

bool Backlogs::has_total_room(std::size_t size, std::size_t overdraft) const {
  return shard_.backlog_logs.bytes_on_all_shards() + size <=
         shard_.limits.max_total_backlog_bytes + overdraft;
}

std::size_t Backlogs::memory_share(const Session& session) const {
  // As memory runs low, queues spill long before any would overflow.
  return std::min({shard_.overflows.queue_limit() / 2, shard_.pool.room() / 64,
                   session.connection != nullptr ? kMemoryOfTheConnected : kMemoryOfTheAbsent});
}

// A clean session needs no disk otherwise, so it first fills its queue.
bool Backlogs::must_spill(const Session& session, std::size_t size) const {
  const DeliveryQueue& queue = session.queue;
  if (queue.has_spilled()) return true;
  const std::size_t limit = shard_.overflows.queue_limit();
  const std::size_t bytes = queue.bytes() + size;
  if (!may_spill()) return queue.bytes() != 0 && bytes > limit;
  // A quarter of the memory is left to the packets that are coming in.
  const Pool& pool = shard_.pool;
  const std::size_t spare = pool.room() - std::min(pool.room(), pool.budget() / 4);
  if (size > kLargestInline && size > spare / 4) return true;
  if (!session.persistent) {
    const std::size_t queued = session.queued_bytes();
    return queued != 0 && queued + size > std::min(limit, std::max(spare / 4, pool.room() / 64));
  }
  if (session.connection == nullptr || queue.has_waiting()) return bytes > memory_share(session);
  return queue.bytes() != 0 && bytes > limit;
}

Backlog& Backlogs::open(Session& session) {
  if (!session.backlog) {
    session.backlog = shard_.backlog_logs.open(session.persistent ? session.persistent->serial : 0);
    session.queue.set_spilled(true);
  }
  return *session.backlog;
}

// The first session to spill a small message cannot know that others will, so it takes a copy,
// unless its audience shared the messages before.
void Backlogs::spill(Session& session, const Run& run, RunForms::Item& item, const Offer& offer) {
  const bool is_persistent = session.persistent != nullptr;
  const PayloadLogs::Audience audience{offer.audience, is_persistent};
  RunForms::Spill& spill = item.spills[is_persistent];
  const bool is_shared =
      offer.audience != 0 && item.packet.size() >= kLeastShared &&
      (spill.has_begun || run.is_large() || shard_.payload_logs.is_writing_for(audience));
  spill.has_begun = true;
  if (!is_shared && (!offer.more_ids.empty() || item.packet.size() > kLargestInline)) {
    return this->spill(session, {shard_.outbound.keep(run, item, offer), offer.terms});
  }

  Backlog& backlog = open(session);
  const durable::record::Message head = shard_.state_log.describe(
      run.version, Message::expiry_of(item.packet, run.version, shard_.now));
  const durable::record::Enqueue terms = StateLog::describe(session, offer.terms, offer.group);
  if (offer.terms.qos == mqtt::Qos::at_most_once) backlog.at_most_once_bytes += item.packet.size();
  if (!is_shared) return shard_.backlog_logs.append(backlog, head, item.packet, terms);
  if (spill.payload.log == 0) spill.payload = shard_.payload_logs.add(audience, head, item.packet);
  shard_.backlog_logs.append(backlog, spill.payload, terms, offer.more_ids);
}

void Backlogs::spill(Session& session, const Delivery& delivery) {
  Backlog& backlog = open(session);
  const Bytes packet = delivery.message.packet_at(shard_.now);
  const durable::record::Message head = shard_.state_log.describe(delivery.message);
  const durable::record::Enqueue terms = StateLog::describe(session, delivery);
  if (terms.qos == mqtt::Qos::at_most_once) backlog.at_most_once_bytes += packet.size();
  if (packet.size() <= kLargestInline)
    return shard_.backlog_logs.append(backlog, head, packet, terms);
  const PayloadLogs::Audience alone{backlog.log->name().id, session.persistent != nullptr};
  shard_.backlog_logs.append(backlog, shard_.payload_logs.add(alone, head, packet), terms, {});
}

void Backlogs::add(Session& session, Delivery delivery) {
  const bool is_stored = session.persistent && delivery.terms.qos != mqtt::Qos::at_most_once;
  if (is_stored ? must_spill(session, delivery.message.footprint()) : session.queue.has_spilled())
    return spill(session, delivery);
  StateLog::Written message = 0;
  if (is_stored) shard_.state_log.enqueue(session, delivery, message);
  session.queue.add_waiting(std::move(delivery));
}

void Backlogs::restore(Session& session, const durable::StoredSession& stored) {
  session.backlog = shard_.backlog_logs.restore(stored);
  session.queue.set_spilled(session.backlog != nullptr);
}

// Of a client that is away, the backlog is read only to evict from it or to hand it back.
bool Backlogs::wants_refill(const Session& session) const {
  const DeliveryQueue& queue = session.queue;
  if (session.persistent && session.persistent->is_leaving) return false;
  if (session.open_connection() == nullptr) {
    return !queue.has_waiting() &&
           (shard_.overflows.evicts_from(session) || shard_.groups.would_hand_back(session));
  }
  return queue.bytes() <= memory_share(session) / 2 ||
         (!queue.has_waiting() && queue.bytes() <= shard_.overflows.queue_limit() / 2);
}

void Backlogs::tend(Session& session) {
  Backlog& backlog = *session.backlog;
  if (backlog.is_being_read || !wants_refill(session) || shard_.shutdown.has_begun()) return;
  backlog.is_being_read = true;
  const SessionId id = Sessions::id_of(session);
  if (!shard_.backlog_logs.is_readable(backlog)) return stalled_.push_back(id);
  shard_.backlog_reader.read(backlog,
                             {backlog.cursor, std::min(memory_share(session) / 2, kLargestRefill)},
                             [this, id](BacklogReader::Batch& batch) {
                               Session* const found = shard_.sessions.find(id);
                               if (found != nullptr && found->backlog) refill(*found, batch);
                             });
}

void Backlogs::refill(Session& session, BacklogReader::Batch& batch) {
  Backlog& backlog = *session.backlog;
  // Nothing is skipped. A stored backlog stops here until it has been repaired.
  if (batch.is_damaged) {
    if (Connection* const connection = session.open_connection();
        connection && !session.persistent) {
      shard_.connections.close(*connection, CloseCause::storage_unavailable,
                               "its queue cannot be read back from the disk");
    }
    return;
  }
  backlog.awaited_bytes = batch.awaited_bytes;
  if (!batch.is_whole()) return stalled_.push_back(Sessions::id_of(session));
  backlog.is_being_read = false;
  if (batch.cut_out != 0) shard_.overflows.drop(session, DropCause::damaged, batch.cut_out);
  for (BacklogReader::Item& item : batch.items) take(session, item);
  if (!shard_.backlog_logs.consume(backlog, batch)) shard_.backlog_logs.close(detach(session));
  shard_.overflows.evict(session);
  shard_.groups.review(session);
  shard_.outbound.catch_up(session);
}

void Backlogs::take(Session& session, BacklogReader::Item& item) {
  if (!item.message) return shard_.overflows.drop(session, DropCause::damaged);
  Delivery delivery = StateLog::revive(std::move(item.message), item.terms);
  const Message& message = delivery.message;
  const Bytes packet = message.packet_at(shard_.now);
  const bool at_most_once = delivery.terms.qos == mqtt::Qos::at_most_once;
  if (std::uint64_t& held = session.backlog->at_most_once_bytes; at_most_once)
    held -= std::min<std::uint64_t>(held, packet.size());
  const bool is_stored = session.persistent && !at_most_once;
  if (!session.acl.on_read(fields_of(packet, message.version()).topic).allowed) {
    if (message.group() != 0) return shard_.groups.take_back(message, is_stored);
    return shard_.overflows.drop(session, DropCause::not_authorized);
  }
  shard_.walks.note_restored(session, message);
  StateLog::Written written = 0;
  if (is_stored) shard_.state_log.enqueue(session, delivery, written);
  session.queue.add_waiting(std::move(delivery));
}

std::unique_ptr<Backlog> Backlogs::detach(Session& session) {
  session.queue.set_spilled(false);
  return std::move(session.backlog);
}

void Backlogs::discard(Session& session) {
  if (!session.backlog) return;
  if (!session.has_moved) {
    if (session.backlog->has_group_messages) return shard_.orphans.adopt(detach(session));
    shard_.stats[DropCause::session_ended].add(messages_of(session));
  }
  shard_.backlog_logs.close(detach(session));
}

void Backlogs::note_progress() {
  shard_.backlog_logs.note_progress();
  if (shard_.commits.storage.is_congested()) return;
  for (const SessionId id : std::exchange(stalled_, {})) {
    Session* const session = shard_.sessions.find(id);
    if (session == nullptr || !session->backlog) continue;
    session->backlog->is_being_read = false;
    tend(*session);
  }
}

}  // namespace switchyard
