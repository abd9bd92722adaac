#include "dataplane/tcp/ip/packet.h"

#include <algorithm>

#include "dataplane/tcp/ip/checksum.h"

namespace switchyard::tcp {
namespace {

using MaybeDrop = std::optional<Drop>;

// RFC 7323 2.3
constexpr std::uint8_t kLargestShift = 14;

// RFC 9293 3.1: one that is unknown, or of the wrong size, is passed over.
void read_option(std::uint8_t kind, Bytes body, Segment& segment) {
  const char* const at = body.data();
  if (kind == option::kTimestamps && body.size() == 8) {
    segment.has_timestamps = true;
    segment.timestamp = {read32(at)};
    segment.echo = {read32(at + 4)};
  } else if (kind == option::kSack && body.size() % option::kSackBlockBytes == 0) {
    segment.sack_count = static_cast<std::uint8_t>(body.size() / option::kSackBlockBytes);
    for (std::size_t block = 0; block < segment.sack_count; ++block) {
      const char* const edges = at + block * option::kSackBlockBytes;
      segment.sack_blocks[block] = {{read32(edges)}, {read32(edges + 4)}};
    }
  } else if (kind == option::kMss && body.size() == 2) {
    segment.offer.mss = read16(at);
  } else if (kind == option::kWindowScale && body.size() == 1) {
    segment.offer.window_shift = std::min(read8(at), kLargestShift);
  } else if (kind == option::kSackPermitted && body.empty()) {
    segment.offer.sack = true;
  }
}

MaybeDrop parse_options(Bytes options, Segment& segment) {
  while (!options.empty() && options[0] != option::kEnd) {
    std::size_t size = 1;
    if (options[0] != option::kPadding) {
      size = options.size() < 2 ? 0 : read8(&options[1]);
      if (size < 2 || size > options.size()) return Drop::malformed;
      read_option(read8(options.data()), {options.data() + 2, size - 2}, segment);
    }
    options.remove_prefix(size);
  }
  return {};
}

MaybeDrop parse_segment(const char* ip_header, Bytes bytes, bool verified, Segment& segment) {
  if (bytes.size() < header::kBytes) return Drop::malformed;
  const char* const at = bytes.data();
  const std::uint64_t pseudo = pseudo_header_sum(ip_header, bytes.size());
  if (!verified && sum_of(bytes, pseudo) != kCorrectSum) {
    // A sender that leaves the checksum to its card stores just this much.
    const bool unfinished = load<std::uint16_t>(at + header::kChecksumAt) == sum_of({}, pseudo);
    return unfinished ? Drop::unfinished_checksum : Drop::bad_checksum;
  }
  const std::size_t header_bytes = 4 * static_cast<std::size_t>(read8(at + header::kOffsetAt) >> 4);
  if (header_bytes < header::kBytes || header_bytes > bytes.size()) return Drop::malformed;
  segment.source_port = read16(at);
  segment.destination_port = read16(at + 2);
  segment.sequence = {read32(at + header::kSequenceAt)};
  segment.acknowledgement = {read32(at + header::kAcknowledgementAt)};
  // Urgent data stays in line (RFC 6093), and ECN is never agreed, so their flags mean nothing.
  segment.flags = read8(at + header::kFlagsAt) & (kFin | kSyn | kReset | kPush | kAck);
  segment.window = read16(at + header::kWindowAt);
  segment.payload = {at + header_bytes, bytes.size() - header_bytes};
  if (segment.source_port == 0 || (segment.has(kSyn) && segment.has(kFin | kReset)))
    return Drop::malformed;
  return parse_options({at + header::kBytes, header_bytes - header::kBytes}, segment);
}

// The size of the IPv4 header that `bytes` begin with, or 0.
std::size_t ip_header_size(Bytes bytes) {
  if (bytes.size() < ipv4::kHeaderBytes || read8(bytes.data()) >> 4 != 4) return 0;
  const std::size_t size = 4 * static_cast<std::size_t>(read8(bytes.data()) & 0xF);
  return size >= ipv4::kHeaderBytes && size <= bytes.size() ? size : 0;
}

// RFC 5927 5.2: no other error ends or changes a connection, since anybody can send one.
MaybeDrop parse_icmp(Bytes bytes, Packet& packet) {
  packet.segment = {};
  if (bytes.size() < icmp::kHeaderBytes) return Drop::malformed;
  if (sum_of(bytes) != kCorrectSum) return Drop::bad_checksum;
  if (bytes[0] == icmp::kEchoRequest && bytes[1] == 0) {
    packet.kind = Packet::Kind::echo_request;
    packet.segment.payload = bytes.substr(icmp::kRestAt);
    return {};
  }
  if (bytes[0] != icmp::kUnreachable || bytes[1] != icmp::kFragmentationNeeded)
    return Drop::unsupported;

  const Bytes quoted = bytes.substr(icmp::kHeaderBytes);
  const std::size_t ip_bytes = ip_header_size(quoted);
  if (ip_bytes == 0 || quoted.size() < ip_bytes + header::kAcknowledgementAt)
    return Drop::malformed;
  if (quoted[ipv4::kProtocolAt] != ipv4::kTcp) return Drop::unsupported;
  if (read32(&quoted[ipv4::kSourceAt]) != packet.addresses.destination.bits) return Drop::not_ours;
  packet.kind = Packet::Kind::too_big;
  packet.mtu = read16(&bytes[icmp::kMtuAt]);
  packet.addresses.source = {read32(&quoted[ipv4::kDestinationAt])};
  packet.segment.destination_port = read16(&quoted[ip_bytes]);
  packet.segment.source_port = read16(&quoted[ip_bytes + 2]);
  packet.segment.sequence = {read32(&quoted[ip_bytes + header::kSequenceAt])};
  return {};
}

MaybeDrop parse_ipv4(Bytes bytes, bool verified, Packet& packet) {
  const std::size_t header_bytes = ip_header_size(bytes);
  if (header_bytes == 0) return Drop::malformed;
  const char* const at = bytes.data();
  if (sum_of({at, header_bytes}) != kCorrectSum) return Drop::bad_checksum;
  const std::size_t total = read16(at + ipv4::kLengthAt);
  if (total < header_bytes) return Drop::malformed;
  if (total > bytes.size()) return Drop::cut_short;
  if ((read16(at + ipv4::kFragmentAt) & ipv4::kFragmentMask) != 0) return Drop::fragment;
  packet.addresses.source = {read32(at + ipv4::kSourceAt)};
  packet.addresses.destination = {read32(at + ipv4::kDestinationAt)};
  const Bytes body(at + header_bytes, total - header_bytes);
  switch (read8(at + ipv4::kProtocolAt)) {
    case ipv4::kTcp: return parse_segment(at, body, verified, packet.segment);
    case ipv4::kIcmp: return parse_icmp(body, packet);
    default: return Drop::unsupported;
  }
}

MaybeDrop parse_arp(Bytes bytes, Packet& packet) {
  packet.segment = {};
  if (bytes.size() < arp::kBytes) return Drop::malformed;
  const std::uint16_t operation = read16(&bytes[arp::kOperationAt]);
  if (!bytes.starts_with(arp::kPreamble) ||
      (operation != arp::kRequest && operation != arp::kReply))
    return Drop::unsupported;
  packet.kind = operation == arp::kRequest ? Packet::Kind::arp_request : Packet::Kind::arp_reply;
  packet.addresses.source_mac = load<Mac>(&bytes[arp::kSenderMacAt]);
  packet.addresses.source = {read32(&bytes[arp::kSenderAt])};
  packet.addresses.destination = {read32(&bytes[arp::kTargetAt])};
  return {};
}

}  // namespace

std::optional<Drop> parse(Bytes frame, bool verified, Packet& packet) {
  // Only what a segment may leave out. Clearing it all costs as much as the rest of the parse.
  packet.kind = Packet::Kind::segment;
  packet.addresses.vlan = 0;
  packet.least_initial.reset();
  packet.segment.has_timestamps = false;
  packet.segment.timestamp = packet.segment.echo = {};
  packet.segment.offer = {};
  packet.segment.sack_count = 0;
  if (frame.size() < ethernet::kHeaderBytes + ethernet::kTagBytes) return Drop::malformed;
  packet.addresses.destination_mac = load<Mac>(frame.data());
  packet.addresses.source_mac = load<Mac>(&frame[ethernet::kSourceAt]);
  if (read16(&frame[ethernet::kTypeAt]) == ethernet::kTagged) {
    packet.addresses.vlan = read16(&frame[ethernet::kHeaderBytes]) & ethernet::kVlanMask;
    frame.remove_prefix(ethernet::kTagBytes);
  }
  const std::uint16_t type = read16(&frame[ethernet::kTypeAt]);
  frame.remove_prefix(ethernet::kHeaderBytes);
  if (type == ethernet::kIpv4) return parse_ipv4(frame, verified, packet);
  return type == ethernet::kArp ? parse_arp(frame, packet) : Drop::unsupported;
}

}  // namespace switchyard::tcp
