// One host's TCP/IP on one shard: its state and its duties. That shard's thread only. It takes
// packets and the time, and gives frames to its device and events to its user.
#pragma once

#include <functional>

#include "dataplane/tcp/flow_table.h"
#include "dataplane/tcp/handshakes.h"
#include "dataplane/tcp/ip/network_interface.h"
#include "dataplane/tcp/segment_input.h"
#include "dataplane/tcp/sockets.h"
#include "dataplane/tcp/timeouts.h"
#include "dataplane/tcp/transmitter.h"

namespace switchyard::tcp {

// A turn is `begin_turn`, the packets, `take_events`, and then the user's calls on `sockets`.
// The members are public for the duties, which work together through them.
class Stack {
 public:
  Stack(Device& device, Settings given, StackCounters& counts, Instant start);

  // Runs the timers, and sends what is still due from the last turn.
  void begin_turn(Instant time);
  // Takes a packet that the interface has accepted, on a host that has only this stack.
  void receive(Packet& packet);
  // Takes an ARP packet or an ICMP error. Every shard gets these.
  void receive_control(const Packet& packet);
  // The events and their bytes are valid until the next turn, while the packets' frames are kept.
  std::span<const io::Event> take_events() { return sockets.take_events(); }
  // How long the next turn may wait for a packet.
  Duration longest_wait() const;

  Connection& add_connection(Flow flow);
  // Every change of state or user goes through here, which keeps the counts.
  void change(Connection& connection, State state, UserState user);
  // Ends a connection without telling the peer. What it has received can still be read.
  void finish(Connection& connection);
  void abort(Connection& connection);
  // Frees a connection if it is closed and has no user.
  void free_if_done(Connection& connection);

  std::uint32_t second() const { return ticks_of(std::chrono::seconds(1)); }
  std::uint32_t millisecond() const { return ticks_of(std::chrono::milliseconds(1)); }

  const Settings settings;
  StackCounters& counters;
  Instant now;
  Pool pool;
  NetworkInterface interface;
  Timeouts timeouts{*this};
  FlowTable<Connection> connections;
  Handshakes handshakes{*this};
  SegmentInput input{*this};
  Transmitter transmitter{*this};
  Sockets sockets{*this};
  // Told of each flow as it leaves the table.
  std::function<void(const Connection&)> on_unlisted;

 private:
  std::uint32_t ticks_of(Duration tick) const {
    return static_cast<std::uint32_t>(now.time_since_epoch() / tick);
  }

  std::vector<Connection*> spent_;
  Instant next_trim_;
};

}  // namespace switchyard::tcp
