// The state of one TCP connection. Its shard's thread only.
#pragma once

#include "dataplane/base/timer_wheel.h"
#include "dataplane/io/transport.h"
#include "dataplane/tcp/negotiated_options.h"
#include "dataplane/tcp/receiver.h"
#include "dataplane/tcp/sender.h"

namespace switchyard::tcp {

enum class State : std::uint8_t {
  arriving,  // Opened here, while its state is still on its way from another shard.
  syn_sent,
  syn_received,
  // ESTABLISHED, and the five closing states, which differ only in how far each FIN has come.
  synchronized,
  time_wait,
  closed,
};

enum class UserState : std::uint8_t {
  none,     // The handshake is not over.
  awaited,  // It has a handle, and is not yet open.
  present,
  gone,
};

enum class AckDue : std::uint8_t { no, soon, now };

// The state that moves with a connection to another shard, beside its sender and receiver.
struct ConnectionVariables {
  Mac peer_mac;  // Where its first frame came from.
  NegotiatedOptions negotiated;
  std::uint16_t ingress_shard = 0;  // The shard that the flow's packets go to first.
  bool closed_first = false;        // So it is this side that waits in TIME-WAIT.
  std::uint8_t retries = 0;         // Timeouts since the peer last answered.
  std::uint8_t probes = 0;          // Of a closed window, answered or not.
  AckDue ack_due = AckDue::no;
  Sequence last_ack_sent;
  Sequence recent_timestamp;  // TS.Recent
  std::uint32_t timestamp_offset = 0;
  // The stack's clock, in seconds and in milliseconds.
  std::uint32_t recent_timestamp_second = 0;
  std::uint32_t mss_cut_second = 0;
  std::uint32_t challenged_millisecond = 0;
};

struct Connection : ConnectionVariables {
  Connection(Flow name, Pool& pool) : flow(name), receiver(pool), sender(pool) {}

  bool has_user() const { return user == UserState::awaited || user == UserState::present; }

  const Flow flow;
  State state = State::closed;
  UserState user = UserState::none;
  io::Reading reading = io::Reading::off;
  bool awaits_room = false;
  bool told_end = false;
  bool is_timed = false;  // Whether `deadline` counts.
  // The lists that it is on.
  bool has_events = false;
  bool has_output = false;
  bool has_delayed_ack = false;
  io::SocketId socket{};
  std::uint32_t left_second = 0;  // When its user went.

  Receiver receiver;
  TcpSender sender;
  Instant deadline;
  Timer timer;  // It fires no later than the deadline.
};

}  // namespace switchyard::tcp
