#include "dataplane/tcp/segment_input.h"

#include "dataplane/tcp/stack.h"

namespace switchyard::tcp {
namespace {

// RFC 7323 5.5: after this long a silence, the peer's clock may have wrapped.
constexpr std::uint32_t kTimestampLifeSeconds = 24 * 24 * 60 * 60;
// RFC 1191 6.3: after this long, the path may carry full segments again.
constexpr std::uint32_t kMssCutLifeSeconds = 10 * 60;

}  // namespace

bool SegmentInput::receive(Packet& packet) {
  Connection* const found = stack_.connections.find(packet.flow());
  if (found == nullptr || found->state == State::arriving) return false;
  Connection& connection = *found;
  const Segment& segment = packet.segment;
  if (connection.state == State::time_wait && reopens(connection, segment)) {
    packet.least_initial = connection.sender.at.flight.end;
    stack_.finish(connection);
    return false;
  }

  if (connection.state == State::closed) {
    stack_.counters[Drop::no_connection].add();
  } else if (connection.state == State::syn_sent) {
    stack_.handshakes.receive_in_syn_sent(connection, packet);
  } else if (segment.has(kReset)) {
    receive_reset(connection, segment);
  } else if (segment.has(kSyn)) {
    receive_syn(connection, packet);
  } else if (admit(connection, segment) &&
             (connection.state != State::syn_received ||
              stack_.handshakes.complete(connection, packet)) &&
             receive_ack(connection, segment)) {
    if (segment.length() != 0) receive_text(connection, segment);
    end_if_both_finished(connection);
  }
  return true;
}

// RFC 6191 2: a SYN that cannot be an old duplicate may take a flow out of TIME-WAIT.
bool SegmentInput::reopens(const Connection& connection, const Segment& segment) const {
  if (!segment.has(kSyn) || segment.has(kAck) || connection.has_user()) return false;
  if (segment.has_timestamps && !connection.negotiated.timestamps) return true;
  if (segment.has_timestamps && segment.timestamp != connection.recent_timestamp)
    return segment.timestamp > connection.recent_timestamp;
  return segment.sequence >= connection.receiver.at.next;
}

// RFC 5961 3.2: only the exact number resets. RFC 1337: nothing cuts TIME-WAIT short.
void SegmentInput::receive_reset(Connection& connection, const Segment& segment) {
  const std::uint32_t offset = segment.sequence - connection.receiver.at.next;
  if (offset == 0 && connection.state != State::time_wait) {
    stack_.counters[Count::resets_received].add();
    return stack_.finish(connection);
  }
  stack_.counters[Drop::out_of_window].add();
  if (offset < connection.receiver.window() && connection.state != State::time_wait)
    stack_.transmitter.challenge(connection);
}

// RFC 5961 4.2: a peer that has really restarted answers the challenge with a reset.
void SegmentInput::receive_syn(Connection& connection, const Packet& packet) {
  const Segment& segment = packet.segment;
  const bool is_simultaneous_open = connection.state == State::syn_received && segment.has(kAck) &&
                                    segment.sequence + 1 == connection.receiver.at.next;
  if (is_simultaneous_open) {
    if (stack_.handshakes.complete(connection, packet))
      stack_.transmitter.owe_ack(connection, AckDue::now);
    return;
  }
  stack_.counters[Drop::out_of_window].add();
  stack_.transmitter.challenge(connection);
}

bool SegmentInput::admit(Connection& connection, const Segment& segment) {
  const auto refuse = [&](Drop reason, bool answer) {
    stack_.counters[reason].add();
    if (!answer) return false;
    // Data that comes again shows a lost acknowledgement, so it always gets another.
    if (segment.length() != 0) {
      stack_.transmitter.owe_ack(connection, AckDue::now);
    } else {
      stack_.transmitter.challenge(connection);
    }
    return false;
  };
  if (connection.negotiated.timestamps) {
    // RFC 7323 3.2 and 5.3
    if (!segment.has_timestamps) return refuse(Drop::bad_timestamp, false);
    if (segment.timestamp < connection.recent_timestamp &&
        stack_.second() - connection.recent_timestamp_second < kTimestampLifeSeconds) {
      return refuse(Drop::bad_timestamp, true);
    }
  }
  if (!connection.receiver.is_acceptable(segment)) return refuse(Drop::out_of_window, true);
  return segment.has(kAck) || refuse(Drop::bad_acknowledgement, false);
}

bool SegmentInput::receive_ack(Connection& connection, const Segment& segment) {
  TcpSender& sender = connection.sender;
  const Range flight = sender.at.flight;
  // RFC 5961 5.2
  if (!segment.acknowledgement.is_between(flight.begin - sender.at.widest_window, flight.end)) {
    stack_.counters[Drop::bad_acknowledgement].add();
    stack_.transmitter.challenge(connection);
    return false;
  }
  // RFC 7323 4.3, but only now, so that a blind guess cannot move the timestamp out of reach.
  if (segment.sequence <= connection.last_ack_sent) {
    connection.recent_timestamp = segment.timestamp;
    connection.recent_timestamp_second = stack_.second();
  }
  if (segment.acknowledgement < flight.begin) return true;

  const bool was_busy = sender.is_busy();
  const TcpSender::Progress progress =
      sender.acknowledge(segment, std::uint32_t{segment.window} << connection.negotiated.peer_shift,
                         connection.negotiated.sack, stack_.now);
  if (!was_busy) return true;
  if (progress.began_recovery) stack_.counters[Count::fast_recoveries].add();
  // RFC 9293 3.8.6.1: a peer that keeps its window closed stays for as long as it answers.
  if (progress.acknowledged != 0 || flight.empty() || segment.window == 0) connection.retries = 0;
  // RFC 9293 3.8.6.2.1: the wait before a sliver is used does not inherit the probes' long gaps.
  if (segment.window != 0 && std::exchange(connection.probes, 0) != 0)
    stack_.timeouts.restart(connection);
  if (progress.acknowledged != 0) {
    // RFC 7323 4.1: the echo says which copy arrived, where Karn's rule leaves no measurement.
    const std::uint32_t echo_age_ms =
        stack_.millisecond() + connection.timestamp_offset - segment.echo.value;
    if (sender.at.round_trip.is_backed_off() && connection.negotiated.timestamps &&
        std::chrono::milliseconds(echo_age_ms) < RoundTrip::kLongestTimeout) {
      sender.at.round_trip.measure(std::chrono::milliseconds(echo_age_ms));
    }
    if (stack_.second() - connection.mss_cut_second > kMssCutLifeSeconds)
      sender.at.mss = connection.negotiated.payload_within(kOwnMss);
    stack_.timeouts.restart(connection);
    if (connection.awaits_room) stack_.sockets.notify(connection);
  }
  if (sender.is_busy()) stack_.transmitter.schedule(connection);
  return true;
}

void SegmentInput::receive_text(Connection& connection, const Segment& segment) {
  Receiver& receiver = connection.receiver;
  const Sequence next_before = receiver.at.next;
  const Receiver::Outcome outcome =
      receiver.accept(segment, connection.reading != io::Reading::off, stack_.pool);
  if (outcome.lacked_memory) stack_.counters[Drop::no_memory].add();
  // RFC 1122 4.2.2.13: the peer must learn that nobody will read its data.
  if (connection.user == UserState::gone && !receiver.unread.empty())
    return stack_.abort(connection);
  if (!outcome.passed.empty()) stack_.sockets.pass(connection, outcome.passed);
  if (!receiver.unread.empty() || receiver.at.finished) stack_.sockets.notify(connection);
  if (connection.state == State::time_wait && segment.has(kFin))
    stack_.timeouts.restart(connection);

  // RFC 5681 4.2: each segment beyond a gap gets a duplicate of its own, for the peer to count.
  if (outcome.was_irregular && receiver.at.next == next_before)
    return stack_.transmitter.send_ack(connection);
  const bool is_due = outcome.was_irregular || receiver.at.finished ||
                      receiver.at.next - connection.last_ack_sent > connection.sender.at.mss;
  stack_.transmitter.owe_ack(connection, is_due ? AckDue::now : AckDue::soon);
}

void SegmentInput::end_if_both_finished(Connection& connection) {
  if (connection.sender.at.fin != TcpSender::Fin::acknowledged ||
      !connection.receiver.at.finished || connection.state != State::synchronized) {
    return;
  }
  if (connection.ack_due != AckDue::no) stack_.transmitter.send_ack(connection);
  if (!connection.closed_first ||
      stack_.counters[Count::time_wait].get() >= stack_.settings.max_time_wait) {
    return stack_.finish(connection);
  }
  stack_.change(connection, State::time_wait, connection.user);
  stack_.timeouts.restart(connection);
}

// RFC 1191. RFC 5927 4.1 and 7.1: it must quote what is in flight, and cannot make segments tiny.
void SegmentInput::receive_too_big(const Packet& packet) {
  Connection* const connection = stack_.connections.find(packet.flow());
  if (connection == nullptr || connection->state != State::synchronized) return;
  const Range flight = connection->sender.at.flight;
  if (packet.segment.sequence - flight.begin >= flight.size())
    return stack_.counters[Drop::out_of_window].add();
  stack_.transmitter.cut_mss(*connection, std::max(packet.mtu - kHeadersBytes, int{kDefaultMss}));
}

}  // namespace switchyard::tcp
