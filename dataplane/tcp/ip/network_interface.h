// A host's Ethernet, ARP, IPv4 and ICMP echo. One shard's thread only.
#pragma once

#include <vector>

#include "dataplane/base/time.h"
#include "dataplane/tcp/ip/device.h"
#include "dataplane/tcp/ip/packet.h"

namespace switchyard::tcp {

class NetworkInterface {
 public:
  NetworkInterface(Device& device, const Attachment& attachment, StackCounters& counters);

  // Returns why a packet is not for this host, or nothing.
  std::optional<Drop> filter(const Packet& packet) const;

  // Answers an ARP or echo request.
  void answer(const Packet& packet);
  // Learns from an ARP packet.
  void learn(const Packet& packet);
  // Tells the network where this host is, and asks where the gateway is.
  void announce(Instant now);
  // Asks for the next hop toward `peer`, at most once a second.
  void resolve(Address peer, Instant now);

  // The next hop's hardware address, if ARP has given it.
  const Mac* route_to(Address peer) const {
    const Address hop = next_hop(peer);
    const Neighbour& neighbour = neighbours_[slot_of(hop)];
    return neighbour.address == hop ? &neighbour.mac : nullptr;
  }

  // False when the device has no room. `last_seen` is where the peer's frames have come from, and
  // serves while ARP has no answer, so that nothing ever waits for one.
  bool send(Address peer, Mac last_seen, const Segment& segment);

 private:
  // A neighbour has one possible slot, and takes it from whoever had it. The gateway has its own.
  static constexpr std::size_t kSlots = 4096;

  struct Neighbour {
    Address address;
    Mac mac;
    Instant quiet_until;
  };

  Address next_hop(Address peer) const {
    return attachment_.subnet.contains(peer) ? peer : attachment_.gateway.value_or(peer);
  }
  std::size_t slot_of(Address hop) const {
    return hop == attachment_.gateway ? kSlots : hop.bits % kSlots;
  }
  FrameAddresses addresses_to(Address peer, Mac mac) const {
    return {mac_, mac, attachment_.vlan, attachment_.subnet.address, peer};
  }
  template <typename Compose>
  void send_or_drop(Compose compose);
  void send_arp(Address target, Mac mac, std::uint16_t operation);

  Device& device_;
  const Attachment attachment_;
  const Mac mac_;
  const bool offloads_;
  StackCounters& counters_;
  std::vector<Neighbour> neighbours_;
};

}  // namespace switchyard::tcp
