// Each connection's one timer, whose meaning follows from its state: to send a SYN or data again,
// to probe a closed window, or to end a wait. One shard's thread only.
#pragma once

#include "dataplane/tcp/connection.h"

namespace switchyard::tcp {

class Stack;

class Timeouts {
 public:
  // Twice the segment lifetime, which we take as 30 s.
  static constexpr Duration kTimeWait = std::chrono::seconds(60);
  // How long a connection may go on once its user has closed it.
  static constexpr std::chrono::seconds kClosingTime{60};
  // RFC 9293 3.8.3 asks for three minutes and 100 seconds at least.
  static constexpr unsigned kSynRetries = 7;
  static constexpr unsigned kRetries = 12;
  // Nobody waits for a half-open connection, and its place is scarce.
  static constexpr unsigned kSynAckRetries = 5;

  explicit Timeouts(Stack& stack);

  // Starts the timer anew for whatever the connection now waits for, or stops it.
  void restart(Connection& connection);
  // For a first SYN whose next hop is not yet known.
  void await_route(Connection& connection);

  void expire();
  Instant next_deadline() const { return wheel_.next_deadline(); }

 private:
  void set(Connection& connection, Duration delay);
  void fire(Connection& connection);
  void retry_syn(Connection& connection);
  void retransmit(Connection& connection);
  void persist(Connection& connection);
  bool may_retry(Connection& connection, unsigned limit);
  void give_up(Connection& connection);

  Stack& stack_;
  TimerWheel wheel_;
};

}  // namespace switchyard::tcp
