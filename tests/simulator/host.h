// A TCP/IP stack that has a simulated Ethernet device to itself.
#pragma once

#include <vector>

#include "dataplane/tcp/stack.h"
#include "tests/simulator/ethernet.h"

namespace switchyard::testing {

inline constexpr tcp::Address kServerAddress{0x0A00'0001};
inline constexpr tcp::Address kClientAddress{0x0A00'0002};
inline constexpr std::uint16_t kServerPort = 1883;

// The server's have a listener, and each side's have secrets of their own.
tcp::Settings settings_of(Ethernet::Side side);

// A time at which a host with these settings would begin a flow `margin` short of the wrap.
Instant moment_before_wrap(const tcp::Settings& settings, tcp::Flow flow, std::uint32_t margin);

class Host {
 public:
  // The stack's clock is ahead of `clock` by `skew`.
  Host(Ethernet::Queue& device, tcp::Settings settings, const Clock& clock, Duration skew = {});
  Host(const Host&) = delete;
  ~Host() { device_.release(kept_); }

  // The events are valid until the next turn.
  std::span<const io::Event> turn();
  // By `clock`.
  Instant next_turn() const;

  void connect(io::SocketId socket, tcp::Flow flow);
  std::int64_t send(io::SocketId socket, Bytes bytes);
  // Resets the connection and closes the socket.
  void abort(io::SocketId socket);

  tcp::StackCounters counters;
  tcp::Stack stack;

 private:
  Ethernet::Queue& device_;
  const Clock& clock_;
  const Duration skew_;
  std::vector<void*> kept_;
};

}  // namespace switchyard::testing
