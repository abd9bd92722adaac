// Opens connections: RFC 9293's LISTEN, SYN-SENT and the end of SYN-RECEIVED, with SYN cookies once
// too many are half open. One shard's thread only.
#pragma once

#include "dataplane/tcp/connection.h"
#include "dataplane/tcp/secrets.h"

namespace switchyard::tcp {

class Stack;

class Handshakes {
 public:
  explicit Handshakes(Stack& stack);

  // While this is off, which it is at first, every SYN is refused.
  void accept(bool on) { accepting_ = on; }
  // The flow must be free.
  Connection& connect(Flow flow);

  // Takes a segment that belongs to no connection. `ingress_shard` is this shard.
  void receive_unmatched(const Packet& packet, std::uint16_t ingress_shard);
  void receive_in_syn_sent(Connection& connection, const Packet& packet);
  // Takes an acceptable segment with an acknowledgement. False when that did not open it.
  bool complete(Connection& connection, const Packet& packet);

 private:
  const ListeningPort* listener_on(std::uint16_t port) const;
  Connection& begin(Flow flow, Sequence initial, State state, UserState user);
  void adopt_syn(Connection& connection, const Packet& packet, Sequence initial, SynOptions offer);
  void establish(Connection& connection, const Segment& segment);
  void send_cookie(const Packet& packet);
  void accept_cookie(Packet packet, std::uint16_t ingress_shard);

  Stack& stack_;
  Secrets secrets_;
  bool accepting_ = false;
  Instant cookies_until_;  // Until then, one that was sent may come back.
};

}  // namespace switchyard::tcp
