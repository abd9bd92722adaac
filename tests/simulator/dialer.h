// The clients' machine: it carries each of a network's wires over a TCP connection to the broker.
#pragma once

#include <deque>
#include <map>

#include "tests/simulator/host.h"
#include "tests/simulator/network.h"

namespace switchyard::testing {

class Dialer {
 public:
  static constexpr std::uint16_t kFirstPort = 1024;

  Dialer(Network& network, Host& host, const Clock& clock)
      : network_(network), host_(host), clock_(clock) {}

  // False when there was nothing to do.
  bool step();

 private:
  struct Call {
    std::shared_ptr<Wire> wire;
    bool awaits_room = false;
    bool is_reading = false;
    bool has_finished = false;

    bool can_write() const { return !awaits_room && !wire->to_broker.empty(); }
    bool has_space() const { return wire->to_client.size() < wire->window_bytes; }
    bool has_work() const;
  };

  void dial(std::shared_ptr<Wire> wire);
  std::uint16_t choose_port();
  // False once the socket is closed.
  bool serve(io::SocketId socket, Call& call);

  Network& network_;
  Host& host_;
  const Clock& clock_;
  std::map<io::SocketId, Call> calls_;  // A socket's number is its port.
  std::uint16_t next_port_ = kFirstPort;
  std::deque<std::pair<Instant, std::uint16_t>> closed_ports_;
};

}  // namespace switchyard::testing
