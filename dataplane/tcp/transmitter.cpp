#include "dataplane/tcp/transmitter.h"

#include "dataplane/tcp/ip/compose.h"
#include "dataplane/tcp/stack.h"

namespace switchyard::tcp {

Transmitter::Transmitter(Stack& stack)
    : stack_(stack), waiting_(stack.pool), delayed_(stack.pool) {}

void Transmitter::schedule(Connection& connection) {
  if (!std::exchange(connection.has_output, true))
    waiting_.push(Slab<Connection>::id_of(connection));
}

void Transmitter::owe_ack(Connection& connection, AckDue when) {
  connection.ack_due = std::max(connection.ack_due, when);
  if (when == AckDue::now) return schedule(connection);
  if (std::exchange(connection.has_delayed_ack, true)) return;
  delayed_.push({Slab<Connection>::id_of(connection), stack_.now + kAckDelay});
  first_delayed_ = delayed_.front().due;
}

void Transmitter::challenge(Connection& connection) {
  if (stack_.millisecond() - connection.challenged_millisecond < kChallengeGapMs) return;
  connection.challenged_millisecond = stack_.millisecond();
  stack_.counters[Count::challenges_sent].add();
  owe_ack(connection, AckDue::now);
}

void Transmitter::flush() {
  Slab<Connection>& all = stack_.connections.all();
  while (!delayed_.empty() && first_delayed_ <= stack_.now) {
    if (Connection* const connection = all.find(delayed_.front().connection)) {
      connection->has_delayed_ack = false;
      if (connection->ack_due == AckDue::soon) owe_ack(*connection, AckDue::now);
    }
    delayed_.pop();
    first_delayed_ = delayed_.empty() ? Instant::max() : delayed_.front().due;
  }
  for (is_blocked_ = false; !waiting_.empty() && !is_blocked_;) {
    Connection* const connection = all.find(waiting_.front());
    waiting_.pop();
    if (connection == nullptr) continue;
    connection->has_output = false;
    is_blocked_ = !try_transmit(*connection, false);
    // The one that fills the device goes to the back of the line.
    if (is_blocked_) schedule(*connection);
  }
}

// A full device may stay full, as when its link is down, so do not spin on it.
Instant Transmitter::next_deadline() const {
  return waiting_.empty() || is_blocked_ ? first_delayed_ : stack_.now;
}

Segment Transmitter::header_of(const Connection& connection) const {
  const Receiver& receiver = connection.receiver;
  Segment segment;
  segment.source_port = connection.flow.own_port;
  segment.destination_port = connection.flow.peer_port;
  segment.flags = kAck;
  segment.sequence = connection.sender.at.flight.end;
  segment.acknowledgement = receiver.at.next;
  segment.window =
      static_cast<std::uint16_t>(receiver.window() >> connection.negotiated.own_shift());
  segment.has_timestamps = connection.negotiated.timestamps;
  segment.timestamp = {stack_.millisecond() + connection.timestamp_offset};
  segment.echo = connection.recent_timestamp;
  if (receiver.reassembly != nullptr && connection.negotiated.sack)
    receiver.reassembly->write_sacks(segment, segment.has_timestamps ? 3 : 4);
  return segment;
}

bool Transmitter::send(Connection& connection, const Segment& segment) {
  if (!stack_.interface.send(connection.flow.peer, connection.peer_mac, segment)) return false;
  connection.ack_due = AckDue::no;
  connection.last_ack_sent = segment.acknowledgement;
  return true;
}

void Transmitter::transmit(Connection& connection, bool allow_small) {
  if (!try_transmit(connection, allow_small)) schedule(connection);
}

// False when the device filled up first.
bool Transmitter::try_transmit(Connection& connection, bool allow_small) {
  switch (connection.state) {
    case State::arriving:
    case State::closed: return true;
    case State::syn_sent:
    case State::syn_received: return connection.ack_due != AckDue::now || try_syn(connection);
    case State::synchronized:
    case State::time_wait: break;
  }
  if (connection.sender.is_busy() && !try_data(connection, allow_small)) return false;
  return connection.ack_due != AckDue::now || send(connection, header_of(connection));
}

bool Transmitter::try_syn(Connection& connection) {
  const bool is_active = connection.state == State::syn_sent;
  if (is_active && stack_.interface.route_to(connection.flow.peer) == nullptr) {
    stack_.interface.resolve(connection.flow.peer, stack_.now);
    stack_.timeouts.await_route(connection);
    return true;
  }
  TcpSender::Variables& sending = connection.sender.at;
  Segment syn = header_of(connection);
  syn.flags = is_active ? kSyn : kSyn | kAck;
  syn.sequence = sending.flight.begin - 1;
  syn.window =
      static_cast<std::uint16_t>(std::min<std::uint32_t>(connection.receiver.window(), UINT16_MAX));
  syn.offer = connection.negotiated.own_offer();
  if (!send(connection, syn)) return false;
  // Karn's rule: only a first copy is timed.
  sending.is_timing = std::exchange(sending.last_sent, stack_.now) == Instant();
  sending.timed_at = stack_.now;
  if (sending.is_timing || !connection.is_timed) stack_.timeouts.restart(connection);
  return true;
}

bool Transmitter::try_data(Connection& connection, bool allow_small) {
  TcpSender& sender = connection.sender;
  const Segment header = header_of(connection);
  const auto most =
      static_cast<std::uint32_t>(sender.at.mss - sack_option_bytes(header.sack_count));
  bool has_room = true;
  bool sent_oldest = false;
  for (Range range; has_room && !(range = sender.choose(most, allow_small, stack_.now)).empty();) {
    Segment segment = header;
    sender.fill(range, segment);
    has_room = send(connection, segment);
    if (!has_room) break;
    if (range.begin != sender.at.flight.end) stack_.counters[Count::segments_resent].add();
    sent_oldest |= range.begin == sender.at.flight.begin;
    sender.note_sent(range, stack_.now);
    connection.probes = 0;
  }
  // RFC 6298 5: each copy of the oldest segment gets a whole timeout.
  if (!connection.is_timed || sent_oldest) stack_.timeouts.restart(connection);
  return has_room;
}

void Transmitter::send_ack(Connection& connection) {
  if (!send(connection, header_of(connection))) owe_ack(connection, AckDue::now);
}

// An old sequence number makes any peer answer with its window, and leaves nothing to take back.
void Transmitter::probe_window(Connection& connection) {
  Segment probe = header_of(connection);
  probe.sequence = connection.sender.at.flight.begin - 1;
  stack_.counters[Count::window_probes].add();
  if (!send(connection, probe)) stack_.counters[Drop::transmit_full].add();
}

void Transmitter::reset(Connection& connection) {
  Segment segment = header_of(connection);
  segment.flags = kReset | kAck;
  stack_.counters[Count::resets_sent].add();
  if (!send(connection, segment)) stack_.counters[Drop::transmit_full].add();
}

void Transmitter::cut_mss(Connection& connection, std::size_t path_mss) {
  const std::uint16_t mss = connection.negotiated.payload_within(path_mss);
  if (mss >= connection.sender.at.mss) return;
  stack_.counters[Count::path_mtu_cuts].add();
  connection.mss_cut_second = stack_.second();
  connection.sender.shrink_segments(mss, connection.negotiated.sack);
  schedule(connection);
}

void Transmitter::answer(const Packet& packet, Segment reply) {
  reply.source_port = packet.segment.destination_port;
  reply.destination_port = packet.segment.source_port;
  if (!stack_.interface.send(packet.addresses.source, packet.addresses.source_mac, reply))
    stack_.counters[Drop::transmit_full].add();
}

// RFC 9293 3.5.2
void Transmitter::refuse(const Packet& packet) {
  const Segment& segment = packet.segment;
  if (segment.has(kReset)) return;
  Segment reply;
  if (segment.has(kAck)) {
    reply.flags = kReset;
    reply.sequence = segment.acknowledgement;
  } else {
    reply.flags = kReset | kAck;
    reply.acknowledgement = segment.sequence + segment.length();
  }
  stack_.counters[Count::resets_sent].add();
  answer(packet, reply);
}

}  // namespace switchyard::tcp
