// The far end of one TCP connection, for a test that writes and reads each segment as text:
//
//   FLAGS SEQUENCE[+BYTES] [ack N] [sack N-N]...     as in "FA 1+100 ack 1 sack 2001-3001"
//
// The flags are S, F, R and A, or "-". Numbers count from each side's SYN. What is written may also
// have "win N" and "ts N", which stay for later segments, and "forged", for other bytes than the
// stream's. In what is read, "1+1000x3" is three segments that follow one another.
#pragma once

#include <string>

#include "tests/simulator/host.h"

namespace switchyard::testing {

struct Peer {
  tcp::Segment segment_of(Bytes line);
  std::string frame_of(const tcp::Segment& segment) const;
  std::string arp_frame(std::uint16_t operation, tcp::Address target) const;
  // A router's report that the host's segment with this number did not fit.
  std::string too_big_frame(std::uint32_t sequence, std::uint16_t mtu) const;
  // Empties the queue, and describes what was not for another peer. Asserts that the host's data
  // is `noise` of its sequence numbers.
  std::string hear(Ethernet::Queue& queue);

  tcp::Flow flow() const { return {addresses.source, port, host_port}; }

  std::uint16_t port = 40'000;
  std::uint16_t host_port = kServerPort;
  tcp::FrameAddresses addresses{Ethernet::mac_of(Ethernet::client),
                                Ethernet::mac_of(Ethernet::server), 0, kClientAddress,
                                kServerAddress};
  tcp::Sequence initial{0xFFFF'FFC0};  // So that nearly every script wraps.
  tcp::Sequence host_initial;
  tcp::SynOptions offer{.mss = 1000, .sack = true};
  std::uint16_t window = UINT16_MAX;
  bool has_timestamps = false;
  std::uint32_t timestamp = 1000;

  tcp::Packet last;  // Without its payload.
  std::string last_frame;
};

}  // namespace switchyard::testing
