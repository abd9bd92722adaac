#include "dataplane/ownership/relays.h"

namespace switchyard::cluster {

namespace {

using frame::RelayNote;
using frame::RelayOrder;

constexpr Duration kLongestRelayRetry = std::chrono::milliseconds(100);
constexpr Duration kShortestGivingUp = std::chrono::milliseconds(100);
constexpr std::size_t kMostUnsentToALeader = 8 * kMiB;

}  // namespace

Relays::Relay* Relays::find(NodeId node, const frame::RelayId& id) {
  const auto found = by_ticket_.find(id.ticket);
  return found != by_ticket_.end() && found->second->leader == node &&
                 found->second->connection.is_live()
             ? found->second
             : nullptr;
}

// None unless it can be reached.
NodeId Relays::leader_of(const Relay& relay) const {
  const NodeId leader = peers_.metadata().leader_of(
      ReplicaGroup::of_sessions(static_cast<std::uint32_t>(relay.id.partition)));
  return peers_.reaches(leader) ? leader : kNoNode;
}

void Relays::note(const Relay& relay, std::uint32_t what, std::size_t amount) {
  if (relay.stage != Stage::waiting)
    peers_.call(relay.leader, RelayNote{relay.id, what, static_cast<std::uint32_t>(amount)});
}

void Relays::await_leader(Connection& connection) {
  connection.held_since = runtime_.now;
  runtime_.set_timer(connection.timer, TimerKind::connection, id_of(connection).index,
                     runtime_.now + runtime_.limits.connect_timeout);
}

// One that this shard has just turned back keeps its deadline.
void Relays::begin(Connection& connection, std::uint8_t partition, Bytes bytes, Bytes proof) {
  if (connection.is_open() || connection.held_since == Instant()) await_leader(connection);
  connection.phase = Connection::Phase::relaying;
  connection.arrival.rules.protocol = ProtocolKind::relay;
  connection.held.append(bytes);
  Relay& relay = relays_
                     .try_emplace(id_of(connection).index,
                                  Relay{connection, {partition, 0}, std::string(proof)})
                     .first->second;
  wait(relay);
  if (const NodeId leader = leader_of(relay);
      leader != kNoNode && leader != peers_.self && !connection.arrival.resumes)
    open(relay);
}

void Relays::wait(Relay& relay) {
  Connection& connection = relay.connection;
  by_ticket_.erase(std::exchange(relay.id.ticket, 0));
  if (std::exchange(relay.stage, Stage::waiting) >= Stage::open)
    runtime_.stats[Stat::clients_connected].subtract();
  relay.next_try =
      runtime_.now + std::min((runtime_.now - connection.held_since) / 4, kLongestRelayRetry);
  connection.awaits_nodes = true;
  update_reading(relay);
  waiting_.push_back(id_of(connection));
  if (!timer_.is_set())
    runtime_.set_timer(timer_, TimerKind::relays, 0, runtime_.now + std::chrono::milliseconds(1));
}

// Its client may be on another connection by now. This CONNECT would end that one, and the packets
// behind it could repeat messages at QoS 2 that have been released since.
bool Relays::closes_abandoned(Connection& connection) {
  if (!connection.peer_ended || connection.arrival.resumes ||
      runtime_.now - connection.held_since < kShortestGivingUp)
    return false;
  connections_.close(connection, CloseCause::connection_lost);
  return true;
}

void Relays::retry() {
  for (const ConnectionId id : std::exchange(waiting_, {})) {
    Connection* const connection = connections_.all().find(id);
    if (connection == nullptr || connection->phase != Connection::Phase::relaying) continue;
    Relay& relay = relay_of(*connection);
    if (relay.stage != Stage::waiting || closes_abandoned(*connection)) continue;
    const NodeId leader = runtime_.now >= relay.next_try ? leader_of(relay) : kNoNode;
    if (leader == peers_.self && host_.admits_clients(relay.id.partition)) {
      give_back(relay);
    } else if (leader != kNoNode && leader != peers_.self) {
      open(relay);
    } else {
      waiting_.push_back(id);
    }
  }
  if (!waiting_.empty())
    runtime_.set_timer(timer_, TimerKind::relays, 0, runtime_.now + std::chrono::milliseconds(10));
}

void Relays::give_back(Relay& relay) {
  Connection& connection = relay.connection;
  const std::string proof = std::move(relay.proof);
  relays_.erase(id_of(connection).index);
  connection.phase = Connection::Phase::awaiting_connect;
  connection.arrival.rules.protocol = ProtocolKind::mqtt;
  ingress_.resume_login(connection, proof);
}

void Relays::open(Relay& relay) {
  const Connection& connection = relay.connection;
  const Arrival& arrival = connection.arrival;
  relay.stage = Stage::opening;
  relay.leader = leaders_[relay.id.partition] = leader_of(relay);
  relay.id.ticket = ++last_ticket_;
  const Bytes connect =
      connection.held.bytes().substr(0, mqtt::read_header(connection.held.bytes()).packet_size);
  relay.opened_with = connect.size();

  relay.input_out = relay.output_in = 0;
  by_ticket_[relay.id.ticket] = &relay;
  const std::string aliases = encode_aliases(connection);
  const std::string address = connections_.peer_of(connection);
  const std::string name = arrival.is_own ? std::string() : connections_.certified_name(connection);
  const auto size_of = [](Bytes text) { return static_cast<std::uint32_t>(text.size()); };
  peers_.call(
      relay.leader,
      frame::RelayOpen{relay.id, peers_.lease(), size_of(aliases), size_of(address), size_of(name),
                       size_of(relay.proof), arrival.rules.wildcards == matcher::Dialect::smart,
                       static_cast<std::uint8_t>(arrival.rules.anonymous), arrival.is_own,
                       arrival.has_assigned_id, arrival.resumes},
      aliases, address, name, relay.proof, connect);
}

// From here on the leader times the connection out.
void Relays::accept(Relay& relay) {
  Connection& connection = relay.connection;
  if (relay.stage != Stage::opening || closes_abandoned(connection)) return;
  relay.stage = Stage::open;
  if (!connection.arrival.resumes) runtime_.stats[Stat::connects].add();
  runtime_.stats[Stat::clients_connected].add();
  connection.awaits_nodes = false;
  connection.timer.cancel();
  const Buffer held = std::move(connection.held);
  pass(relay, held.bytes().substr(relay.opened_with));
  if (connection.peer_ended) note(relay, RelayNote::kEnded);
  if (relay.leaves_for) leave(connection, *relay.leaves_for);
}

void Relays::pass(Relay& relay, Bytes bytes) {
  if (!bytes.empty()) peers_.call(relay.leader, frame::RelayInput{relay.id}, bytes);
  relay.input_out += bytes.size();
  update_reading(relay);
}

void Relays::update_reading(Relay& relay) {
  Connection& connection = relay.connection;
  const bool is_open = relay.stage == Stage::open;
  const bool may_read = relay.stage != Stage::paused &&
                        (is_open ? relay.input_out : connection.held.size()) < kRelayWindow;
  const bool is_backed_up =
      may_read && is_open && peers_.to(relay.leader).unsent_bytes() > kMostUnsentToALeader;
  if (is_backed_up) backed_up_.push_back(id_of(connection));
  connection.pauses_reading = !may_read || is_backed_up;
  connections_.update_reading(connection);
}

void Relays::tick() {
  for (const ConnectionId id : std::exchange(backed_up_, {})) {
    const Connection* const connection = connections_.all().find(id);
    if (connection != nullptr && connection->phase == Connection::Phase::relaying)
      update_reading(relay_of(*connection));
  }
}

void Relays::receive(Connection& connection, Bytes bytes) {
  if (!connection.is_live()) return;
  Relay& relay = relay_of(connection);
  if (relay.stage == Stage::open) return pass(relay, bytes);
  connection.held.append(bytes);
  update_reading(relay);
}

void Relays::receive_end(Connection& connection) {
  if (connection.is_live() && relay_of(connection).stage == Stage::open)
    note(relay_of(connection), RelayNote::kEnded);
}

void Relays::note_sent(Connection& connection) {
  Relay& relay = relay_of(connection);
  const std::size_t sent = relay.output_in - std::min(relay.output_in, connection.output.size());
  if (sent < kRelayWindow / 2) return;
  relay.output_in -= sent;
  note(relay, RelayNote::kCredit, sent);
}

void Relays::receive(NodeId node, const frame::RelayOutput& output, Bytes bytes) {
  Relay* const relay = find(node, output.id);
  if (relay == nullptr || bytes.empty()) return;
  accept(*relay);
  if (!relay->connection.is_live()) return;
  relay->connection.output.append(bytes);
  relay->output_in += bytes.size();
  relay->has_output = true;
  relay->is_between_packets = output.is_whole != 0;
  sender_.touch(relay->connection);
}

void Relays::receive(NodeId node, const RelayOrder& order, Bytes tail) {
  Relay* const relay = find(node, order.id);
  if (relay == nullptr) {
    if (order.what == RelayOrder::kAccepted || order.what == RelayOrder::kProbe)
      peers_.call(node, RelayNote{order.id, RelayNote::kGone,
                                  static_cast<std::uint32_t>(CloseCause::session_unavailable)});
    return;
  }
  switch (order.what) {
    case RelayOrder::kAccepted: return accept(*relay);
    case RelayOrder::kTryAgain:
      if (relay->stage == Stage::opening) wait(*relay);
      return;
    case RelayOrder::kCredit:
      relay->input_out -= std::min<std::size_t>(relay->input_out, order.amount);
      return update_reading(*relay);
    case RelayOrder::kProbe: return note(*relay, RelayNote::kAlive);
    case RelayOrder::kPause:
      if (relay->stage != Stage::open) return;
      relay->stage = Stage::paused;
      update_reading(*relay);
      return note(*relay, RelayNote::kPaused);
    case RelayOrder::kMoved:
      return take_moved(*relay, tail.substr(0, order.amount), tail.substr(order.amount));
    default: return connections_.end(relay->connection);
  }
}

// It has come to rest, so one that is leaving has nothing more to wait for.
void Relays::take_moved(Relay& relay, Bytes aliases, Bytes bytes) {
  Connection& connection = relay.connection;
  const Buffer later = std::move(connection.held);
  connection.held.append(bytes);
  connection.held.append(later.bytes());
  connection.arrival.resumes = true;
  restore_aliases(runtime_.pool, connection, aliases);
  await_leader(connection);
  wait(relay);
  if (relay.leaves_for) leave(connection, *relay.leaves_for);
}

void Relays::leave(Connection& connection, CloseCause cause) {
  Relay& relay = relay_of(connection);
  relay.leaves_for = cause;
  if (relay.stage == Stage::waiting) return connections_.close(connection, cause);
  if (relay.stage != Stage::opening)
    note(relay, RelayNote::kLeaving, static_cast<std::size_t>(cause));
}

void Relays::leave_all(CloseCause cause) {
  for (auto& [index, relay] : relays_) {
    if (relay.connection.is_live()) leave(relay.connection, cause);
  }
}

// A leader that dies takes with it what the client has been sent, and what it has answered. Only a
// new connection, on which both ends send that again, can make up for it.
void Relays::review() {
  bool has_changed = false;
  for (std::uint32_t partition = 0; partition < peers_.metadata().session_partitions; ++partition) {
    const NodeId leader = peers_.metadata().leader_of(ReplicaGroup::of_sessions(partition));
    has_changed |= leaders_[partition] != kNoNode &&
                   (leaders_[partition] != leader || !peers_.reaches(leader));
  }
  if (!has_changed) return;
  leaders_ = {};
  for (auto& [index, relay] : relays_) {
    if (relay.stage == Stage::waiting || !relay.connection.is_live()) continue;
    const Connection& connection = relay.connection;
    const bool is_opening = relay.stage == Stage::opening;
    // A live node that has been asked will answer, if only to say that it no longer leads.
    if (leader_of(relay) == relay.leader || (is_opening && peers_.reaches(relay.leader) &&
                                             peers_.metadata().live.contains(relay.leader))) {
      leaders_[relay.id.partition] = relay.leader;
    } else if (is_opening && !connection.arrival.resumes) {
      wait(relay);
    } else {
      connections_.close(relay.connection, CloseCause::session_unavailable,
                         "the leader of its session partition has gone: connect again");
    }
  }
}

void Relays::note_closing(Connection& connection, bool /*was_open*/, CloseCause cause,
                          const char* detail) {
  const Relay& relay = relay_of(connection);
  note(relay, RelayNote::kGone, static_cast<std::size_t>(cause));
  if (relay.is_between_packets) ingress_.note_closing(connection, relay.has_output, cause, detail);
}

void Relays::note_closed(Connection& connection) {
  const Relay& relay = relay_of(connection);
  if (relay.stage >= Stage::open) runtime_.stats[Stat::clients_connected].subtract();
  by_ticket_.erase(relay.id.ticket);
  relays_.erase(id_of(connection).index);
  connection.held.clear();
}

}  // namespace switchyard::cluster
