#include "dataplane/ownership/session_imports.h"

#include "dataplane/forwarding/forwarder.h"
#include "dataplane/ownership/takeovers.h"

namespace switchyard::cluster {

namespace {

constexpr Duration kLongestAnswer = std::chrono::seconds(10);
constexpr std::size_t kMostAsideBytes = 32 * kMiB;

}  // namespace

bool SessionImports::makes_way(Bytes client_id, std::int64_t left_at) {
  Session* const own = sessions_.find(client_id);
  if (own == nullptr) return true;
  if (own->connection != nullptr ||
      (own->persistent && session_log_.describe(*own).disconnected_at >= left_at))
    return false;
  exports_.cancel(client_id);
  exports_.expel(*own, false);
  return true;
}

void SessionImports::receive(const Caller& caller, const frame::MoveOffer& offer, Bytes client_id) {
  if (moves_.size() >= kMostUnasked || contains(client_id) || takeovers_.contains(client_id) ||
      peers_.is_draining() || !recovery_.is_over())
    return;
  if (makes_way(client_id, offer.left_at)) return begin(caller.node, client_id);
  peers_.call(caller.node, frame::MoveStep{0, frame::MoveStep::kDiscard}, client_id);
}

void SessionImports::begin(NodeId from, Bytes client_id) {
  request(moves_.try_emplace(std::string(client_id), Import{from, ++last_token_}).first,
          frame::MoveStep::kBegin);
}

void SessionImports::request(Entry entry, std::uint32_t step) {
  auto& [id, move] = *entry;
  const bool is_sent = peers_.call(move.from, frame::MoveStep{move.token, step}, id);
  move.deadline = runtime_.now + (is_sent ? kLongestAnswer : Duration::zero());
}

void SessionImports::receive(NodeId node, const frame::MoveData& data, Bytes tail) {
  using Stage = Import::Stage;
  const auto entry = std::ranges::find_if(moves_, [&](const auto& each) {
    return each.second.from == node && each.second.token == data.token;
  });
  if (entry == moves_.end() || entry->second.stage == Stage::committing) return;
  Import& move = entry->second;
  Session* const session = exports_.find(move.session);
  if (data.holds == frame::MoveData::kHead && move.stage == Stage::beginning &&
      take_head(entry, tail)) {
    move.stage = Stage::copying;
    move.owes_request = true;
  } else if (data.holds == frame::MoveData::kMessages && session != nullptr &&
             take_messages(*session, tail)) {
    // A session whose messages keep coming never quite catches up.
    if (move.stage == Stage::copying && tail.size() < 256 * kKiB) subscribe(move, *session);
    move.owes_request = true;
  } else if (data.holds == frame::MoveData::kEnd && session != nullptr &&
             move.stage == Stage::sealing && move.aside_bytes <= kMostAsideBytes) {
    complete(move, *session, Watermarks::decode(tail));
  } else {
    end(entry, false);
  }
}

bool SessionImports::take_head(Entry entry, Bytes records) {
  auto& [id, move] = *entry;
  durable::State state;
  if (state.replay({.body = records}) != nullptr || state.sessions.size() != 1) return false;
  durable::StoredSession& stored = move.stored = std::move(state.sessions.begin()->second);
  if (stored.client_id != id || sessions_.find(Bytes(id)) != nullptr || !commits_.is_well())
    return false;
  bool is_orphan = false;
  access::AclContext acl = session_recovery_.acl_of(stored, is_orphan);
  Session* const session = is_orphan ? nullptr : sessions_.claim(id, true, std::move(acl)).session;
  if (session == nullptr) return false;

  move.session = Sessions::id_of(*session);
  session->is_moving = true;
  session->disconnected_at = runtime_.now;
  session_log_.keep(*session, state_log_.take_serial());
  session_log_.write_session(*session);
  if (stored.is_cut_off) {
    Cutoffs::restore(*session);
    cutoffs_.write(*session);
  }
  for (const std::uint16_t packet_id : stored.held_ids) {
    session->unreleased.insert(packet_id, 0);
    state_log_.write(durable::record::HoldId{session->persistent->serial, packet_id});
  }
  load_queue(*session, stored);
  stored.queue.clear();
  return true;
}

void SessionImports::load_queue(Session& session, const durable::StoredSession& stored) {
  for (const auto& [number, queued] : stored.queue) {
    const durable::StoredMessage* const stored_message = queued.message.get();
    if (stored_message == nullptr && queued.packet_id == 0) continue;
    Delivery delivery =
        SessionLog::revive(stored_message != nullptr
                               ? state_log_.revive(stored_message->packet, stored_message->version,
                                                   stored_message->expires_at)
                               : Message(),
                           queued.terms);
    if (stored_message == nullptr) delivery.stage = Delivery::Stage::released;
    StateLog::Written written = 0;
    session_log_.enqueue(session, delivery, written);
    if (queued.packet_id != 0 && session.queue.restore(delivery, queued.packet_id)) {
      state_log_.write(
          durable::record::Launch{session.persistent->serial, delivery.number, queued.packet_id});
    } else if (stored_message != nullptr) {
      session.queue.add_waiting(std::move(delivery));
    }
  }
}

bool SessionImports::take_messages(Session& session, Bytes items) {
  durable::record::Reader reader(items);
  for (durable::record::Spilled item; !reader.is_at_end();) {
    if (!item.take_from(reader) || item.payload.log != 0) return false;
    item.terms.group = 0;
    backlogs_.add(session, SessionLog::revive(state_log_.revive(item.packet, item.head.version,
                                                                item.head.expires_at),
                                              item.terms));
  }
  return true;
}

void SessionImports::subscribe(Import& move, Session& session) {
  for (const auto& [name, stored] : move.stored.subscriptions) {
    const mqtt::SubscriptionOptions options{stored.options};
    if (options.qos() <= mqtt::Qos::exactly_once)
      exports_.subscribe(session, name, stored.subscription_id, options);
  }
  move.stage = Import::Stage::subscribing;
  move.route_ticket = runtime_.outbox.last_route_change();
  move.node_ticket = announcer_.ticket();
}

bool SessionImports::is_subscribed(const Import& move, const Session& session) const {
  return runtime_.outbox.is_done(move.route_ticket) && announcer_.has_announced(move.node_ticket) &&
         std::ranges::all_of(session.groups, [&](std::uint32_t index) {
           return routes_.at(index).sharing->answered;
         });
}

// A group gives a message to one member only, so that is stored at once.
bool SessionImports::diverts(Session& session, RunForms& forms, const Offer& offer) {
  if (offer.is_shared) return false;
  if (const auto arrived = arrived_.find(Sessions::id_of(session)); arrived != arrived_.end())
    return arrived->second.marks.covers(forms.run().serial);
  const auto entry = moves_.find(session.client_id.bytes());
  if (entry == moves_.end()) return false;
  Import& move = entry->second;
  for (RunForms::Item& item : forms.items()) {
    move.aside_bytes += Message::footprint_of(item.packet.size());
    if (move.aside_bytes <= kMostAsideBytes)
      move.aside.emplace_back(forms.run().serial,
                              Delivery{outbound_.keep(forms.run(), item, offer), offer.terms});
  }
  return true;
}

void SessionImports::complete(Import& move, Session& session, Watermarks marks) {
  for (auto& [serial, delivery] : std::exchange(move.aside, {})) {
    if (!marks.covers(serial)) backlogs_.add(session, std::move(delivery));
  }
  arrived_[move.session] = {std::move(marks), runtime_.now + 2 * Forwarder::kLongestWait};
  const durable::record::Session& head = move.stored.head;
  session.expiry_seconds = head.expiry_seconds;
  session.will_delay_seconds = head.will_delay_seconds;
  session.will.append(move.stored.will);
  session.disconnected_at = std::min(runtime_.now, runtime_.instant_of(head.disconnected_at));
  session_log_.write_session(session);
  move.stage = Import::Stage::committing;
  move.commit = commits_.storage.request_commit();
}

bool SessionImports::go_on(Entry entry) {
  Import& move = entry->second;
  const log::Storage& storage = commits_.storage;
  if (move.stage == Import::Stage::committing && storage.is_committed(move.commit)) {
    end(entry, true);
    return true;
  }
  const Session* const session = exports_.find(move.session);
  if (!move.owes_request || session == nullptr || storage.is_congested()) return false;
  const bool seals = move.stage == Import::Stage::subscribing;
  if (seals && !is_subscribed(move, *session)) return false;
  if (seals) move.stage = Import::Stage::sealing;
  move.owes_request = false;
  request(entry, seals ? frame::MoveStep::kSeal : frame::MoveStep::kMore);
  return true;
}

void SessionImports::end(Entry entry, bool has_come) {
  Session* const session = exports_.find(entry->second.session);
  has_come &= session != nullptr;
  request(entry, has_come ? frame::MoveStep::kDone : frame::MoveStep::kAbort);
  const auto over = moves_.extract(entry);
  if (has_come) {
    sessions_.settle(*session);
  } else if (session != nullptr) {
    exports_.expel(*session, true);
  }
  takeovers_.note_move_over(over.key(), has_come);
}

// A session that has arrived whole stays. The old node's copy is then the older of two.
void SessionImports::note_disconnected(NodeId node) {
  for (auto& [id, move] : moves_) {
    if (move.from == node && move.stage != Import::Stage::committing) move.deadline = runtime_.now;
  }
}

void SessionImports::tick() {
  for (auto next = moves_.begin(); next != moves_.end();) {
    if (const auto entry = next++; runtime_.now >= entry->second.deadline) end(entry, false);
  }
  std::erase_if(arrived_, [&](const auto& entry) {
    if (runtime_.now < entry.second.until) return false;
    if (Session* const session = sessions_.find(entry.first))
      session->is_moving = exports_.contains(session->client_id.bytes());
    return true;
  });
}

std::size_t SessionImports::advance() {
  std::size_t work = 0;
  for (auto next = moves_.begin(); next != moves_.end();) work += go_on(next++) ? 1 : 0;
  return work;
}

}  // namespace switchyard::cluster
