#include "dataplane/shard/connections.h"

#include <fmt/core.h>

#include "dataplane/mqtt/encode.h"
#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

using Phase = Connection::Phase;

constexpr Duration kLingerTime = std::chrono::seconds(5);
constexpr Duration kAcceptRest = std::chrono::milliseconds(100);
constexpr std::size_t kMostHeldBytes = 256 * kKiB;
constexpr std::size_t kMostReplyBytes = kMiB;

}  // namespace

Connections::Connections(Shard& shard) : shard_(shard) {}

std::size_t Connections::handle(std::span<const io::Event> events) {
  using Kind = io::Event::Kind;
  // With thousands of connections each is cold, so their cache misses are made to overlap.
  for (const io::Event& event : events.subspan(std::min<std::size_t>(1, events.size()))) {
    if (event.kind != Kind::received) continue;
    const Connection& connection = slab_.at(static_cast<std::uint32_t>(event.socket));
    prefetch(connection);
    if (connection.session != nullptr) prefetch(*connection.session);
  }
  for (const io::Event& event : events) {
    if (event.kind == Kind::accepted) {
      accept(event);
    } else if (event.kind == Kind::accept_failed) {
      shard_.stats[Stat::accept_failures].add();
      shard_.set_timer(accept_timer_, TimerKind::accept, 0, shard_.now + kAcceptRest);
    } else if (event.kind == Kind::hint) {
      shard_.notices.post([&] { return event.bytes; });
    } else if (Connection& connection = slab_.at(static_cast<std::uint32_t>(event.socket));
               event.kind == Kind::received) {
      shard_.stats[Stat::bytes_received].add(event.bytes.size());
      shard_.ingress.receive(connection, event.bytes);
    } else if (event.kind == Kind::writable) {
      connection.awaits_room = false;
      shard_.sender.touch(connection);
    } else {
      connection.peer_ended = true;
      shard_.ingress.receive_end(connection);
      linger(connection);
    }
  }
  shard_.publisher.flush();
  return events.size();
}

void Connections::resume_accepting() {
  if (!shard_.shutdown.has_begun()) shard_.transport.accept(true);
}

void Connections::accept(const io::Event& event) {
  shard_.stats[Stat::accepted].add();
  const std::size_t others = shard_.fabric.connections.fetch_add(1, std::memory_order_relaxed);
  if (others >= shard_.limits.max_connections + kSpare) {
    shard_.fabric.connections.fetch_sub(1, std::memory_order_relaxed);
    shard_.stats[CloseCause::too_many_connections].add();
    return shard_.transport.discard(event.handle);
  }
  update_reading(open(event.handle, {event.listener, others >= shard_.limits.max_connections}));
}

Connection& Connections::open(io::Handle handle, Arrival arrival) {
  Connection& connection = slab_.emplace(shard_.pool);
  connection.arrival = arrival;
  shard_.transport.open(socket_of(connection), handle);
  shard_.set_timer(connection.timer, TimerKind::connection, id_of(connection).index,
                   shard_.now + shard_.limits.connect_timeout);
  return connection;
}

Connection& Connections::open_trunk(io::Handle handle) {
  Connection& trunk = slab_.emplace(shard_.pool);
  trunk.phase = Phase::trunk;
  shard_.transport.open(socket_of(trunk), handle);
  shard_.transport.read(socket_of(trunk), io::Reading::on);
  return trunk;
}

void Connections::close_trunk(Connection& trunk) {
  shard_.transport.close(socket_of(trunk));
  retire(trunk);
}

void Connections::hand_over(Connection& connection, ShardIndex home, Bytes bytes) {
  connection.arrival.is_home = true;
  const record::Handover handover{shard_.transport.detach(socket_of(connection), home),
                                  connection.arrival};
  shard_.outbox.send(home, handover, bytes);
  retire(connection);
}

void Connections::receive(const record::Handover& handover, Bytes bytes) {
  shard_.ingress.receive(open(handover.handle, handover.arrival), bytes);
  shard_.publisher.flush();
}

void Connections::update_reading(Connection& connection) {
  if (connection.phase == Phase::closed || connection.peer_ended) return;
  if (connection.phase == Phase::awaiting_connect) {
    if (!connection.awaits_login) shard_.transport.read(socket_of(connection), io::Reading::once);
    return;
  }
  const std::size_t most_held = std::min(kMostHeldBytes, shard_.pool.room() / 8);
  const bool wanted = !connection.is_open() || (connection.held.size() <= most_held &&
                                                connection.reply_bytes <= kMostReplyBytes);
  if (std::exchange(connection.reading, wanted) == wanted) return;
  if (wanted) connection.last_heard = shard_.now;
  shard_.transport.read(socket_of(connection), wanted ? io::Reading::on : io::Reading::off);
}

// MQTT-3.1.2-22: one and a half times the keep-alive.
Instant Connections::keep_alive_deadline(const Connection& connection) const {
  if (connection.keep_alive_seconds == 0) return Instant::max();
  // Its pings may be among the bytes that a hold keeps unread.
  const bool unheard = !connection.held.empty() && (!connection.reading || connection.peer_ended);
  return (unheard ? shard_.now : connection.last_heard) +
         std::chrono::milliseconds(1500) * connection.keep_alive_seconds;
}

// Twice the hold timeout, since the subscriber that causes a hold is to go first.
Instant Connections::hold_deadline(const Connection& connection) const {
  return connection.held.empty() ? Instant::max()
                                 : connection.held_since + 2 * shard_.limits.hold_timeout;
}

// Packets only move `last_heard`. The timer finds that out when it fires, and is set again.
void Connections::update_timer(Connection& connection) {
  const Instant deadline = std::min(keep_alive_deadline(connection), hold_deadline(connection));
  if (deadline == Instant::max()) return connection.timer.cancel();
  shard_.timers.set(connection.timer, deadline);
}

void Connections::on_timer(std::uint32_t index) {
  Connection& connection = slab_.at(index);
  if (connection.phase == Phase::lingering) return release(connection);
  if (connection.awaits_nodes)
    return close(connection, CloseCause::session_unavailable,
                 "another node has its session, and did not hand it over in time");
  if (connection.awaits_login)
    return close(connection, CloseCause::too_many_logins, "its password was not checked in time");
  if (connection.phase == Phase::awaiting_connect)
    return close(connection, CloseCause::connect_timeout);
  if (shard_.now >= keep_alive_deadline(connection))
    return close(connection, CloseCause::keep_alive_timeout);
  if (shard_.now >= hold_deadline(connection)) return close(connection, CloseCause::held_too_long);
  update_timer(connection);
}

void Connections::close(Connection& connection, CloseCause cause, const char* detail) {
  if (!connection.is_live()) return;
  const bool was_open = connection.is_open();
  connection.phase = Phase::ending;
  connection.timer.cancel();
  ending_.push_back(&connection);
  shard_.stats[cause].add();
  if (connection.session != nullptr) connection.session->last_close = cause;
  log_close(connection, cause, detail);

  const mqtt::Reason reason = reason_of(cause);
  // MQTT-3.1.0-1: a client that did not begin with CONNECT gets no answer.
  if (reason == mqtt::Reason::success ||
      (was_open ? !connection.is_v5() : !connection.sent_connect))
    return;
  // MQTT-3.2.2-8: CONNACK has no code for shutting down.
  const mqtt::Reason refusal =
      cause == CloseCause::shutting_down ? mqtt::Reason::server_unavailable : reason;
  shard_.sender.reply_with_reason(
      connection, *detail != '\0' ? detail : name_of(cause), [&](Bytes properties) {
        return was_open ? mqtt::encode_disconnect(reason, properties)
                        : mqtt::encode_connack(connection.version, refusal, false, properties);
      });
}

void Connections::log_close(Connection& connection, CloseCause cause, const char* detail) {
  const Session* const session = connection.session;
  const std::uint64_t dropped = session != nullptr ? session->dropped : 0;
  const bool ordinary = cause == CloseCause::client_disconnected ||
                        cause == CloseCause::connection_lost || cause == CloseCause::shutting_down;
  if (ordinary && (session == nullptr || !session->drops_logged)) return;
  shard_.notices.post([&] {
    return fmt::format(
        "closed {} from {}: {}{}{}{}",
        session != nullptr ? "client " + quoted(session->client_id.bytes()) : "a connection",
        shard_.transport.peer_of(socket_of(connection)), name_of(cause),
        *detail != '\0' ? ": " : "", detail,
        dropped != 0 ? fmt::format(" ({} of its messages were dropped)", dropped) : "");
  });
}

// A will may overflow another client's queue, which adds to the list.
std::size_t Connections::finish_ending() {
  std::size_t done = 0;
  for (; done < ending_.size(); ++done) {
    Connection& connection = *ending_[done];
    if (connection.session != nullptr) shard_.sessions.detach(*connection.session);
    shard_.ingress.discard_input(connection);
    connection.phase = Phase::lingering;
    shard_.timers.set(connection.timer, shard_.now + kLingerTime);
    linger(connection);
    update_reading(connection);
  }
  ending_.clear();
  return done;
}

// Closing with bytes unread would send a reset, which can destroy a DISCONNECT before it is read.
void Connections::linger(Connection& connection) {
  if (connection.phase != Phase::lingering || !connection.output.empty()) return;
  if (connection.peer_ended || connection.send_failed) return release(connection);
  if (!std::exchange(connection.sending_finished, true))
    shard_.transport.finish_sending(socket_of(connection));
}

void Connections::release(Connection& connection) {
  shard_.transport.close(socket_of(connection));
  shard_.fabric.connections.fetch_sub(1, std::memory_order_relaxed);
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

}  // namespace switchyard
