#include "dataplane/delivery/backlogs.h"

#include "dataplane/backlog/backlog_logs.h"
#include "dataplane/backlog/payload_logs.h"
#include "dataplane/connections/connections.h"
#include "dataplane/delivery/groups.h"
#include "dataplane/delivery/orphans.h"
#include "dataplane/delivery/outbound.h"
#include "dataplane/delivery/retained_walks.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/persistence/commits.h"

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
  return runtime_.limits.max_backlog_bytes != 0 && runtime_.limits.max_total_backlog_bytes != 0;
}

// An empty queue takes one message of any size, so that its quota is not a packet limit too.
bool Backlogs::has_room(const Session& session, std::size_t size, std::size_t overdraft) const {
  if (!may_spill()) return !must_spill(session, size);
  const std::uint64_t held = all_bytes_of(session);
  if (held != 0 && held + size > runtime_.limits.max_backlog_bytes + overdraft) return false;
  return !must_spill(session, size) || has_total_room(size, overdraft);
}

bool Backlogs::has_total_room(std::size_t size, std::size_t overdraft) const {
  return backlog_logs_.bytes_on_all_shards() + size <=
         runtime_.limits.max_total_backlog_bytes + overdraft;
}

std::size_t Backlogs::memory_share(const Session& session) const {
  // As memory runs low, queues spill long before any would overflow.
  return std::min({overflows_.queue_limit() / 2, runtime_.pool.room() / 64,
                   session.connection != nullptr ? kMemoryOfTheConnected : kMemoryOfTheAbsent});
}

// A clean session needs no disk otherwise, so it first fills its queue.
bool Backlogs::must_spill(const Session& session, std::size_t size) const {
  const DeliveryQueue& queue = session.queue;
  if (queue.has_spilled()) return true;
  const std::size_t limit = overflows_.queue_limit();
  const std::size_t bytes = queue.bytes() + size;
  if (!may_spill()) return queue.bytes() != 0 && bytes > limit;
  // A quarter of the memory is left to the packets that are coming in.
  const Pool& pool = runtime_.pool;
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
    session.backlog = session.persistent ? backlog_logs_.open(session.persistent->serial,
                                                              session.persistent->store)
                                         : backlog_logs_.open(0, nullptr);
    session.queue.set_spilled(true);
  }
  return *session.backlog;
}

// The first session to spill a small message cannot know that others will, so it takes a copy,
// unless its audience shared the messages before.
void Backlogs::spill(Session& session, const Run& run, RunForms::Item& item, const Offer& offer) {
  const bool is_persistent = is_stored_here(session);
  const bool is_replicated = partition_of(session) != kNoPartition;
  const PayloadLogs::Audience audience{offer.audience, is_persistent};
  RunForms::Spill& spill = item.spills[is_persistent];
  const bool is_shared =
      offer.audience != 0 && item.packet.size() >= kLeastShared &&
      (spill.has_begun || run.is_large() || payload_logs_.is_writing_for(audience));
  spill.has_begun = true;
  if ((!offer.more_ids.empty() && (!is_shared || is_replicated)) ||
      (!is_shared && item.packet.size() > kLargestInline)) {
    return this->spill(session, {outbound_.keep(run, item, offer), offer.terms});
  }

  Backlog& backlog = open(session);
  const Instant expiry = Message::expiry_of(item.fields.properties, runtime_.now);
  const durable::record::Message head = state_log_.describe(run.version, expiry);
  const durable::record::Enqueue terms = SessionLog::describe(session, offer.terms, offer.group);
  if (offer.terms.qos == mqtt::Qos::at_most_once) backlog.at_most_once_bytes += item.packet.size();
  if (is_shared && spill.payload.log == 0)
    spill.payload = payload_logs_.add(audience, head, item.packet);
  is_shared ? backlog_logs_.append(backlog, spill.payload, terms, offer.more_ids)
            : backlog_logs_.append(backlog, head, item.packet, terms);
  if (!is_replicated) return;
  if (item.written_as == 0)
    item.written_as = log_of(session).write_message(item.packet, run.version, expiry);
  BacklogLogs::replicate_last(backlog, terms, item.written_as);
}

void Backlogs::spill(Session& session, const Delivery& delivery) {
  Backlog& backlog = open(session);
  const durable::record::Enqueue terms = SessionLog::describe(session, delivery);
  append(backlog, state_log_.describe(delivery.message), delivery.message.packet_at(runtime_.now),
         terms);
  if (partition_of(session) != kNoPartition)
    BacklogLogs::replicate_last(backlog, terms, log_of(session).write_message(delivery.message));
}

void Backlogs::append(Backlog& backlog, const durable::record::Message& head, Bytes packet,
                      const durable::record::Enqueue& terms) {
  if (terms.qos == mqtt::Qos::at_most_once) backlog.at_most_once_bytes += packet.size();
  if (packet.size() <= kLargestInline) return backlog_logs_.append(backlog, head, packet, terms);
  const PayloadLogs::Audience alone{backlog.log->name().id, !backlog.log->is_scratch()};
  backlog_logs_.append(backlog, payload_logs_.add(alone, head, packet), terms, {});
}

void Backlogs::add(Session& session, Delivery delivery) {
  const bool is_stored = session.persistent && delivery.terms.qos != mqtt::Qos::at_most_once;
  if (is_stored ? must_spill(session, delivery.message.footprint()) : session.queue.has_spilled())
    return spill(session, delivery);
  StateLog::Written message = 0;
  if (is_stored) SessionLog::enqueue(session, delivery, message);
  session.queue.add_waiting(std::move(delivery));
}

// Of a client that is away, the backlog is read only to evict from it or to hand it back.
bool Backlogs::wants_refill(const Session& session) const {
  const DeliveryQueue& queue = session.queue;

  if (session.open_connection() == nullptr) {
    return !queue.has_waiting() &&
           (overflows_.evicts_from(session) || groups_.would_hand_back(session));
  }
  return queue.bytes() <= memory_share(session) / 2 ||
         (!queue.has_waiting() && queue.bytes() <= overflows_.queue_limit() / 2);
}

void Backlogs::tend(Session& session) {
  Backlog& backlog = *session.backlog;
  if (backlog.is_being_read || !wants_refill(session) || runtime_.is_stopping()) return;
  backlog.is_being_read = true;
  const SessionId id = Sessions::id_of(session);
  if (!backlog_logs_.is_readable(backlog)) return stalled_.push_back(id);
  backlog_reader_.read(backlog,
                       {backlog.cursor, std::min(memory_share(session) / 2, kLargestRefill)},
                       [this, id](BacklogReader::Batch& batch) {
                         Session* const found = sessions_.find(id);
                         if (found != nullptr && found->backlog) refill(*found, batch);
                       });
}

void Backlogs::refill(Session& session, BacklogReader::Batch& batch) {
  Backlog& backlog = *session.backlog;
  // Nothing is skipped. A stored backlog stops here until it has been repaired.
  if (batch.is_damaged) {
    if (Connection* const connection = session.open_connection();
        connection && !is_stored_here(session)) {
      connections_.close(*connection, CloseCause::storage_unavailable,
                         "its queue cannot be read back from the disk");
    }
    return;
  }
  backlog.awaited_bytes = batch.awaited_bytes;
  if (!batch.is_whole()) return stalled_.push_back(Sessions::id_of(session));
  backlog.is_being_read = false;
  if (batch.cut_out != 0) overflows_.drop(session, DropCause::damaged, batch.cut_out);
  for (BacklogReader::Item& item : batch.items) take(session, item);
  if (!backlog_logs_.consume(backlog, batch)) backlog_logs_.close(detach(session));
  overflows_.evict(session);
  groups_.review(session);
  outbound_.catch_up(session);
}

void Backlogs::take(Session& session, BacklogReader::Item& item) {
  if (!item.message) return overflows_.drop(session, DropCause::damaged);
  Delivery delivery = SessionLog::revive(std::move(item.message), item.terms);
  const Message& message = delivery.message;
  const Bytes packet = message.packet_at(runtime_.now);
  const bool at_most_once = delivery.terms.qos == mqtt::Qos::at_most_once;
  if (std::uint64_t& held = session.backlog->at_most_once_bytes; at_most_once)
    held -= std::min<std::uint64_t>(held, packet.size());
  const bool is_stored = session.persistent && !at_most_once;
  if (!session.acl.on_read(fields_of(packet, message.version()).topic).allowed) {
    if (message.group() != 0)
      return groups_.take_back(message, is_stored ? session.persistent->store : nullptr);
    return overflows_.drop(session, DropCause::not_authorized);
  }
  walks_.note_restored(session, message);
  StateLog::Written written = 0;
  if (is_stored) SessionLog::enqueue(session, delivery, written);
  session.queue.add_waiting(std::move(delivery));
}

std::unique_ptr<Backlog> Backlogs::detach(Session& session) {
  session.queue.set_spilled(false);
  return std::move(session.backlog);
}

void Backlogs::discard(Session& session) {
  if (!session.backlog) return;
  if (!session.has_moved) {
    if (session.backlog->has_group_messages) return orphans_.adopt(detach(session));
    runtime_.stats[DropCause::session_ended].add(messages_of(session));
  }
  backlog_logs_.close(detach(session));
}

void Backlogs::note_progress() {
  backlog_logs_.note_progress();
  if (commits_.storage.is_congested()) return;
  for (const SessionId id : std::exchange(stalled_, {})) {
    Session* const session = sessions_.find(id);
    if (session == nullptr || !session->backlog) continue;
    session->backlog->is_being_read = false;
    tend(*session);
  }
}

}  // namespace switchyard
