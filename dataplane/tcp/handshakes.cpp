#include "dataplane/tcp/handshakes.h"

#include "dataplane/tcp/stack.h"

namespace switchyard::tcp {

Handshakes::Handshakes(Stack& stack) : stack_(stack), secrets_(stack.settings.key) {}

const ListeningPort* Handshakes::listener_on(std::uint16_t port) const {
  for (const ListeningPort& listener : stack_.settings.listeners) {
    if (accepting_ && listener.port == port) return &listener;
  }
  return nullptr;
}

Connection& Handshakes::begin(Flow flow, Sequence initial, State state, UserState user) {
  Connection& connection = stack_.add_connection(flow);
  stack_.change(connection, state, user);
  connection.sender.at.flight = {initial + 1, initial + 1};
  connection.timestamp_offset = secrets_.timestamp_offset(flow);
  connection.receiver.at.capacity = stack_.settings.receive_window_bytes;
  connection.challenged_millisecond = stack_.millisecond() - Transmitter::kChallengeGapMs;
  return connection;
}

Connection& Handshakes::connect(Flow flow) {
  Connection& connection =
      begin(flow, secrets_.initial_sequence(flow, stack_.now), State::syn_sent, UserState::awaited);
  stack_.transmitter.owe_ack(connection, AckDue::now);
  return connection;
}

// Data on a SYN is not acknowledged, and so comes again.
void Handshakes::adopt_syn(Connection& connection, const Packet& packet, Sequence initial,
                           SynOptions offer) {
  connection.peer_mac = packet.addresses.source_mac;
  connection.negotiated = NegotiatedOptions::agreed_with(offer, packet.segment.has_timestamps);
  connection.recent_timestamp = packet.segment.timestamp;
  connection.recent_timestamp_second = stack_.second();
  connection.last_ack_sent = connection.receiver.at.next = initial + 1;
  if (!connection.negotiated.scaling) {
    connection.receiver.at.capacity =
        std::min<std::uint32_t>(connection.receiver.at.capacity, UINT16_MAX);
  }
  connection.sender.at.mss = connection.negotiated.payload_within(kOwnMss);
}

// RFC 9293 3.10.7.1 and 3.10.7.2
void Handshakes::receive_unmatched(const Packet& packet, std::uint16_t ingress_shard) {
  const Segment& segment = packet.segment;
  const bool is_heard = listener_on(segment.destination_port) != nullptr;
  const std::uint8_t flags = segment.flags & (kSyn | kAck | kReset);
  if (is_heard && flags == kSyn) {
    if (stack_.counters[Count::half_open].get() >= stack_.settings.max_half_open)
      return send_cookie(packet);
    // RFC 9293 3.6.1: the flow's last connection may have sent faster than the clock ticks.
    const Sequence drawn = secrets_.initial_sequence(packet.flow(), stack_.now);
    const Sequence initial = std::max(drawn, packet.least_initial.value_or(drawn));
    Connection& connection = begin(packet.flow(), initial, State::syn_received, UserState::none);
    connection.ingress_shard = ingress_shard;
    adopt_syn(connection, packet, segment.sequence, segment.offer);
    return stack_.transmitter.owe_ack(connection, AckDue::now);
  }
  if (is_heard && flags == kAck && stack_.now < cookies_until_)
    return accept_cookie(packet, ingress_shard);
  stack_.counters[Drop::no_connection].add();
  if (!is_heard || segment.has(kAck)) stack_.transmitter.refuse(packet);
}

void Handshakes::send_cookie(const Packet& packet) {
  const Segment& syn = packet.segment;
  const Flow flow = packet.flow();
  Segment answer;
  answer.flags = kSyn | kAck;
  answer.sequence = secrets_.make_cookie(flow, syn.sequence, syn.offer, stack_.now);
  answer.acknowledgement = syn.sequence + 1;
  answer.window = static_cast<std::uint16_t>(
      std::min<std::uint32_t>(stack_.settings.receive_window_bytes, UINT16_MAX));
  answer.offer = NegotiatedOptions::agreed_with(syn.offer, syn.has_timestamps).own_offer();
  answer.has_timestamps = syn.has_timestamps;
  answer.timestamp = {stack_.millisecond() + secrets_.timestamp_offset(flow)};
  answer.echo = syn.timestamp;
  stack_.transmitter.answer(packet, answer);
  stack_.counters[Count::cookies_sent].add();
  cookies_until_ = stack_.now + 2 * Secrets::kCookiePeriod;
}

// A failure gets no reset: it may be a good client's second segment, whose first will come again.
void Handshakes::accept_cookie(Packet packet, std::uint16_t ingress_shard) {
  const Sequence peers_initial = packet.segment.sequence - 1;
  const Sequence cookie = packet.segment.acknowledgement - 1;
  const std::optional<SynOptions> offer =
      secrets_.check_cookie(packet.flow(), peers_initial, cookie, stack_.now);
  if (!offer) return stack_.counters[Drop::no_connection].add();
  stack_.counters[Count::cookies_accepted].add();
  Connection& connection = begin(packet.flow(), cookie, State::syn_received, UserState::none);
  connection.ingress_shard = ingress_shard;
  adopt_syn(connection, packet, peers_initial, *offer);
  stack_.input.receive(packet);
}

// RFC 9293 3.10.7.3
void Handshakes::receive_in_syn_sent(Connection& connection, const Packet& packet) {
  const Segment& segment = packet.segment;
  if (segment.has(kAck) && segment.acknowledgement != connection.sender.at.flight.end) {
    stack_.counters[Drop::bad_acknowledgement].add();
    return stack_.transmitter.refuse(packet);
  }
  if (segment.has(kReset) && segment.has(kAck)) {
    stack_.counters[Count::resets_received].add();
    return stack_.finish(connection);
  }
  if (!segment.has(kSyn)) return stack_.counters[Drop::out_of_window].add();
  adopt_syn(connection, packet, segment.sequence, segment.offer);
  if (segment.has(kAck)) {
    establish(connection, segment);
  } else {
    stack_.change(connection, State::syn_received, connection.user);
  }
  // The path may drop large segments in silence for longer than the peer keeps a handshake.
  if (segment.has(kAck) && connection.sender.queue.size() > kDefaultMss)
    return stack_.transmitter.send_ack(connection);
  stack_.transmitter.owe_ack(connection, AckDue::now);
}

bool Handshakes::complete(Connection& connection, const Packet& packet) {
  if (packet.segment.acknowledgement != connection.sender.at.flight.end) {
    stack_.counters[Drop::bad_acknowledgement].add();
    stack_.transmitter.refuse(packet);
    return false;
  }
  const ListeningPort* const listener = listener_on(connection.flow.own_port);
  if (connection.user == UserState::none && listener == nullptr) {
    stack_.abort(connection);
    return false;
  }
  establish(connection, packet.segment);
  if (connection.user == UserState::none) stack_.sockets.announce(connection, listener->number);
  return true;
}

void Handshakes::establish(Connection& connection, const Segment& segment) {
  TcpSender::Variables& sending = connection.sender.at;
  const bool lost_syn = std::exchange(connection.retries, 0) != 0;
  if (std::exchange(sending.is_timing, false)) {
    sending.round_trip.measure(stack_.now - sending.timed_at);
  } else if (lost_syn) {
    sending.round_trip.restart_cautiously();
  }
  sending.congestion.start(sending.mss, lost_syn);
  // RFC 7323 2.2: the window of a SYN is never scaled.
  sending.window = sending.widest_window =
      std::uint32_t{segment.window} << (segment.has(kSyn) ? 0 : connection.negotiated.peer_shift);
  sending.window_sequence = segment.sequence;
  connection.is_timed = false;
  stack_.change(connection, State::synchronized, connection.user);
  if (connection.sender.is_busy()) stack_.transmitter.schedule(connection);
}

}  // namespace switchyard::tcp
