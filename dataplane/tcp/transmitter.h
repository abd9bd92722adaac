// Sends what each connection owes: SYNs, data, acknowledgements and resets. While the device is
// full, connections wait their turn and nothing is dropped. One shard's thread only.
#pragma once

#include "dataplane/base/ring.h"
#include "dataplane/base/slab.h"
#include "dataplane/tcp/connection.h"

namespace switchyard::tcp {

class Stack;

class Transmitter {
 public:
  // Long enough for a reply from another shard to carry it. A client that uses Nagle's algorithm
  // waits for each acknowledgement, and would notice the usual tens of milliseconds.
  static constexpr Duration kAckDelay = std::chrono::microseconds(250);
  // For each connection: a limit that all shared would tell one peer about another's.
  static constexpr std::uint32_t kChallengeGapMs = 100;

  explicit Transmitter(Stack& stack);

  // These wait for the next flush, so that the user's reply can carry the acknowledgement. During
  // the handshake, it is the SYN that is owed.
  void schedule(Connection& connection);
  void owe_ack(Connection& connection, AckDue when);
  // RFC 5961 7: an acknowledgement, at a limited rate.
  void challenge(Connection& connection);
  // Lowers the size of segments for a while, and sends the flight again.
  void cut_mss(Connection& connection, std::size_t path_mss);
  void flush();
  Instant next_deadline() const;

  // These send at once.
  void transmit(Connection& connection, bool allow_small = false);
  void send_ack(Connection& connection);
  void probe_window(Connection& connection);
  void reset(Connection& connection);

  // These answer a segment without any state. `reply` needs no ports.
  void answer(const Packet& packet, Segment reply);
  void refuse(const Packet& packet);

 private:
  struct DelayedAck {
    Id<Connection> connection;
    Instant due;
  };

  Segment header_of(const Connection& connection) const;
  bool send(Connection& connection, const Segment& segment);
  bool try_transmit(Connection& connection, bool allow_small);
  bool try_syn(Connection& connection);
  bool try_data(Connection& connection, bool allow_small);

  Stack& stack_;
  Ring<Id<Connection>> waiting_;
  Ring<DelayedAck> delayed_;
  Instant first_delayed_ = Instant::max();
  bool is_blocked_ = false;
};

}  // namespace switchyard::tcp
