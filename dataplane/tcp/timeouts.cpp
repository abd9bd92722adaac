#include "dataplane/tcp/timeouts.h"

#include "dataplane/tcp/stack.h"

namespace switchyard::tcp {
namespace {

// RFC 2923 2.1: a path may drop large segments and send no ICMP.
constexpr unsigned kRetriesOfABlackHole = 4;
constexpr Duration kRouteWait = std::chrono::milliseconds(1);

}  // namespace

Timeouts::Timeouts(Stack& stack) : stack_(stack), wheel_(stack.now) {}

// Most acknowledgements only move the deadline on. The timer finds that out when it fires.
void Timeouts::set(Connection& connection, Duration delay) {
  const Instant deadline = stack_.now + delay;
  if (!connection.timer.is_set() || deadline < connection.deadline) {
    connection.timer.owner = Slab<Connection>::id_of(connection).index;
    wheel_.set(connection.timer, deadline);
  }
  connection.deadline = deadline;
  connection.is_timed = true;
}

void Timeouts::restart(Connection& connection) {
  const TcpSender& sender = connection.sender;
  if (connection.state == State::time_wait) return set(connection, kTimeWait);
  if (connection.state != State::synchronized || sender.is_busy())
    return set(connection, sender.at.round_trip.timeout(connection.probes));
  if (connection.user == UserState::gone) return set(connection, kClosingTime);
  connection.is_timed = false;
}

// ARP mostly answers at once, so the first wait is short.
void Timeouts::await_route(Connection& connection) {
  if (connection.is_timed) return;
  set(connection, connection.retries == 0 ? kRouteWait : connection.sender.at.round_trip.timeout());
}

void Timeouts::expire() {
  while (const Timer* const timer = wheel_.take_expired(stack_.now))
    fire(stack_.connections.all().at(timer->owner));
}

void Timeouts::fire(Connection& connection) {
  if (connection.user == UserState::gone && connection.state == State::synchronized &&
      stack_.second() - connection.left_second >= kClosingTime.count()) {
    return give_up(connection);
  }
  if (!connection.is_timed) return;
  if (stack_.now < connection.deadline) return wheel_.set(connection.timer, connection.deadline);
  connection.is_timed = false;
  if (connection.state == State::time_wait) return stack_.finish(connection);
  if (connection.state != State::synchronized) return retry_syn(connection);
  if (!connection.sender.at.flight.empty()) return retransmit(connection);
  if (connection.sender.is_busy()) return persist(connection);
  restart(connection);
}

bool Timeouts::may_retry(Connection& connection, unsigned limit) {
  if (connection.retries++ >= limit) {
    give_up(connection);
    return false;
  }
  // RFC 1122 2.3.2.1: the next hop may have changed its hardware address. A half-open connection's
  // peer may be forged, and is worth a broadcast only to check what ARP has said.
  const Address peer = connection.flow.peer;
  if (connection.retries > 1 &&
      (connection.user != UserState::none || stack_.interface.route_to(peer) != nullptr)) {
    stack_.interface.resolve(peer, stack_.now);
  }
  return true;
}

void Timeouts::give_up(Connection& connection) {
  stack_.counters[Count::abandoned].add();
  // A half-open connection's address may be forged, so its real owner is sent nothing more.
  if (connection.user == UserState::none) return stack_.finish(connection);
  stack_.abort(connection);
}

void Timeouts::retry_syn(Connection& connection) {
  const bool was_sent = connection.sender.at.last_sent != Instant();
  if (was_sent || stack_.interface.route_to(connection.flow.peer) == nullptr) {
    if (!may_retry(connection, connection.user == UserState::none ? kSynAckRetries : kSynRetries))
      return;
    connection.sender.at.round_trip.back_off();
  }
  stack_.transmitter.owe_ack(connection, AckDue::now);
}

// RFC 6298 5.4 to 5.6
void Timeouts::retransmit(Connection& connection) {
  if (!may_retry(connection, kRetries)) return;
  stack_.counters[Count::timeouts].add();
  if (connection.retries == kRetriesOfABlackHole &&
      connection.sender.at.flight.size() > kDefaultMss)
    stack_.transmitter.cut_mss(connection, kDefaultMss);
  connection.sender.time_out(connection.negotiated.sack, connection.retries > 1);
  stack_.transmitter.transmit(connection);
}

// RFC 9293 3.8.6.1, and the override of 3.8.6.2.1.
void Timeouts::persist(Connection& connection) {
  if (connection.sender.at.window != 0) return stack_.transmitter.transmit(connection, true);
  if (!may_retry(connection, kRetries)) return;
  if (connection.probes < UINT8_MAX) ++connection.probes;
  stack_.transmitter.probe_window(connection);
  restart(connection);
}

}  // namespace switchyard::tcp
