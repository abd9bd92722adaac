#include "dataplane/tcp/ip/network_interface.h"

#include "dataplane/tcp/ip/compose.h"
#include "dataplane/tcp/ip/layout.h"

namespace switchyard::tcp {
namespace {

using Kind = Packet::Kind;

// RFC 1122 2.3.2.1
constexpr Duration kRequestGap = std::chrono::seconds(1);

}  // namespace

NetworkInterface::NetworkInterface(Device& device, const Attachment& attachment,
                                   StackCounters& counters)
    : device_(device), attachment_(attachment), mac_(device.mac()),
      offloads_(device.offloads_checksums()), counters_(counters), neighbours_(kSlots + 1) {}

std::optional<Drop> NetworkInterface::filter(const Packet& packet) const {
  const FrameAddresses& addresses = packet.addresses;
  const Subnet& subnet = attachment_.subnet;
  // Some drivers also receive what their interface sends.
  if (addresses.vlan != attachment_.vlan || addresses.source_mac == mac_) return Drop::not_ours;
  if (addresses.source_mac.is_group()) return Drop::bad_source;
  if (packet.kind == Kind::arp_request || packet.kind == Kind::arp_reply) {
    if (addresses.destination_mac != mac_ && addresses.destination_mac != Mac::broadcast())
      return Drop::not_ours;
    if (addresses.source == subnet.address) return Drop::address_conflict;
    return {};
  }
  if (addresses.destination_mac != mac_ || addresses.destination != subnet.address)
    return Drop::not_ours;
  if (!addresses.source.could_be_a_host() || addresses.source == subnet.address ||
      subnet.is_broadcast(addresses.source)) {
    return Drop::bad_source;
  }
  return {};
}

template <typename Compose>
void NetworkInterface::send_or_drop(Compose compose) {
  char* const frame = device_.claim();
  if (frame == nullptr) return counters_[Drop::transmit_full].add();
  device_.commit(compose(frame), 0);
  counters_[Count::frames_sent].add();
}

void NetworkInterface::send_arp(Address target, Mac mac, std::uint16_t operation) {
  send_or_drop(
      [&](char* frame) { return compose_arp(frame, addresses_to(target, mac), operation); });
}

void NetworkInterface::answer(const Packet& packet) {
  const FrameAddresses& from = packet.addresses;
  if (packet.kind == Kind::arp_request && from.destination == attachment_.subnet.address)
    send_arp(from.source, from.source_mac, arp::kReply);
  if (packet.kind != Kind::echo_request) return;
  const Bytes rest = packet.segment.payload;
  if (ipv4::kHeaderBytes + icmp::kRestAt + rest.size() > Device::kMtu)
    return counters_[Drop::unsupported].add();
  send_or_drop([&](char* frame) {
    return compose_icmp(frame, addresses_to(from.source, from.source_mac), icmp::kEchoReply, 0,
                        rest);
  });
}

// RFC 826: any packet corrects a known neighbour, but only one that is meant for us adds one. The
// gateway is always wanted.
void NetworkInterface::learn(const Packet& packet) {
  const FrameAddresses& from = packet.addresses;
  const Subnet& subnet = attachment_.subnet;
  const bool is_gateway = from.source == attachment_.gateway;
  if (!is_gateway && !subnet.contains(from.source)) return;
  Neighbour& neighbour = neighbours_[slot_of(from.source)];
  if (!is_gateway && neighbour.address != from.source && from.destination != subnet.address) return;
  neighbour.address = from.source;
  neighbour.mac = from.source_mac;
}

void NetworkInterface::announce(Instant now) {
  // RFC 5227 2.3
  send_arp(attachment_.subnet.address, Mac::broadcast(), arp::kRequest);
  if (attachment_.gateway) resolve(*attachment_.gateway, now);
}

void NetworkInterface::resolve(Address peer, Instant now) {
  const Address hop = next_hop(peer);
  Neighbour& neighbour = neighbours_[slot_of(hop)];
  const bool is_on_link = hop == attachment_.gateway || attachment_.subnet.contains(hop);
  if (!is_on_link || now < neighbour.quiet_until) return;
  neighbour.quiet_until = now + kRequestGap;
  send_arp(hop, Mac::broadcast(), arp::kRequest);
}

bool NetworkInterface::send(Address peer, Mac last_seen, const Segment& segment) {
  char* const frame = device_.claim();
  if (frame == nullptr) return false;
  const Mac* const known = route_to(peer);
  const FrameAddresses addresses = addresses_to(peer, known != nullptr ? *known : last_seen);
  const std::size_t segment_at = ethernet::kHeaderBytes + ipv4::kHeaderBytes +
                                 (attachment_.vlan != 0 ? ethernet::kTagBytes : 0);
  device_.commit(compose_segment(frame, addresses, segment, offloads_), offloads_ ? segment_at : 0);
  counters_[Count::frames_sent].add();
  return true;
}

}  // namespace switchyard::tcp
