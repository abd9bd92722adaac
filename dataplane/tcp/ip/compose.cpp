#include "dataplane/tcp/ip/compose.h"

#include "dataplane/tcp/ip/checksum.h"

namespace switchyard::tcp {
namespace {

constexpr std::uint8_t kTimeToLive = 64;

char* write_ethernet(char* to, const FrameAddresses& addresses, std::uint16_t type) {
  to = put(put(to, bytes_of(addresses.destination_mac)), bytes_of(addresses.source_mac));
  if (addresses.vlan != 0) to = write16(write16(to, ethernet::kTagged), addresses.vlan);
  return write16(to, type);
}

void store_checksum(char* field, std::uint16_t sum) {
  put(field, bytes_of(static_cast<std::uint16_t>(~sum)));
}

// Sums a header as it writes it. Reading back what was just written in pieces would stall.
struct Words {
  void add(std::uint32_t word) {
    to = write32(to, word);
    sum += htobe32(word);
  }
  void add(std::size_t high, std::size_t low) { add(static_cast<std::uint32_t>(high << 16 | low)); }

  char* to;
  std::uint64_t sum = 0;
};

// RFC 6864: a datagram that may not be fragmented needs no identification.
void write_ipv4(char* header, const char* end, const FrameAddresses& addresses,
                std::uint8_t protocol) {
  Words words{header};
  words.add(0x4500, end - header);
  words.add(ipv4::kDontFragment);
  words.add(kTimeToLive << 8 | protocol, 0);
  words.add(addresses.source.bits);
  words.add(addresses.destination.bits);
  store_checksum(header + ipv4::kChecksumAt, sum_of({}, words.sum));
}

// Padding goes in front of each option, so that it ends on a word.
void write_options(Words& words, const Segment& segment) {
  constexpr std::size_t kPadding = option::kPadding << 8 | option::kPadding;
  if (segment.has(kSyn)) [[unlikely]] {
    const SynOptions& offer = segment.offer;
    if (offer.mss != 0) words.add(option::kMss << 8 | 4, offer.mss);
    if (offer.sack) words.add(kPadding, option::kSackPermitted << 8 | 2);
    if (offer.window_shift != SynOptions::kUnscaled)
      words.add(option::kPadding << 8 | option::kWindowScale, 3 << 8 | offer.window_shift);
  }
  if (segment.has_timestamps) {
    words.add(kPadding, option::kTimestamps << 8 | 10);
    words.add(segment.timestamp.value);
    words.add(segment.echo.value);
  }
  if (segment.sack_count == 0) return;
  words.add(kPadding, option::kSack << 8 | (2 + segment.sack_count * option::kSackBlockBytes));
  for (const Range block : segment.sacks()) {
    words.add(block.begin.value);
    words.add(block.end.value);
  }
}

std::size_t padded(char* frame, char* end) {
  const auto size = static_cast<std::size_t>(end - frame);
  if (size >= ethernet::kSmallestFrame) return size;
  std::memset(end, 0, ethernet::kSmallestFrame - size);
  return ethernet::kSmallestFrame;
}

}  // namespace

std::size_t compose_segment(char* frame, const FrameAddresses& addresses, const Segment& segment,
                            bool offloaded) {
  char* const ip = write_ethernet(frame, addresses, ethernet::kIpv4);
  char* const tcp = ip + ipv4::kHeaderBytes;
  Words options{tcp + header::kBytes};
  write_options(options, segment);
  char* const end = put(options.to, segment.payload);
  write_ipv4(ip, end, addresses, ipv4::kTcp);

  Words words{tcp, options.sum};
  words.add(segment.source_port, segment.destination_port);
  words.add(segment.sequence.value);
  words.add(segment.acknowledgement.value);
  words.add((options.to - tcp) / 4 << 12 | segment.flags, segment.window);
  words.add(0);
  const std::uint64_t pseudo = pseudo_header_sum(ip, end - tcp);
  if (offloaded) {
    put(tcp + header::kChecksumAt, bytes_of(sum_of({}, pseudo)));
  } else {
    store_checksum(tcp + header::kChecksumAt, sum_of(segment.payload, pseudo + words.sum));
  }
  return padded(frame, end);
}

std::size_t compose_arp(char* frame, const FrameAddresses& addresses, std::uint16_t operation) {
  const Mac target = operation == arp::kReply ? addresses.destination_mac : Mac{};
  char* to = put(write_ethernet(frame, addresses, ethernet::kArp), arp::kPreamble);
  to = write32(put(write16(to, operation), bytes_of(addresses.source_mac)), addresses.source.bits);
  return padded(frame, write32(put(to, bytes_of(target)), addresses.destination.bits));
}

std::size_t compose_icmp(char* frame, const FrameAddresses& addresses, std::uint8_t type,
                         std::uint8_t code, Bytes rest) {
  char* const ip = write_ethernet(frame, addresses, ethernet::kIpv4);
  char* const message = ip + ipv4::kHeaderBytes;
  char* const end = put(write16(write8(write8(message, type), code), 0), rest);
  write_ipv4(ip, end, addresses, ipv4::kIcmp);
  store_checksum(message + icmp::kChecksumAt, sum_of({message, icmp::kRestAt + rest.size()}));
  return padded(frame, end);
}

std::size_t sack_option_bytes(std::size_t blocks) {
  return blocks == 0 ? 0 : 4 + blocks * option::kSackBlockBytes;
}

}  // namespace switchyard::tcp
