#include "dataplane/node/departures.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

using frame::Take;
using frame::Taken;

constexpr Duration kLongestStep = std::chrono::seconds(8);
constexpr std::size_t kBacklogPiece = 512 * kKiB;

template <typename Record, typename... Tails>
void add_record(std::string& records, const Record& record, Tails... tails) {
  const std::size_t at = records.size();
  records.resize(at + durable::record::size_of(record, tails...));
  durable::record::put_record(records.data() + at, record, tails...);
}

// From now on it is the session's own, so that it is not handed back to its group as well.
void add_delivery(std::string& records, Shard& shard, const Session& session, Delivery& delivery) {
  if (delivery.message) {
    delivery.message.set_group(0);
    add_record(records, shard.state_log.describe(delivery.message),
               delivery.message.packet_at(shard.now));
  }
  durable::record::Enqueue terms = StateLog::describe(session, delivery);
  terms.message = delivery.message ? 1 : 0;
  add_record(records, terms);
}

bool is_after(std::uint32_t number, std::uint32_t other) {
  return static_cast<std::int32_t>(number - other) > 0;
}

}  // namespace

// A QoS 2 message that is yet refused frees its packet id.
bool Departures::can_leave(const Session& session) {
  return session.persistent && session.connection == nullptr && session.staged == 0 &&
         !session.persistent->is_leaving && !(session.backlog && session.backlog->is_being_read) &&
         session.cutoff != Session::Cutoff::unsubscribing && !session.awaits_suback() &&
         (session.pending_acks.empty() || session.unreleased.size() == 0);
}

Session* Departures::session_of(const Departure& departure) const {
  Session* const session = shard_.sessions.find(departure.session);
  return session != nullptr && !session->ended ? session : nullptr;
}

void Departures::receive(const Caller& caller, const Take& take, Bytes client_id) {
  if (take.step == Take::kBegin) return begin(caller, take.token, client_id);
  const auto entry = departures_.find(client_id);
  if (take.step == Take::kDiscard && entry == departures_.end()) return discard(client_id, false);
  if (entry == departures_.end() || entry->second.caller != caller ||
      entry->second.token != take.token)
    return agent_.switchboard.answer(caller, Taken{take.token, Taken::kFailure});
  Session* const session = session_of(entry->second);
  if (session == nullptr) return fail(entry);
  if (take.step == Take::kMore && entry->second.unflushed.empty()) return send_more(entry);
  if (take.step == Take::kSeal && entry->second.flush == 0)
    return begin_flush(entry->second, *session);
  if (take.step != Take::kDone) return cancel(client_id);
  departures_.erase(entry);
  session->is_moving = false;
  discard(client_id, true);
}

void Departures::discard(Bytes client_id, bool has_moved) {
  Session* const session = shard_.sessions.find(client_id);
  if (session == nullptr || session->connection != nullptr || agent_.adoptions.contains(client_id))
    return;
  session->will.clear();
  session->has_moved = has_moved;
  shard_.sessions.expel(*session, CloseCause::taken_over, "");
}

void Departures::begin(const Caller& caller, std::uint32_t token, Bytes client_id) {
  Session* const session = shard_.sessions.find(client_id);
  if (session == nullptr || !can_leave(*session) || contains(client_id) ||
      agent_.adoptions.contains(client_id))
    return agent_.switchboard.answer(caller, Taken{token, Taken::kFailure});
  session->is_moving = true;
  session->persistent->is_leaving = true;
  Departure& departure = departures_[std::string(client_id)];
  departure = {Sessions::id_of(*session), caller, token, {}, session->persistent->last_number};
  answer(departure, Taken::kHead, describe(*session));
}

std::string Departures::describe(Session& session) {
  namespace stored = durable::record;
  std::string records;
  const stored::Session head = shard_.state_log.describe(session);
  const durable::Serial serial = head.session;
  add_record(records, head, session.client_id.bytes(),
             session.username().value_or(Bytes()).substr(0, head.username_size),
             session.will.bytes());
  session.subscriptions.for_each([&](IndexTable::Entry entry) {
    Route& route = shard_.routes.at(entry.key);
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
    add_delivery(records, shard_, session, delivery);
    if (packet_id != 0) add_record(records, stored::Launch{serial, delivery.number, packet_id});
  });
  return records;
}

void Departures::answer(Departure& departure, std::uint32_t holds, Bytes tail) {
  departure.deadline = shard_.now + kLongestStep;
  agent_.switchboard.answer(departure.caller, Taken{departure.token, holds}, tail);
}

void Departures::note_offered(const Session& session, const Offer& offer) {
  const auto entry = departures_.find(session.client_id.bytes());
  if (entry != departures_.end() && !entry->second.is_sealed && !offer.is_shared)
    entry->second.marks.raise(shard_.serial);
}

// The new node's routes are in force everywhere. What was published before that is still to come.
void Departures::begin_flush(Departure& departure, Session& session) {
  while (!session.groups.empty()) {
    Route& members = shard_.routes.at(session.groups.back());
    const Subscriber& member = *RouteTable::find_subscriber(members, session);
    departure.shares.push_back(
        {std::string(members.name()), member.subscription_id, member.options});
    shard_.subscriptions.remove(session, members);
  }
  departure.flush = ++last_flush_;
  departure.unflushed = agent_.switchboard.awaited() | NodeSet::of(agent_.self);
  for (const NodeId node : departure.unflushed) {
    if (!agent_.switchboard.call(node, frame::Flush{departure.flush, shard_.index, 0}))
      departure.deadline = shard_.now;
  }
}

void Departures::receive(const Caller& caller, const frame::Flush& flush) {
  if (flush.asker != 0) {
    agent_.switchboard.call(static_cast<NodeId>(flush.asker),
                            frame::Flushed{flush.token, flush.shard, shard_.fabric.shards(),
                                           shard_.publisher.last_serial()});
    return;
  }
  const frame::Head passed(frame::Flush{flush.token, flush.shard, caller.node}, 0);
  for (ShardIndex shard = 0; shard < shard_.fabric.shards(); ++shard)
    shard_.outbox.send(shard, Passed{Purpose::request, caller}, passed.bytes());
}

void Departures::receive(const Caller& caller, const frame::Flushed& flushed) {
  const auto entry = std::ranges::find_if(departures_, [&](const auto& each) {
    return each.second.flush == flushed.token && each.second.unflushed.contains(caller.node);
  });
  if (entry == departures_.end()) return;
  Departure& departure = entry->second;
  departure.marks.raise(flushed.serial);
  if (++departure.flushed[caller.node] >= flushed.shards) departure.unflushed.remove(caller.node);
  if (!departure.unflushed.empty()) return;
  const Session* const session = session_of(departure);
  if (session == nullptr) return fail(entry);
  departure.is_sealed = true;
  departure.last_number = session->persistent->last_number;
  if (session->backlog) {
    log::Log* const backlog = session->backlog->log;
    backlog->seal();
    departure.last_position = backlog->end().position;
  }
  send_more(entry);
}

// No messages say that it has caught up.
void Departures::send_more(Entry entry) {
  Departure& departure = entry->second;
  Session& session = *session_of(departure);
  const std::uint32_t last =
      departure.is_sealed ? departure.last_number : session.persistent->last_number;
  std::string records;
  session.queue.for_each([&](Delivery& delivery, std::uint16_t) {
    if (delivery.custody == Custody::stored && delivery.message &&
        is_after(delivery.number, departure.number) && !is_after(delivery.number, last))
      add_delivery(records, shard_, session, delivery);
  });
  departure.number = last;
  if (!records.empty()) return answer(departure, Taken::kMessages, records);
  if (const Backlog* const backlog = session.backlog.get()) {
    const std::uint64_t end =
        departure.is_sealed ? departure.last_position : backlog->log->committed().position;
    if (!departure.cursor) departure.cursor = backlog->cursor;
    if (departure.cursor->position < end) return send_backlog(entry, session, end);
  }
  departure.is_sealed ? answer(departure, Taken::kEnd, departure.marks.encode())
                      : answer(departure, Taken::kMessages, {});
}

void Departures::send_backlog(Entry entry, Session& session, std::uint64_t end) {
  Departure& departure = entry->second;
  const Backlog& backlog = *session.backlog;
  departure.owes_answer = departure.cursor->position >= backlog.log->committed().position;
  if (departure.owes_answer) return static_cast<void>(shard_.commits.storage.request_commit());
  shard_.backlog_reader.read(
      backlog, {*departure.cursor, kBacklogPiece, end},
      [this, id = entry->first, token = departure.token](BacklogReader::Batch& batch) {
        const auto still = departures_.find(id);
        if (still == departures_.end() || still->second.token != token) return;
        if (!batch.is_whole() || session_of(still->second) == nullptr) return fail(still);
        std::string items;
        for (const BacklogReader::Item& item : batch.items) {
          if (!item.message) continue;
          add_record(items, shard_.state_log.describe(item.message),
                     item.message.packet_at(shard_.now));
          add_record(items, item.terms);
        }
        still->second.cursor = batch.next;
        answer(still->second, Taken::kMessages, items);
      });
}

void Departures::fail(Entry entry) {
  answer(entry->second, Taken::kFailure, {});
  cancel(entry->first);
}

void Departures::cancel(Bytes client_id) {
  const auto entry = departures_.find(client_id);
  if (entry == departures_.end()) return;
  if (Session* const session = session_of(entry->second)) {
    session->is_moving = agent_.adoptions.remembers(*session);
    session->persistent->is_leaving = false;
    for (const Share& share : entry->second.shares) {
      if (const Route* const route = shard_.subscriptions.restore(
              *session, share.name, share.subscription_id, share.options))
        shard_.state_log.write_subscription(*route,
                                            {session, share.subscription_id, share.options});
    }
  }
  departures_.erase(entry);
}

void Departures::note_gone(const Caller& caller) {
  for (auto next = departures_.begin(); next != departures_.end();) {
    if (const auto entry = next++; entry->second.caller == caller) cancel(entry->first);
  }
}

void Departures::tick() {
  for (auto next = departures_.begin(); next != departures_.end();) {
    const auto entry = next++;
    if (shard_.now >= entry->second.deadline || session_of(entry->second) == nullptr) {
      fail(entry);
    } else if (std::exchange(entry->second.owes_answer, false)) {
      send_more(entry);
    }
  }
}

}  // namespace switchyard::node
