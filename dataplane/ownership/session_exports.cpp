#include "dataplane/ownership/session_exports.h"

#include "dataplane/ownership/session_imports.h"

namespace switchyard::cluster {

namespace {

using frame::MoveData;
using frame::MoveStep;

constexpr Duration kLongestStep = std::chrono::seconds(8);
constexpr std::size_t kBacklogPiece = 512 * kKiB;

template <typename Record, typename... Tails>
void add_record(std::string& records, const Record& record, Tails... tails) {
  const std::size_t at = records.size();
  records.resize(at + durable::record::size_of(record, tails...));
  durable::record::put_record(records.data() + at, record, tails...);
}

// A shared group's message becomes the session's own, so that the group does not get it back too.
void add_delivery(std::string& records, StateLog& state_log, Instant now, const Session& session,
                  Delivery& delivery) {
  if (delivery.message) {
    delivery.message.set_group(0);
    add_record(records, state_log.describe(delivery.message), delivery.message.packet_at(now));
  }
  durable::record::Enqueue terms = SessionLog::describe(session, delivery);
  terms.message = delivery.message ? 1 : 0;
  add_record(records, terms);
}

bool is_after(std::uint32_t number, std::uint32_t other) {
  return static_cast<std::int32_t>(number - other) > 0;
}

}  // namespace

// It waits for QoS 2 messages that may still be refused, since a refusal frees the packet id.
bool SessionExports::can_leave(const Session& session) {
  return session.persistent && session.connection == nullptr && session.staged == 0 &&
         !session.persistent->is_leaving && !(session.backlog && session.backlog->is_being_read) &&
         session.cutoff != Session::Cutoff::unsubscribing && !session.awaits_suback() &&
         (session.pending_acks.empty() || session.unreleased.size() == 0);
}

Session* SessionExports::find(SessionId id) const {
  Session* const session = sessions_.find(id);
  return session != nullptr && !session->ended ? session : nullptr;
}

void SessionExports::receive(const Caller& caller, const MoveStep& take, Bytes client_id) {
  if (take.step == MoveStep::kBegin) return begin(caller, take.token, client_id);
  const auto entry = moves_.find(client_id);
  if (take.step == MoveStep::kDiscard && entry == moves_.end()) return discard(client_id, false);
  if (entry == moves_.end() || entry->second.caller != caller || entry->second.token != take.token)
    return peers_.answer(caller, MoveData{take.token, MoveData::kFailure});
  Session* const session = find(entry->second.session);
  if (session == nullptr) return fail(entry);
  if (take.step == MoveStep::kMore && entry->second.unflushed.empty()) return send_more(entry);
  if (take.step == MoveStep::kSeal && entry->second.flush == 0)
    return begin_flush(entry->second, *session);
  if (take.step != MoveStep::kDone) return cancel(client_id);
  moves_.erase(entry);
  session->is_moving = false;
  discard(client_id, true);
}

void SessionExports::expel(Session& session, bool has_moved) {
  session.will.clear();
  session.has_moved = has_moved;
  sessions_.expel(session, CloseCause::taken_over, "");
}

void SessionExports::subscribe(Session& session, Bytes name, std::uint32_t id,
                               mqtt::SubscriptionOptions options) {
  if (const Route* const route = subscriptions_.restore(session, name, id, options))
    session_log_.write_subscription(*route, {&session, id, options});
}

void SessionExports::discard(Bytes client_id, bool has_moved) {
  Session* const session = sessions_.find(client_id);
  if (session != nullptr && session->connection == nullptr && !imports_.contains(client_id))
    expel(*session, has_moved);
}

void SessionExports::begin(const Caller& caller, std::uint32_t token, Bytes client_id) {
  Session* const session = sessions_.find(client_id);
  if (session == nullptr || !can_leave(*session) || contains(client_id) ||
      imports_.contains(client_id))
    return peers_.answer(caller, MoveData{token, MoveData::kFailure});
  session->is_moving = true;
  session->persistent->is_leaving = true;
  Export& move = moves_[std::string(client_id)];
  move = {Sessions::id_of(*session), caller, token, {}, session->persistent->last_number};
  answer(move, MoveData::kHead, describe(*session));
}

std::string SessionExports::describe(Session& session) {
  namespace stored = durable::record;
  std::string records;
  const stored::Session head = session_log_.describe(session);
  const durable::Serial serial = head.session;
  add_record(records, head, session.client_id.bytes(),
             session.username().value_or(Bytes()).substr(0, head.username_size),
             session.will.bytes());
  session.subscriptions.for_each([&](IndexTable::Entry entry) {
    Route& route = routes_.at(entry.key);
    const Subscriber& subscriber = route.subscribers()[entry.value];
    add_record(records,
               stored::Subscribe{serial, subscriber.subscription_id, subscriber.options.bits},
               route.name());
  });
  if (session.cutoff != Session::Cutoff::none) add_record(records, stored::Cutoff{serial, 1});
  session.unreleased.for_each([&](IndexTable::Entry entry) {
    add_record(records, stored::HoldId{serial, static_cast<std::uint16_t>(entry.key)});
  });
  session.queue.for_each([&](Delivery& delivery, std::uint16_t packet_id) {
    if (delivery.custody != Custody::stored) return;
    add_delivery(records, state_log_, runtime_.now, session, delivery);
    if (packet_id != 0) add_record(records, stored::Launch{serial, delivery.number, packet_id});
  });
  return records;
}

void SessionExports::answer(Export& move, std::uint32_t holds, Bytes tail) {
  move.deadline = runtime_.now + kLongestStep;
  peers_.answer(move.caller, MoveData{move.token, holds}, tail);
}

void SessionExports::note_offered(const Session& session, const Run& run, const Offer& offer) {
  const auto entry = moves_.find(session.client_id.bytes());
  if (entry != moves_.end() && !entry->second.is_sealed && !offer.is_shared)
    entry->second.marks.raise(run.serial);
}

// The new node's routes are in force everywhere. What was published before that is still to come.
void SessionExports::begin_flush(Export& move, Session& session) {
  while (!session.groups.empty()) {
    Route& members = routes_.at(session.groups.back());
    const Subscriber& member = *RouteTable::find_subscriber(members, session);
    move.shares.push_back({std::string(members.name()), member.subscription_id, member.options});
    subscriptions_.remove(session, members);
  }
  move.flush = ++last_flush_;
  move.unflushed = peers_.awaited() | NodeSet::of(peers_.self);
  for (const NodeId node : move.unflushed) {
    if (!peers_.call(node, frame::Flush{move.flush, runtime_.index, 0}))
      move.deadline = runtime_.now;
  }
}

void SessionExports::receive(const Caller& caller, const frame::Flush& flush) {
  if (flush.asker != 0) {
    peers_.call(
        static_cast<NodeId>(flush.asker),
        frame::Flushed{flush.token, flush.shard, runtime_.fabric.shards(), router_.last_serial()});
    return;
  }
  const frame::Head passed(frame::Flush{flush.token, flush.shard, caller.node}, 0);
  for (ShardIndex shard = 0; shard < runtime_.fabric.shards(); ++shard)
    runtime_.outbox.send(shard, PeerRecord{PeerRecord::Is::request, caller}, passed.bytes());
}

void SessionExports::receive(const Caller& caller, const frame::Flushed& flushed) {
  const auto entry = std::ranges::find_if(moves_, [&](const auto& each) {
    return each.second.flush == flushed.token && each.second.unflushed.contains(caller.node);
  });
  if (entry == moves_.end()) return;
  Export& move = entry->second;
  move.marks.raise(flushed.serial);
  if (++move.flushed[caller.node] >= flushed.shards) move.unflushed.remove(caller.node);
  if (!move.unflushed.empty()) return;
  const Session* const session = find(move.session);
  if (session == nullptr) return fail(entry);
  move.is_sealed = true;
  move.last_number = session->persistent->last_number;
  if (session->backlog) {
    log::Log* const backlog = session->backlog->log;
    backlog->seal();
    move.last_position = backlog->end().position;
  }
  send_more(entry);
}

// An answer with no messages says that the new node has caught up.
void SessionExports::send_more(Entry entry) {
  Export& move = entry->second;
  Session& session = *find(move.session);
  const std::uint32_t last = move.is_sealed ? move.last_number : session.persistent->last_number;
  std::string records;
  session.queue.for_each([&](Delivery& delivery, std::uint16_t) {
    if (delivery.custody == Custody::stored && delivery.message &&
        is_after(delivery.number, move.number) && !is_after(delivery.number, last))
      add_delivery(records, state_log_, runtime_.now, session, delivery);
  });
  move.number = last;
  if (!records.empty()) return answer(move, MoveData::kMessages, records);
  if (const Backlog* const backlog = session.backlog.get()) {
    const std::uint64_t end =
        move.is_sealed ? move.last_position : backlog->log->committed().position;
    if (!move.cursor) move.cursor = backlog->cursor;
    if (move.cursor->position < end) return send_backlog(entry, session, end);
  }
  move.is_sealed ? answer(move, MoveData::kEnd, move.marks.encode())
                 : answer(move, MoveData::kMessages, {});
}

void SessionExports::send_backlog(Entry entry, Session& session, std::uint64_t end) {
  Export& move = entry->second;
  const Backlog& backlog = *session.backlog;
  move.owes_answer = move.cursor->position >= backlog.log->committed().position;
  if (move.owes_answer) return static_cast<void>(commits_.storage.request_commit());
  backlog_reader_.read(backlog, {*move.cursor, kBacklogPiece, end},
                       [this, id = entry->first, token = move.token](BacklogReader::Batch& batch) {
                         const auto still = moves_.find(id);
                         if (still == moves_.end() || still->second.token != token) return;
                         if (!batch.is_whole() || find(still->second.session) == nullptr)
                           return fail(still);
                         std::string items;
                         for (const BacklogReader::Item& item : batch.items) {
                           if (!item.message) continue;
                           add_record(items, state_log_.describe(item.message),
                                      item.message.packet_at(runtime_.now));
                           add_record(items, item.terms);
                         }
                         still->second.cursor = batch.next;
                         answer(still->second, MoveData::kMessages, items);
                       });
}

void SessionExports::fail(Entry entry) {
  answer(entry->second, MoveData::kFailure, {});
  cancel(entry->first);
}

void SessionExports::cancel(Bytes client_id) {
  const auto entry = moves_.find(client_id);
  if (entry == moves_.end()) return;
  if (Session* const session = find(entry->second.session)) {
    session->is_moving = imports_.remembers(*session);
    session->persistent->is_leaving = false;
    for (const Share& share : entry->second.shares)
      subscribe(*session, share.name, share.subscription_id, share.options);
  }
  moves_.erase(entry);
}

void SessionExports::note_gone(const Caller& caller) {
  for (auto next = moves_.begin(); next != moves_.end();) {
    if (const auto entry = next++; entry->second.caller == caller) cancel(entry->first);
  }
}

void SessionExports::tick() {
  for (auto next = moves_.begin(); next != moves_.end();) {
    const auto entry = next++;
    if (runtime_.now >= entry->second.deadline || find(entry->second.session) == nullptr) {
      fail(entry);
    } else if (std::exchange(entry->second.owes_answer, false)) {
      send_more(entry);
    }
  }
}

}  // namespace switchyard::cluster
