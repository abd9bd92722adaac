// The broker's own TCP/IP and the clients' machine, joined by a simulated Ethernet.
#pragma once

#include <deque>

#include "dataplane/shard/fabric.h"
#include "dataplane/tcp/tcp_transport.h"
#include "tests/simulator/dialer.h"

namespace switchyard::testing {

struct LanSettings {
  tcp::Settings broker = settings_of(Ethernet::server);
  tcp::Settings clients = settings_of(Ethernet::client);
  bool steers = false;
  bool offloads = false;
  // What the two machines' clocks say at first.
  Instant broker_start{std::chrono::hours(1)};
  Instant clients_start{std::chrono::hours(1)};
};

struct Lan {
  Lan(Random& random, const Clock& clock, Fabric& fabric, Network& network,
      const LanSettings& settings);

  // The sum of a counter over the broker's shards.
  std::uint64_t total(tcp::Count which);
  // When a frame next arrives anywhere, or the clients' machine has a duty.
  Instant next_event();

  Ethernet ethernet;
  tcp::SharedState shared;
  std::deque<tcp::TcpTransport> transports;
  Host clients;
  Dialer dialer;
};

}  // namespace switchyard::testing
