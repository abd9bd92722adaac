#include "dataplane/ownership/relay_host.h"

namespace switchyard::cluster {

namespace {

using frame::RelayNote;
using frame::RelayOrder;

constexpr Duration kLifeOfAProbe = std::chrono::milliseconds(500);

}  // namespace

std::string encode_aliases(const Connection& connection) {
  mqtt::Writer aliases;
  if (connection.inbound_aliases) {
    for (const auto& [alias, topic] : connection.inbound_aliases->all())
      aliases.u16(alias).counted(topic.bytes());
  }
  return aliases.bytes();
}

void restore_aliases(Pool& pool, Connection& connection, Bytes aliases) {
  connection.inbound_aliases = aliases.empty() ? nullptr : std::make_unique<InboundAliases>(pool);
  while (aliases.size() >= 4) {
    const Bytes topic = aliases.substr(4, mqtt::load_u16(aliases.data() + 2));
    connection.inbound_aliases->set(mqtt::load_u16(aliases.data()), topic);
    aliases.remove_prefix(4 + topic.size());
  }
}

Connection* RelayHost::find(const frame::RelayId& id) {
  const auto found = by_ticket_.find(id.ticket);
  return found != by_ticket_.end() ? found->second : nullptr;
}

NodeId RelayHost::node_of(const Connection& connection) {
  return connection.arrival.is_relayed ? hosted_of(connection).caller.node : peers_.self;
}

void RelayHost::order(const Hosted& hosted, std::uint32_t what, std::size_t amount) {
  if (!hosted.is_over)
    peers_.answer(hosted.caller, RelayOrder{hosted.id, what, static_cast<std::uint32_t>(amount)});
}

// The other node has checked the password. This one checks all the rest again, by its own rules.
void RelayHost::receive(const Caller& caller, const frame::RelayOpen& open, Bytes tail) {
  if (!admits_clients(open.id.partition) || !peers_.metadata().holds(caller.node, open.lease) ||
      find(open.id) != nullptr)
    return peers_.answer(caller, RelayOrder{open.id, RelayOrder::kTryAgain, 0});
  const auto take = [&](std::size_t size) {
    return std::exchange(tail, tail.substr(size)).substr(0, size);
  };
  Connection& connection = connections_.open_relayed(
      {.is_own = open.is_own != 0,
       .has_assigned_id = open.has_assigned_id != 0,
       .resumes = open.resumes != 0,
       .rules = {open.has_smart_wildcards != 0 ? matcher::Dialect::smart : matcher::Dialect::mqtt,
                 static_cast<Anonymous>(open.admits_anonymous)}});
  restore_aliases(runtime_.pool, connection, take(open.aliases_size));
  hosted_[id_of(connection).index] = {open.id, caller, open.lease,
                                      std::string(take(open.address_size)),
                                      std::string(take(open.certified_name_size))};
  by_ticket_[open.id.ticket] = &connection;
  const Bytes proof = take(open.proof_size);
  Logins::park(connection, tail);
  ingress_.resume_login(connection, proof);
  if (connection.phase != Connection::Phase::closed)
    order(hosted_of(connection), RelayOrder::kAccepted);
}

void RelayHost::turn_back(Connection& connection) {
  Hosted& hosted = hosted_of(connection);
  order(hosted, RelayOrder::kTryAgain);
  hosted.is_over = true;
  connections_.release(connection);
}

void RelayHost::receive(const Caller& /*caller*/, const frame::RelayInput& input, Bytes bytes) {
  Connection* const connection = find(input.id);
  if (connection == nullptr || !connection->is_open() || bytes.empty()) return;
  hosted_of(*connection).input_in += bytes.size();
  ingress_.receive(*connection, bytes);
  ingress_.finish_receiving();
  note_reading(*connection);
}

void RelayHost::note_reading(Connection& connection) {
  Hosted& hosted = hosted_of(connection);
  if (connection.reading && hosted.input_in >= kRelayWindow / 2)
    order(hosted, RelayOrder::kCredit, std::exchange(hosted.input_in, 0));
}

void RelayHost::send(Connection& connection, io::Send& send) {
  Hosted& hosted = hosted_of(connection);
  send.sent = hosted.is_over ? io::Send::kFailed : 0;
  if (hosted.is_over) return;
  std::size_t left = connection.output.size();
  for (const iovec& part : send.parts) {
    if (hosted.output_out >= kRelayWindow) break;
    const Bytes bytes =
        Bytes(static_cast<const char*>(part.iov_base), part.iov_len).substr(0, kRelayWindow);
    left -= bytes.size();
    peers_.answer(hosted.caller, frame::RelayOutput{hosted.id, left == 0}, bytes);
    hosted.output_out += bytes.size();
    send.sent += static_cast<std::int64_t>(bytes.size());
  }
}

void RelayHost::receive(const Caller& /*caller*/, const RelayNote& note) {
  Connection* const connection = find(note.id);
  if (connection == nullptr) return;
  Hosted& hosted = hosted_of(*connection);
  const CloseCause cause = note.amount < static_cast<std::uint32_t>(CloseCause::count)
                               ? static_cast<CloseCause>(note.amount)
                               : CloseCause::connection_lost;
  switch (note.what) {
    case RelayNote::kCredit:
      hosted.output_out -= std::min<std::size_t>(hosted.output_out, note.amount);
      if (std::exchange(connection->awaits_room, false)) sender_.touch(*connection);
      return;
    case RelayNote::kEnded: connection->peer_ended = true; return ingress_.receive_end(*connection);
    case RelayNote::kAlive: hosted.alive_until = runtime_.now + kLifeOfAProbe; return;
    case RelayNote::kPaused: hosted.is_paused = true; return;
    case RelayNote::kLeaving:
      if (connection->is_open()) close_at_rest(*connection->session, cause);
      return;
    default: return lose(*connection, cause);
  }
}

// What the client sent before it left still counts.
void RelayHost::lose(Connection& connection, CloseCause cause) {
  hosted_of(connection).is_over = true;
  if (connection.is_open()) ingress_.finish_if_left(connection);
  if (connection.is_open())
    connection.session->last_close = connection.peer_ended ? CloseCause::connection_lost : cause;
  connection.output.clear();
  connection.awaits_room = false;
  connections_.end(connection);
}

void RelayHost::close(Connection& connection) {
  const Hosted& hosted = hosted_of(connection);
  order(hosted, RelayOrder::kClose);
  by_ticket_.erase(hosted.id.ticket);
  hosted_.erase(id_of(connection).index);
}

bool RelayHost::may_take_over(const Session& session, NodeId node) {
  const Connection* const connection = session.open_connection();
  if (connection == nullptr || !connection->arrival.is_relayed) return true;
  const Hosted& hosted = hosted_of(*connection);
  if (hosted.caller.node == node || runtime_.now < hosted.alive_until) return true;
  order(hosted, RelayOrder::kProbe);
  return false;
}

bool RelayHost::pause(Connection& connection) {
  Hosted& hosted = hosted_of(connection);
  if (!std::exchange(hosted.is_pausing, true)) order(hosted, RelayOrder::kPause);
  return hosted.is_paused;
}

void RelayHost::move_out(Connection& connection, Bytes bytes) {
  Hosted& hosted = hosted_of(connection);
  const std::string aliases = encode_aliases(connection);
  peers_.answer(
      hosted.caller,
      RelayOrder{hosted.id, RelayOrder::kMoved, static_cast<std::uint32_t>(aliases.size())},
      aliases, bytes);
  hosted.is_over = true;
  connections_.release(connection);
}

void RelayHost::note_gone(const Caller& caller) {
  for (const auto& [index, hosted] : hosted_) {
    if (hosted.caller == caller)
      lose(connections_.all().at(index), CloseCause::session_unavailable);
  }
}

void RelayHost::note_metadata(const ClusterMetadata& before) {
  if (before.leases == peers_.metadata().leases) return;
  for (const auto& [index, hosted] : hosted_) {
    if (peers_.metadata().holds(hosted.caller.node, hosted.lease)) continue;
    order(hosted, RelayOrder::kClose);
    lose(connections_.all().at(index), CloseCause::session_unavailable);
  }
}

}  // namespace switchyard::cluster
