#include "dataplane/node/adoptions.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

constexpr Duration kLongestAnswer = std::chrono::seconds(10);
constexpr std::size_t kMostAsideBytes = 32 * kMiB;

}  // namespace

bool Adoptions::makes_way(Bytes client_id, std::int64_t left_at) {
  Session* const own = shard_.delivery.sessions.find(client_id);
  if (own == nullptr) return true;
  if (own->connection != nullptr ||
      (own->persistent && shard_.delivery.session_log.describe(*own).disconnected_at >= left_at))
    return false;
  agent_.departures.cancel(client_id);
  own->will.clear();
  shard_.delivery.sessions.expel(*own, CloseCause::taken_over, "");
  return true;
}

void Adoptions::receive(const Caller& caller, const frame::Adopt& adopt, Bytes client_id) {
  if (moves_.size() >= kMostUnasked || contains(client_id) || agent_.claims.contains(client_id) ||
      agent_.is_draining() || !shard_.persistence.recovery.is_over())
    return;
  if (makes_way(client_id, adopt.left_at)) return begin(caller.node, client_id);
  agent_.switchboard.call(caller.node, frame::Take{0, frame::Take::kDiscard}, client_id);
}

void Adoptions::begin(NodeId from, Bytes client_id) {
  request(moves_.try_emplace(std::string(client_id), Move{from, ++last_token_}).first,
          frame::Take::kBegin);
}

void Adoptions::request(Entry entry, std::uint32_t step) {
  auto& [id, move] = *entry;
  const bool is_sent = agent_.switchboard.call(move.from, frame::Take{move.token, step}, id);
  move.deadline = shard_.runtime.now + (is_sent ? kLongestAnswer : Duration::zero());
}

Session* Adoptions::session_of(const Move& move) const {
  Session* const session = shard_.delivery.sessions.find(move.session);
  return session != nullptr && !session->ended ? session : nullptr;
}

void Adoptions::receive(NodeId node, const frame::Taken& taken, Bytes tail) {
  using Stage = Move::Stage;
  const auto entry = std::ranges::find_if(moves_, [&](const auto& each) {
    return each.second.from == node && each.second.token == taken.token;
  });
  if (entry == moves_.end() || entry->second.stage == Stage::committing) return;
  Move& move = entry->second;
  Session* const session = session_of(move);
  if (taken.holds == frame::Taken::kHead && move.stage == Stage::beginning &&
      take_head(entry, tail)) {
    move.stage = Stage::copying;
    move.owes_request = true;
  } else if (taken.holds == frame::Taken::kMessages && session != nullptr &&
             take_messages(*session, tail)) {
    // A session whose messages keep coming never quite catches up.
    if (move.stage == Stage::copying && tail.size() < 256 * kKiB) subscribe(move, *session);
    move.owes_request = true;
  } else if (taken.holds == frame::Taken::kEnd && session != nullptr &&
             move.stage == Stage::sealing && move.aside_bytes <= kMostAsideBytes) {
    complete(move, *session, Watermarks::decode(tail));
  } else {
    end(entry, false);
  }
}

bool Adoptions::take_head(Entry entry, Bytes records) {
  auto& [id, move] = *entry;
  durable::State state;
  if (state.replay({.body = records}) != nullptr || state.sessions.size() != 1) return false;
  durable::StoredSession& stored = move.stored = std::move(state.sessions.begin()->second);
  if (stored.client_id != id || shard_.delivery.sessions.find(Bytes(id)) != nullptr ||
      !shard_.persistence.commits.is_well())
    return false;
  bool is_orphan = false;
  access::AclContext acl = shard_.delivery.session_recovery.acl_of(stored, is_orphan);
  Session* const session =
      is_orphan ? nullptr : shard_.delivery.sessions.claim(id, true, std::move(acl)).session;
  if (session == nullptr) return false;

  move.session = Sessions::id_of(*session);
  session->is_moving = true;
  session->disconnected_at = shard_.runtime.now;
  StateLog& state_log = shard_.persistence.state_log;
  shard_.delivery.session_log.keep(*session, state_log.take_serial());
  shard_.delivery.session_log.write_session(*session);
  if (stored.is_cut_off) {
    Cutoffs::restore(*session);
    shard_.delivery.cutoffs.write(*session);
  }
  for (const std::uint16_t packet_id : stored.held_ids) {
    session->unreleased.insert(packet_id, 0);
    state_log.write(durable::record::HoldId{session->persistent->serial, packet_id});
  }
  load_queue(*session, stored);
  stored.queue.clear();
  return true;
}

void Adoptions::load_queue(Session& session, const durable::StoredSession& stored) {
  StateLog& state_log = shard_.persistence.state_log;
  for (const auto& [number, queued] : stored.queue) {
    const durable::StoredMessage* const stored_message = queued.message.get();
    if (stored_message == nullptr && queued.packet_id == 0) continue;
    Delivery delivery =
        SessionLog::revive(stored_message != nullptr
                               ? state_log.revive(stored_message->packet, stored_message->version,
                                                  stored_message->expires_at)
                               : Message(),
                           queued.terms);
    if (stored_message == nullptr) delivery.stage = Delivery::Stage::released;
    StateLog::Written written = 0;
    shard_.delivery.session_log.enqueue(session, delivery, written);
    if (queued.packet_id != 0 && session.queue.restore(delivery, queued.packet_id)) {
      state_log.write(
          durable::record::Launch{session.persistent->serial, delivery.number, queued.packet_id});
    } else if (stored_message != nullptr) {
      session.queue.add_waiting(std::move(delivery));
    }
  }
}

bool Adoptions::take_messages(Session& session, Bytes items) {
  durable::record::Reader reader(items);
  for (durable::record::Spilled item; !reader.is_at_end();) {
    if (!item.take_from(reader) || item.payload.log != 0) return false;
    item.terms.group = 0;
    shard_.delivery.backlogs.add(
        session, SessionLog::revive(shard_.persistence.state_log.revive(
                                        item.packet, item.head.version, item.head.expires_at),
                                    item.terms));
  }
  return true;
}

void Adoptions::subscribe(Move& move, Session& session) {
  for (const auto& [name, stored] : move.stored.subscriptions) {
    const mqtt::SubscriptionOptions options{stored.options};
    if (options.qos() > mqtt::Qos::exactly_once) continue;
    if (const Route* const route =
            shard_.delivery.subscriptions.restore(session, name, stored.subscription_id, options))
      shard_.delivery.session_log.write_subscription(*route,
                                                     {&session, stored.subscription_id, options});
  }
  move.stage = Move::Stage::subscribing;
  move.route_ticket = shard_.runtime.outbox.last_route_change();
  move.node_ticket = agent_.announcements.ticket();
}

bool Adoptions::is_subscribed(const Move& move, const Session& session) const {
  return shard_.runtime.outbox.is_done(move.route_ticket) &&
         agent_.announcements.has_announced(move.node_ticket) &&
         std::ranges::all_of(session.groups, [&](std::uint32_t index) {
           return shard_.delivery.routes.at(index).sharing->answered;
         });
}

// A group gives a message to one member only, so that is stored at once.
bool Adoptions::diverts(Session& session, RunForms& forms, const Offer& offer) {
  if (offer.is_shared) return false;
  if (const auto arrived = arrived_.find(Sessions::id_of(session)); arrived != arrived_.end())
    return arrived->second.marks.covers(forms.run().serial);
  const auto entry = moves_.find(session.client_id.bytes());
  if (entry == moves_.end()) return false;
  Move& move = entry->second;
  for (RunForms::Item& item : forms.items()) {
    move.aside_bytes += Message::footprint_of(item.packet.size());
    if (move.aside_bytes <= kMostAsideBytes)
      move.aside.emplace_back(
          forms.run().serial,
          Delivery{shard_.delivery.outbound.keep(forms.run(), item, offer), offer.terms});
  }
  return true;
}

void Adoptions::complete(Move& move, Session& session, Watermarks marks) {
  for (auto& [serial, delivery] : std::exchange(move.aside, {})) {
    if (!marks.covers(serial)) shard_.delivery.backlogs.add(session, std::move(delivery));
  }
  arrived_[move.session] = {std::move(marks), shard_.runtime.now + 2 * Crossings::kLongestWait};
  const durable::record::Session& head = move.stored.head;
  session.expiry_seconds = head.expiry_seconds;
  session.will_delay_seconds = head.will_delay_seconds;
  session.will.append(move.stored.will);
  session.disconnected_at =
      std::min(shard_.runtime.now, shard_.runtime.instant_of(head.disconnected_at));
  shard_.delivery.session_log.write_session(session);
  move.stage = Move::Stage::committing;
  move.commit = shard_.persistence.commits.storage.request_commit();
}

bool Adoptions::go_on(Entry entry) {
  Move& move = entry->second;
  const log::Storage& storage = shard_.persistence.commits.storage;
  if (move.stage == Move::Stage::committing && storage.is_committed(move.commit)) {
    end(entry, true);
    return true;
  }
  const Session* const session = session_of(move);
  if (!move.owes_request || session == nullptr || storage.is_congested()) return false;
  const bool seals = move.stage == Move::Stage::subscribing;
  if (seals && !is_subscribed(move, *session)) return false;
  if (seals) move.stage = Move::Stage::sealing;
  move.owes_request = false;
  request(entry, seals ? frame::Take::kSeal : frame::Take::kMore);
  return true;
}

void Adoptions::end(Entry entry, bool has_come) {
  Session* const session = session_of(entry->second);
  has_come &= session != nullptr;
  request(entry, has_come ? frame::Take::kDone : frame::Take::kAbort);
  const auto over = moves_.extract(entry);
  if (has_come) {
    shard_.delivery.sessions.settle(*session);
  } else if (session != nullptr) {
    session->will.clear();
    session->has_moved = true;
    shard_.delivery.sessions.expel(*session, CloseCause::taken_over, "");
  }
  agent_.claims.note_move_over(over.key(), has_come);
}

// One that is whole goes on. The old node's copy is then the older of two.
void Adoptions::note_disconnected(NodeId node) {
  for (auto& [id, move] : moves_) {
    if (move.from == node && move.stage != Move::Stage::committing)
      move.deadline = shard_.runtime.now;
  }
}

void Adoptions::tick() {
  for (auto next = moves_.begin(); next != moves_.end();) {
    if (const auto entry = next++; shard_.runtime.now >= entry->second.deadline) end(entry, false);
  }
  std::erase_if(arrived_, [&](const auto& entry) {
    if (shard_.runtime.now < entry.second.until) return false;
    if (Session* const session = shard_.delivery.sessions.find(entry.first))
      session->is_moving = agent_.departures.contains(session->client_id.bytes());
    return true;
  });
}

std::size_t Adoptions::advance() {
  std::size_t work = 0;
  for (auto next = moves_.begin(); next != moves_.end();) work += go_on(next++) ? 1 : 0;
  return work;
}

}  // namespace switchyard::node
