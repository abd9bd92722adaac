#include "dataplane/protocols/mqtt/ingress.h"

#include <algorithm>

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/outbound.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscribe_jobs.h"
#include "dataplane/protocols/mqtt/admission.h"
#include "dataplane/protocols/mqtt/client_publishes.h"
#include "dataplane/protocols/mqtt/pacer.h"
#include "dataplane/protocols/mqtt/packets.h"
#include "dataplane/protocols/mqtt/publish_acks.h"
#include "dataplane/protocols/mqtt/replies.h"
#include "dataplane/protocols/mqtt/subscribe_packets.h"

namespace switchyard {
namespace {

using mqtt::Header;
using mqtt::PacketType;

constexpr Duration kSporadicGap = std::chrono::milliseconds(10);

// A buffer this small is granted whatever the memory, so that full queues cannot cut off clients.
constexpr std::size_t kAlwaysGranted = 4 * kKiB;

}  // namespace

void Ingress::receive(Connection& connection, Bytes bytes) {
  if (!connection.is_live()) return;
  if (runtime_.now - std::exchange(connection.last_heard, runtime_.now) > kSporadicGap) ++sporadic_;
  if (!connection.is_open()) {
    receive_before_connect(connection, bytes, std::nullopt);
  } else {
    if (!connection.partial.empty()) bytes = complete_partial(connection, bytes);
    keep(connection, connection.partial, consume(connection, bytes));
  }
  after_receiving(connection);
}

void Ingress::finish_receiving() { client_publishes_.route_pending(); }

void Ingress::note_sent(Connection& connection) { outbound_.pump(*connection.session); }

void Ingress::resume_login(Connection& connection, Bytes proven_hash) {
  connection.awaits_login = connection.awaits_nodes = false;
  const Buffer received = std::move(connection.held);
  if (!connection.is_live()) return;
  connection.last_heard = runtime_.now;
  receive_before_connect(connection, received.bytes(), proven_hash);
  after_receiving(connection);
  if (connection.is_open()) end_if_drained(connection);
}

void Ingress::after_receiving(Connection& connection) {
  // Its acknowledgements may have made room.
  if (connection.is_open()) outbound_.pump(*connection.session);
  connections_.update_reading(connection);
}

// Everything stays together, so that it can go with the connection to its home shard.
void Ingress::receive_before_connect(Connection& connection, Bytes bytes,
                                     std::optional<Bytes> proven_hash) {
  const Bytes start = connection.partial.empty() ? bytes : connection.partial.bytes();
  if (static_cast<std::uint8_t>(start[0]) >> 4 != static_cast<unsigned>(PacketType::connect)) {
    return connections_.close(connection, CloseCause::protocol_error,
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
  // It may take over a client whose publishes are in the batch.
  client_publishes_.route_pending();
  admission_.connect(connection, header.frame_in(bytes), bytes, proven_hash);
  if (!connection.is_open()) return;
  keep(connection, connection.partial, consume_now(connection, bytes.substr(header.packet_size)));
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
  consume_now(connection, partial.bytes());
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
    if (packets_.take_pubacks(*connection.session, bytes)) continue;
    const Header header = mqtt::read_header(bytes);
    if (!check_header(connection, header) || !header.whole_in(bytes)) break;
    const mqtt::Frame frame = mqtt::take_frame(bytes);
    const bool waits = connection.held.empty() ? must_wait(connection, frame.type())
                                               : !may_overtake(connection, frame);
    if (waits || !handle(connection, frame, admitted)) hold(connection, frame);
  }
  return bytes;
}

Bytes Ingress::consume_now(Connection& connection, Bytes bytes) {
  const Bytes rest = consume(connection, bytes);
  client_publishes_.route_pending();
  return rest;
}

// `rest` is the end of the held packets. The batch may point into those before it.
void Ingress::drop_held_before(Connection& connection, Bytes rest) {
  client_publishes_.route_pending();
  connection.held.consume(connection.held.size() - rest.size());
}

inline bool Ingress::take_plain(Connection& connection, Bytes& bytes, const char*& admitted) {
  if (!pacer_.meters(connection)) [[likely]]
    return client_publishes_.take_plain(connection, bytes);
  if (admitted <= bytes.data()) {
    admitted = bytes.data() + pacer_.admit(connection, bytes);
    if (admitted == bytes.data()) return pacer_.route_if_full(connection);
  }
  Bytes part(bytes.data(), admitted);
  if (!client_publishes_.take_plain(connection, part)) return false;
  bytes.remove_prefix(part.data() - bytes.data());
  return true;
}

bool Ingress::handle(Connection& connection, const mqtt::Frame& frame, const char* admitted) {
  const PacketType type = frame.type();
  if (type == PacketType::publish && frame.packet.data() >= admitted && pacer_.meters(connection))
    return pacer_.publish_alone(connection, frame);
  if (type != PacketType::subscribe && type != PacketType::unsubscribe) {
    packets_.handle(connection, frame);
    return true;
  }
  if (!pacer_.may_go_on(connection)) return false;
  if (!connection.has_more_filters) {
    packets_.handle(connection, frame);
  } else if (const mqtt::Fault fault = subscribe_packets_.handle(connection, frame)) {
    connections_.close(connection, cause_of(fault), fault.detail);
  }
  return !connection.has_more_filters;
}

bool Ingress::check_header(Connection& connection, Header header) {
  if (header.packet_size <=
      std::max<std::size_t>(runtime_.limits.max_packet_bytes, connection.granted_packet_bytes))
    return true;
  const bool is_malformed = header.packet_size == Header::kMalformed;
  client_publishes_.close_behind(
      connection, is_malformed ? CloseCause::malformed_packet : CloseCause::packet_too_large,
      is_malformed ? "the remaining length runs past four bytes"
                   : "the packet is larger than the broker's limit");
  return false;
}

// Memory is taken as bytes arrive, never on the word of a length.
void Ingress::keep(Connection& connection, Buffer& buffer, Bytes bytes) {
  if (bytes.empty() || !connection.is_live()) return;
  if (bytes.size() > buffer.spare()) {
    // It doubles where it can, and always grows by a share, so that copying stays linear.
    const std::size_t kept = buffer.size();
    const std::size_t more =
        bytes.size() + (runtime_.pool.can_spare(2 * kept + bytes.size()) ? kept : kept / 8);
    // Held packets may use the last of the memory, since reading stops behind them.
    const std::size_t growth = Pool::rounded(kept + more) - kept;
    const bool fits = &buffer == &connection.held ? growth <= runtime_.pool.room()
                                                  : runtime_.pool.can_spare(growth);
    if (!fits && kept + more > kAlwaysGranted) {
      return client_publishes_.close_behind(connection, CloseCause::memory_exhausted,
                                            "the broker has no memory for this packet");
    }
    buffer.reserve(more);
  }
  buffer.append(bytes);
}

// What a client sends behind a SUBSCRIBE waits for the SUBACK, so that it finds the subscription
// in force. A DISCONNECT also waits until the client's publishes have been answered.
bool Ingress::must_wait(const Connection& connection, PacketType type) {
  if (type == PacketType::disconnect) client_publishes_.route_pending();
  const Session& session = *connection.session;
  const bool subscribing = session.awaits_suback();
  switch (type) {
    case PacketType::publish:
      return session.holds != 0 || subscribing || session.acks_are_stale ||
             session.pending_acks.size() >= PublishAcks::kMostPending || runtime_.is_stopping() ||
             runtime_.is_cut_off;
    case PacketType::subscribe:
      return session.holds != 0 || !jobs_.has_room(session) ||
             session.cutoff == Session::Cutoff::unsubscribing;
    case PacketType::unsubscribe:
      if (connection.has_more_filters) return session.holds != 0;
      return session.holds != 0 || subscribing || (session.persistent && !jobs_.has_room(session));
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
    case PacketType::pingreq:
      return connection.session->holds != 0 || runtime_.is_stopping() || runtime_.is_cut_off;
    case PacketType::pubrel:
      return connection.session->unreleased.find(mqtt::Reader(frame.body()).u16()) != nullptr;
    default: return false;
  }
}

void Ingress::hold(Connection& connection, const mqtt::Frame& frame) {
  const bool first = connection.held.empty();
  keep(connection, connection.held, frame.packet);
  if (!first || !connection.is_open()) return;
  connection.held_since = runtime_.now;
  connections_.update_timer(connection);
}

void Ingress::resume(Connection& connection) {
  Bytes rest = connection.held.bytes();
  const char* admitted = rest.data();
  pacer_.begin_share();
  while (!rest.empty() && connection.is_open()) {
    const mqtt::Frame frame = mqtt::read_header(rest).frame_in(rest);
    if (must_wait(connection, frame.type())) break;
    if (take_plain(connection, rest, admitted)) continue;
    if (!handle(connection, frame, admitted)) break;
    rest.remove_prefix(frame.packet.size());
  }
  if (rest.size() != connection.held.size() || pacer_.spent() != 0)
    connection.held_since = runtime_.now;
  drop_held_before(connection, rest);
  connections_.update_reading(connection);
  end_if_drained(connection);
}

// All that a client sent before it closed is still handled.
void Ingress::end_if_drained(Connection& connection) {
  if (!connection.peer_ended) return;
  if (connection.is_open() &&
      (!connection.held.empty() || must_wait(connection, PacketType::disconnect)))
    return;
  connections_.close(connection, CloseCause::connection_lost);
}

void Ingress::finish_if_left(Connection& connection) {
  bool left = connection.peer_ended;
  for (Bytes rest = connection.held.bytes(); !rest.empty();)
    left |= mqtt::take_frame(rest).type() == PacketType::disconnect;
  if (!left || connection.session->acks_are_stale || runtime_.is_cut_off) return;
  pacer_.forget(connection);
  pacer_.begin_share();
  Bytes rest = connection.held.bytes();
  while (!rest.empty() && connection.is_open()) {
    const mqtt::Frame frame = mqtt::take_frame(rest);
    const bool changes_filters =
        frame.type() == PacketType::subscribe || frame.type() == PacketType::unsubscribe;
    if (frame.type() == PacketType::publish && pacer_.meters(connection)) {
      if (!pacer_.publish_last(connection, frame))
        runtime_.stats[DropCause::connection_ended].add();
    } else if (!changes_filters) {
      packets_.handle(connection, frame);
    }
  }
  drop_held_before(connection, rest);
}

void Ingress::note_closing(Connection& connection, bool was_open, CloseCause cause,
                           const char* detail) {
  const mqtt::Reason reason = reason_of(cause);
  was_open |= connection.arrival.resumes;
  // MQTT-3.1.0-1: a client that did not begin with CONNECT gets no answer.
  if (reason == mqtt::Reason::success ||
      (was_open ? !connection.is_v5() : !connection.sent_connect))
    return;
  // MQTT-3.2.2-8: CONNACK has no code for shutting down.
  const mqtt::Reason refusal =
      cause == CloseCause::shutting_down ? mqtt::Reason::server_unavailable : reason;
  reply_with_reason(
      sender_, connection, *detail != '\0' ? detail : name_of(cause), [&](Bytes properties) {
        return was_open ? mqtt::encode_disconnect(reason, properties)
                        : mqtt::encode_connack(connection.version, refusal, false, properties);
      });
}

void Ingress::note_closed(Connection& connection) {
  if (connection.session != nullptr) sessions_.detach(*connection.session);
  for (Bytes rest = connection.awaits_login ? Bytes() : connection.held.bytes(); !rest.empty();) {
    if (mqtt::take_frame(rest).type() == PacketType::publish)
      runtime_.stats[DropCause::connection_ended].add();
  }
  pacer_.forget(connection);
  subscribe_packets_.abandon(connection);
  connection.held.clear();
  connection.partial.clear();
}

}  // namespace switchyard
