#include "dataplane/shard/ingress.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

using mqtt::Header;
using mqtt::PacketType;

constexpr Duration kSporadicGap = std::chrono::milliseconds(10);

// A buffer this small is granted whatever the memory, so that full queues cannot cut off clients.
constexpr std::size_t kAlwaysGranted = 4 * kKiB;

}  // namespace

void Ingress::receive(Connection& connection, Bytes bytes) {
  if (connection.phase == Connection::Phase::trunk) return shard_.peers->receive(connection, bytes);
  if (!connection.is_live()) return;
  if (shard_.now - std::exchange(connection.last_heard, shard_.now) > kSporadicGap) ++sporadic_;
  if (!connection.is_open()) {
    receive_before_connect(connection, bytes);
  } else {
    if (!connection.partial.empty()) bytes = complete_partial(connection, bytes);
    keep(connection, connection.partial, consume(connection, bytes));
  }
  // Its acknowledgements may have made room.
  if (connection.is_open()) shard_.outbound.pump(*connection.session);
  shard_.connections.update_reading(connection);
}

// Everything stays together, so that it can go with the connection to its home shard.
void Ingress::receive_before_connect(Connection& connection, Bytes bytes) {
  const Bytes start = connection.partial.empty() ? bytes : connection.partial.bytes();
  if (static_cast<std::uint8_t>(start[0]) >> 4 != static_cast<unsigned>(PacketType::connect)) {
    return shard_.connections.close(connection, CloseCause::protocol_error,
                                    "the first packet is not CONNECT");
  }
  if (!connection.partial.empty()) {
    keep(connection, connection.partial, bytes);
    bytes = connection.partial.bytes();
  }
  const Header header = mqtt::read_header(bytes);
  if (!connection.is_live() || !check_header(connection, header)) return;
  if (!header.whole_in(bytes)) {
    if (connection.partial.empty()) keep(connection, connection.partial, bytes);
    return;
  }

  const Buffer gathered = std::move(connection.partial);
  shard_.publisher.flush();
  shard_.admission.connect(connection, header.frame_in(bytes), bytes);
  if (!connection.is_open()) return;
  keep(connection, connection.partial, consume(connection, bytes.substr(header.packet_size)));
  shard_.publisher.flush();
}

// Returns the bytes that lie beyond the packet that was begun.
Bytes Ingress::complete_partial(Connection& connection, Bytes bytes) {
  Buffer& partial = connection.partial;
  for (;;) {
    const Header header = mqtt::read_header(partial.bytes());
    if (!connection.is_open() || !check_header(connection, header)) return {};
    if (header.whole_in(partial.bytes())) break;
    if (bytes.empty()) return {};
    const std::size_t missing =
        header.packet_size == Header::kUnknown ? 1 : header.packet_size - partial.size();
    const Bytes taken = bytes.substr(0, missing);
    keep(connection, partial, taken);
    bytes.remove_prefix(taken.size());
  }
  consume(connection, partial.bytes());
  shard_.publisher.flush();
  partial.clear();
  return bytes;
}

// Acts on or holds each whole packet, and returns the rest.
Bytes Ingress::consume(Connection& connection, Bytes bytes) {
  const char* admitted = bytes.data();
  while (connection.is_open()) {
    if (connection.held.empty() && !must_wait(connection, PacketType::publish)) {
      // A flush inside may have held or closed the client, so whatever stops it is looked at anew.
      if (take_plain(connection, bytes, admitted)) continue;
    }
    if (shard_.packets.take_pubacks(*connection.session, bytes)) continue;
    const Header header = mqtt::read_header(bytes);
    if (!check_header(connection, header) || !header.whole_in(bytes)) break;
    const mqtt::Frame frame = mqtt::take_frame(bytes);
    const bool waits = connection.held.empty() ? must_wait(connection, frame.type())
                                               : !may_overtake(connection, frame);
    if (waits || !handle(connection, frame, admitted)) hold(connection, frame);
  }
  return bytes;
}

inline bool Ingress::take_plain(Connection& connection, Bytes& bytes, const char*& admitted) {
  Pacer& pacer = shard_.pacer;
  if (!pacer.meters(connection)) [[likely]]
    return shard_.publisher.take_plain(connection, bytes);
  if (admitted <= bytes.data()) {
    admitted = bytes.data() + pacer.admit(connection, bytes);
    if (admitted == bytes.data()) return pacer.flush_if_full(connection);
  }
  Bytes part(bytes.data(), admitted);
  if (!shard_.publisher.take_plain(connection, part)) return false;
  bytes.remove_prefix(part.data() - bytes.data());
  return true;
}

bool Ingress::handle(Connection& connection, const mqtt::Frame& frame, const char* admitted) {
  const PacketType type = frame.type();
  if (type == PacketType::publish && frame.packet.data() >= admitted &&
      shard_.pacer.meters(connection))
    return shard_.pacer.publish_alone(connection, frame);
  if (type != PacketType::subscribe && type != PacketType::unsubscribe) {
    shard_.packets.handle(connection, frame);
    return true;
  }
  if (!shard_.pacer.may_go_on(connection)) return false;
  if (!shard_.subscriptions.is_unfinished(connection)) {
    shard_.packets.handle(connection, frame);
  } else if (const mqtt::Fault fault = shard_.subscriptions.handle(connection, frame)) {
    shard_.connections.close(connection, cause_of(fault), fault.detail);
  }
  return !shard_.subscriptions.is_unfinished(connection);
}

bool Ingress::check_header(Connection& connection, Header header) {
  if (header.packet_size <=
      std::max<std::size_t>(shard_.limits.max_packet_bytes, connection.granted_packet_bytes))
    return true;
  shard_.publisher.flush();
  if (header.packet_size == Header::kMalformed) {
    shard_.connections.close(connection, CloseCause::malformed_packet,
                             "the remaining length runs past four bytes");
  } else {
    shard_.connections.close(connection, CloseCause::packet_too_large,
                             "the packet is larger than the broker's limit");
  }
  return false;
}

// Memory is taken as bytes arrive, never on the word of a length.
void Ingress::keep(Connection& connection, Buffer& buffer, Bytes bytes) {
  if (bytes.empty() || !connection.is_live()) return;
  if (bytes.size() > buffer.spare()) {
    // It doubles where it can, and always grows by a share, so that copying stays linear.
    const std::size_t kept = buffer.size();
    const std::size_t more =
        bytes.size() + (shard_.pool.can_spare(2 * kept + bytes.size()) ? kept : kept / 8);
    // Held packets may use the last of the memory, since reading stops behind them.
    const std::size_t growth = Pool::rounded(kept + more) - kept;
    const bool fits =
        &buffer == &connection.held ? growth <= shard_.pool.room() : shard_.pool.can_spare(growth);
    if (!fits && kept + more > kAlwaysGranted) {
      shard_.publisher.flush();
      return shard_.connections.close(connection, CloseCause::memory_exhausted,
                                      "the broker has no memory for this packet");
    }
    buffer.reserve(more);
  }
  buffer.append(bytes);
}

// What a client sends behind a SUBSCRIBE waits for the SUBACK, so that it finds the subscription
// in force. A DISCONNECT also waits until the client's publishes have been answered.
bool Ingress::must_wait(const Connection& connection, PacketType type) {
  if (type == PacketType::disconnect) shard_.publisher.flush();
  const Session& session = *connection.session;
  const bool subscribing = session.awaits_suback();
  switch (type) {
    case PacketType::publish:
      return session.holds != 0 || subscribing || session.acks_are_stale ||
             session.pending_acks.size() >= Acks::kMostPending || shard_.shutdown.has_begun();
    case PacketType::subscribe:
      return session.holds != 0 || !shard_.jobs.has_room(session) ||
             session.cutoff == Session::Cutoff::unsubscribing;
    case PacketType::unsubscribe:
      if (shard_.subscriptions.is_unfinished(connection)) return session.holds != 0;
      return session.holds != 0 || subscribing ||
             (session.persistent && !shard_.jobs.has_room(session));
    case PacketType::disconnect: return subscribing || !session.pending_acks.empty();
    case PacketType::pingreq: return subscribing;
    default: return false;
  }
}

// Acknowledgements and pings pass held packets, but a PUBREL may not pass its own PUBLISH.
bool Ingress::may_overtake(const Connection& connection, const mqtt::Frame& frame) const {
  switch (frame.type()) {
    case PacketType::puback:
    case PacketType::pubrec:
    case PacketType::pubcomp: return true;
    case PacketType::pingreq: return connection.session->holds != 0 || shard_.shutdown.has_begun();
    case PacketType::pubrel:
      return connection.session->unreleased.find(mqtt::Reader(frame.body()).u16()) != nullptr;
    default: return false;
  }
}

void Ingress::hold(Connection& connection, const mqtt::Frame& frame) {
  const bool first = connection.held.empty();
  keep(connection, connection.held, frame.packet);
  if (!first || !connection.is_open()) return;
  connection.held_since = shard_.now;
  shard_.connections.update_timer(connection);
}

std::size_t Ingress::resume_held() {
  replaying_.swap(resuming_);
  for (const ConnectionId id : replaying_) {
    Connection* const connection = shard_.connections.all().find(id);
    if (connection == nullptr) continue;
    connection->resuming = false;
    replay(*connection);
  }
  const std::size_t work = replaying_.size();
  replaying_.clear();
  return work;
}

void Ingress::replay(Connection& connection) {
  Bytes rest = connection.held.bytes();
  const char* admitted = rest.data();
  shard_.pacer.begin_share();
  while (!rest.empty() && connection.is_open()) {
    const mqtt::Frame frame = mqtt::read_header(rest).frame_in(rest);
    if (must_wait(connection, frame.type())) break;
    if (take_plain(connection, rest, admitted)) continue;
    if (!handle(connection, frame, admitted)) break;
    rest.remove_prefix(frame.packet.size());
  }
  shard_.publisher.flush();
  if (rest.size() != connection.held.size() || shard_.pacer.spent() != 0)
    connection.held_since = shard_.now;
  connection.held.consume(connection.held.size() - rest.size());
  shard_.connections.update_reading(connection);
  end_if_drained(connection);
}

void Ingress::receive_end(Connection& connection) {
  shard_.publisher.flush();
  if (connection.phase == Connection::Phase::trunk) return shard_.peers->receive_end(connection);
  end_if_drained(connection);
}

// All that a client sent before it closed is still handled.
void Ingress::end_if_drained(Connection& connection) {
  if (!connection.peer_ended) return;
  if (connection.is_open() &&
      (!connection.held.empty() || must_wait(connection, PacketType::disconnect)))
    return;
  shard_.connections.close(connection, CloseCause::connection_lost);
}

void Ingress::finish_if_left(Connection& connection) {
  bool left = connection.peer_ended;
  for (Bytes rest = connection.held.bytes(); !rest.empty();)
    left |= mqtt::take_frame(rest).type() == PacketType::disconnect;
  if (!left || connection.session->acks_are_stale) return;
  shard_.payload_checks.forget(connection);
  shard_.pacer.begin_share();
  Bytes rest = connection.held.bytes();
  while (!rest.empty() && connection.is_open()) {
    const mqtt::Frame frame = mqtt::take_frame(rest);
    const bool changes_filters =
        frame.type() == PacketType::subscribe || frame.type() == PacketType::unsubscribe;
    if (frame.type() == PacketType::publish && shard_.pacer.meters(connection)) {
      if (!shard_.pacer.publish_last(connection, frame))
        shard_.stats[DropCause::connection_ended].add();
    } else if (!changes_filters) {
      shard_.packets.handle(connection, frame);
    }
  }
  shard_.publisher.flush();
  connection.held.consume(connection.held.size() - rest.size());
}

void Ingress::discard_input(Connection& connection) {
  for (Bytes rest = connection.awaits_login ? Bytes() : connection.held.bytes(); !rest.empty();) {
    if (mqtt::take_frame(rest).type() == PacketType::publish)
      shard_.stats[DropCause::connection_ended].add();
  }
  shard_.payload_checks.forget(connection);
  shard_.subscriptions.abandon(connection);
  connection.held.clear();
  connection.partial.clear();
}

}  // namespace switchyard
