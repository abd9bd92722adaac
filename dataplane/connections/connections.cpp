#include "dataplane/connections/connections.h"

#include <fmt/core.h>

#include "dataplane/connections/sender.h"

namespace switchyard {
namespace {

using Phase = Connection::Phase;

constexpr Duration kLingerTime = std::chrono::seconds(5);
constexpr Duration kAcceptRest = std::chrono::milliseconds(100);
constexpr std::size_t kMostHeldBytes = 256 * kKiB;
constexpr std::size_t kMostReplyBytes = kMiB;

}  // namespace

std::size_t Connections::handle(std::span<const io::Event> events) {
  using Kind = io::Event::Kind;
  // With thousands of connections each is cold, so their cache misses are made to overlap.
  for (const io::Event& event : events.subspan(std::min<std::size_t>(1, events.size()))) {
    if (event.kind != Kind::received) continue;
    const Connection& connection = slab_.at(static_cast<std::uint32_t>(event.socket));
    prefetch(connection);
    if (connection.session != nullptr) prefetch(*connection.session);
  }
  // One protocol at a time has receives that it has not finished.
  Protocol* receiving = nullptr;
  const auto switch_to = [&](Protocol* next) {
    if (receiving != next && receiving != nullptr) receiving->finish_receiving();
    receiving = next;
  };
  for (const io::Event& event : events) {
    if (event.kind == Kind::accepted) {
      accept(event);
    } else if (event.kind == Kind::accept_failed) {
      runtime_.stats[Stat::accept_failures].add();
      runtime_.set_timer(accept_timer_, TimerKind::accept, 0, runtime_.now + kAcceptRest);
    } else if (event.kind == Kind::hint) {
      runtime_.notices.post([&] { return event.bytes; });
    } else if (Connection& connection = slab_.at(static_cast<std::uint32_t>(event.socket));
               connection.phase == Phase::closed) {
      continue;  // An earlier event of this turn closed it, so its protocol has forgotten it.
    } else if (event.kind == Kind::received) {
      runtime_.stats[Stat::bytes_received].add(event.bytes.size());
      switch_to(&protocol_of(connection));
      receiving->receive(connection, event.bytes);
    } else if (event.kind == Kind::writable) {
      connection.awaits_room = false;
      sender_.touch(connection);
    } else {
      connection.peer_ended = true;
      switch_to(nullptr);
      protocol_of(connection).receive_end(connection);
      linger(connection);
    }
  }
  switch_to(nullptr);
  return events.size();
}

void Connections::resume_accepting() {
  if (!runtime_.is_stopping()) transport_.accept(true);
}

void Connections::accept(const io::Event& event) {
  runtime_.stats[Stat::accepted].add();
  const std::size_t others = runtime_.fabric.connections.fetch_add(1, std::memory_order_relaxed);
  if (others >= runtime_.limits.max_connections + kSpare) {
    runtime_.fabric.connections.fetch_sub(1, std::memory_order_relaxed);
    runtime_.stats[CloseCause::too_many_connections].add();
    return transport_.discard(event.handle);
  }
  update_reading(
      open(event.handle, Arrival{.over_limit = others >= runtime_.limits.max_connections,
                                 .rules = runtime_.fabric.settings.listeners[event.listener]}));
}

Connection& Connections::open(io::Handle handle, Arrival arrival) {
  Connection& connection = slab_.emplace(runtime_.pool);
  connection.arrival = arrival;
  transport_.open(socket_of(connection), handle);
  runtime_.set_timer(connection.timer, TimerKind::connection, id_of(connection).index,
                     runtime_.now + runtime_.limits.connect_timeout);
  return connection;
}

Connection& Connections::open_peer(io::Handle handle) {
  Connection& peer = slab_.emplace(runtime_.pool);
  peer.phase = Phase::peer;
  peer.arrival.rules.protocol = ProtocolKind::peer;
  ++peers_;
  transport_.open(socket_of(peer), handle);
  transport_.read(socket_of(peer), io::Reading::on);
  return peer;
}

Connection& Connections::open_relayed(Arrival arrival) {
  Connection& connection = slab_.emplace(runtime_.pool);
  connection.arrival = arrival;
  connection.arrival.is_relayed = connection.arrival.is_home = true;
  runtime_.set_timer(connection.timer, TimerKind::connection, id_of(connection).index,
                     runtime_.now + runtime_.limits.connect_timeout);
  return connection;
}

std::string Connections::peer_of(const Connection& connection) {
  return connection.arrival.is_relayed ? relayed->peer_of(connection)
                                       : transport_.peer_of(socket_of(connection));
}

std::string Connections::certified_name(const Connection& connection) {
  return connection.arrival.is_relayed ? relayed->certified_name(connection)
                                       : transport_.certified_name(socket_of(connection));
}

void Connections::close_peer(Connection& peer) {
  transport_.close(socket_of(peer));
  --peers_;
  retire(peer);
}

void Connections::hand_over(Connection& connection, ShardIndex home, Bytes bytes) {
  connection.arrival.is_home = true;
  const record::Handover handover{transport_.detach(socket_of(connection), home),
                                  connection.arrival};
  runtime_.outbox.send(home, handover, bytes);
  retire(connection);
}

void Connections::receive(const record::Handover& handover, Bytes bytes) {
  Connection& connection = open(handover.handle, handover.arrival);
  protocol_of(connection).receive(connection, bytes);
  protocol_of(connection).finish_receiving();
}

void Connections::update_reading(Connection& connection) {
  if (connection.phase == Phase::closed || connection.peer_ended) return;
  if (connection.phase == Phase::awaiting_connect) {
    if (!connection.awaits_login && !connection.arrival.is_relayed)
      transport_.read(socket_of(connection), io::Reading::once);
    return;
  }
  const std::size_t most_held = std::min(kMostHeldBytes, runtime_.pool.room() / 8);
  const bool wanted = connection.phase == Phase::relaying
                          ? !connection.pauses_reading
                          : !connection.is_open() || (connection.held.size() <= most_held &&
                                                      connection.reply_bytes <= kMostReplyBytes);
  if (std::exchange(connection.reading, wanted) == wanted) return;
  if (wanted) connection.last_heard = runtime_.now;
  if (connection.arrival.is_relayed) return relayed->note_reading(connection);
  transport_.read(socket_of(connection), wanted ? io::Reading::on : io::Reading::off);
}

// MQTT-3.1.2-22: one and a half times the keep-alive.
Instant Connections::keep_alive_deadline(const Connection& connection) const {
  if (connection.keep_alive_seconds == 0) return Instant::max();
  // Its pings may be among the bytes that a hold keeps unread.
  const bool unheard = !connection.held.empty() && (!connection.reading || connection.peer_ended);
  return (unheard ? runtime_.now : connection.last_heard) +
         std::chrono::milliseconds(1500) * connection.keep_alive_seconds;
}

// Twice the hold timeout, since the subscriber that causes a hold is to go first.
Instant Connections::hold_deadline(const Connection& connection) const {
  return connection.held.empty() ? Instant::max()
                                 : connection.held_since + 2 * runtime_.limits.hold_timeout;
}

// Packets only move `last_heard`. The timer finds that out when it fires, and is set again.
void Connections::update_timer(Connection& connection) {
  const Instant deadline = std::min(keep_alive_deadline(connection), hold_deadline(connection));
  if (deadline == Instant::max()) return connection.timer.cancel();
  runtime_.timers.set(connection.timer, deadline);
}

void Connections::on_timer(std::uint32_t index) {
  Connection& connection = slab_.at(index);
  if (connection.phase == Phase::lingering) return release(connection);
  if (connection.awaits_nodes)
    return close(connection, CloseCause::session_unavailable,
                 "the leader of its session partition did not admit it in time");
  if (connection.awaits_login)
    return close(connection, CloseCause::too_many_logins, "its password was not checked in time");
  if (connection.phase == Phase::awaiting_connect)
    return close(connection, CloseCause::connect_timeout);
  if (runtime_.now >= keep_alive_deadline(connection))
    return close(connection, CloseCause::keep_alive_timeout);
  if (runtime_.now >= hold_deadline(connection))
    return close(connection, CloseCause::held_too_long);
  update_timer(connection);
}

void Connections::close(Connection& connection, CloseCause cause, const char* detail) {
  if (!connection.is_live()) return;
  const bool was_open = connection.is_open();
  end(connection);
  runtime_.stats[cause].add();
  if (connection.session != nullptr) connection.session->last_close = cause;
  log_close(connection, cause, detail);

  protocol_of(connection).note_closing(connection, was_open, cause, detail);
}

void Connections::end(Connection& connection) {
  if (!connection.is_live()) return;
  connection.phase = Phase::ending;
  connection.timer.cancel();
  ending_.push_back(&connection);
}

void Connections::log_close(Connection& connection, CloseCause cause, const char* detail) {
  const Session* const session = connection.session;
  const std::uint64_t dropped = session != nullptr ? session->dropped : 0;
  const bool ordinary = cause == CloseCause::client_disconnected ||
                        cause == CloseCause::connection_lost || cause == CloseCause::shutting_down;
  if (ordinary && (session == nullptr || !session->drops_logged)) return;
  runtime_.notices.post([&] {
    return fmt::format(
        "closed {} from {}: {}{}{}{}",
        session != nullptr ? "client " + quoted(session->client_id.bytes()) : "a connection",
        peer_of(connection), name_of(cause), *detail != '\0' ? ": " : "", detail,
        dropped != 0 ? fmt::format(" ({} of its messages were dropped)", dropped) : "");
  });
}

// A will may overflow another client's queue, which adds to the list.
std::size_t Connections::finish_ending() {
  std::size_t done = 0;
  for (; done < ending_.size(); ++done) {
    Connection& connection = *ending_[done];
    protocol_of(connection).note_closed(connection);
    connection.phase = Phase::lingering;
    runtime_.timers.set(connection.timer, runtime_.now + kLingerTime);
    linger(connection);
    update_reading(connection);
  }
  ending_.clear();
  return done;
}

// Closing with bytes unread would send a reset, which can destroy a DISCONNECT before it is read.
void Connections::linger(Connection& connection) {
  if (connection.phase != Phase::lingering || !connection.output.empty()) return;
  if (connection.peer_ended || connection.send_failed || connection.arrival.is_relayed)
    return release(connection);
  if (!std::exchange(connection.sending_finished, true))
    transport_.finish_sending(socket_of(connection));
}

void Connections::release(Connection& connection) {
  if (connection.arrival.is_relayed) {
    relayed->close(connection);
  } else {
    transport_.close(socket_of(connection));
    runtime_.fabric.connections.fetch_sub(1, std::memory_order_relaxed);
  }
  retire(connection);
}

// The slot is kept for the rest of the turn, in which events and lists may still name it.
void Connections::retire(Connection& connection) {
  connection.phase = Phase::closed;
  connection.timer.cancel();
  closed_.push_back(&connection);
}

std::size_t Connections::free_closed() {
  const std::size_t count = closed_.size();
  for (Connection* const connection : closed_) slab_.erase(*connection);
  closed_.clear();
  return count;
}

std::size_t Connections::resume_held() {
  replaying_.swap(resuming_);
  for (const ConnectionId id : replaying_) {
    Connection* const connection = slab_.find(id);
    if (connection == nullptr) continue;
    connection->resuming = false;
    protocol_of(*connection).resume(*connection);
  }
  const std::size_t work = replaying_.size();
  replaying_.clear();
  return work;
}

}  // namespace switchyard
