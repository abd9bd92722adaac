#include "dataplane/tcp/compose.h"

#include "dataplane/tcp/checksum.h"

namespace switchyard::tcp {
namespace {

constexpr std::uint8_t kTimeToLive = 64;

char* write_ethernet(char* to, const Envelope& envelope, std::uint16_t type) {
  to = put(put(to, bytes_of(envelope.destination_mac)), bytes_of(envelope.source_mac));
  if (envelope.vlan != 0) to = write16(write16(to, ethernet::kTagged), envelope.vlan);
  return write16(to, type);
}

void store_checksum(char* field, std::uint16_t sum) {
  put(field, bytes_of(static_cast<std::uint16_t>(~sum)));
}

// RFC 6864: a datagram that may not be fragmented needs no identification.
void write_ipv4(char* header, const char* end, const Envelope& envelope, std::uint8_t protocol) {
  char* to = write16(write16(header, 0x4500), end - header);
  to = write32(to, ipv4::kDontFragment);
  to = write16(write8(write8(to, kTimeToLive), protocol), 0);
  write32(write32(to, envelope.source.bits), envelope.destination.bits);
  store_checksum(header + ipv4::kChecksumAt, sum_of({header, ipv4::kHeaderBytes}));
}

// Padding goes in front, so that the option ends on a word.
char* begin_option(char* to, std::uint8_t kind, std::size_t body_bytes) {
  for (std::size_t size = 2 + body_bytes; size % 4 != 0; ++size) to = write8(to, option::kPadding);
  return write8(write8(to, kind), 2 + body_bytes);
}

char* write_options(char* to, const Segment& segment) {
  if (segment.has(kSyn)) [[unlikely]] {
    const Offer& offer = segment.offer;
    if (offer.mss != 0) to = write16(begin_option(to, option::kMss, 2), offer.mss);
    if (offer.sack) to = begin_option(to, option::kSackPermitted, 0);
    if (offer.window_shift != Offer::kUnscaled)
      to = write8(begin_option(to, option::kWindowScale, 1), offer.window_shift);
  }
  if (segment.has_timestamps) {
    to = begin_option(to, option::kTimestamps, 8);
    to = write32(write32(to, segment.timestamp.value), segment.echo.value);
  }
  if (segment.sack_count != 0) {
    to = begin_option(to, option::kSack, segment.sack_count * option::kSackBlockBytes);
    for (const Range block : segment.sacks())
      to = write32(write32(to, block.begin.value), block.end.value);
  }
  return to;
}

std::size_t padded(char* frame, char* end) {
  const auto size = static_cast<std::size_t>(end - frame);
  if (size >= ethernet::kSmallestFrame) return size;
  std::memset(end, 0, ethernet::kSmallestFrame - size);
  return ethernet::kSmallestFrame;
}

}  // namespace

std::size_t compose_segment(char* frame, const Envelope& envelope, const Segment& segment,
                            bool offloaded) {
  char* const ip = write_ethernet(frame, envelope, ethernet::kIpv4);
  char* const tcp = ip + ipv4::kHeaderBytes;
  char* const payload = write_options(tcp + header::kBytes, segment);
  char* const end = put(payload, segment.payload);
  write_ipv4(ip, end, envelope, ipv4::kTcp);

  char* to = write16(write16(tcp, segment.source_port), segment.destination_port);
  to = write32(write32(to, segment.sequence.value), segment.acknowledgement.value);
  to = write8(write8(to, (payload - tcp) / 4 << 4), segment.flags);
  write32(write16(to, segment.window), 0);
  const auto size = static_cast<std::size_t>(end - tcp);
  const std::uint64_t pseudo = pseudo_header_sum(ip, size);
  if (offloaded) {
    put(tcp + header::kChecksumAt, bytes_of(sum_of({}, pseudo)));
  } else {
    store_checksum(tcp + header::kChecksumAt, sum_of({tcp, size}, pseudo));
  }
  return padded(frame, end);
}

std::size_t compose_arp(char* frame, const Envelope& envelope, std::uint16_t operation) {
  const Mac target = operation == arp::kReply ? envelope.destination_mac : Mac{};
  char* to = put(write_ethernet(frame, envelope, ethernet::kArp), arp::kPreamble);
  to = write32(put(write16(to, operation), bytes_of(envelope.source_mac)), envelope.source.bits);
  return padded(frame, write32(put(to, bytes_of(target)), envelope.destination.bits));
}

std::size_t compose_icmp(char* frame, const Envelope& envelope, std::uint8_t type,
                         std::uint8_t code, Bytes rest) {
  char* const ip = write_ethernet(frame, envelope, ethernet::kIpv4);
  char* const message = ip + ipv4::kHeaderBytes;
  char* const end = put(write16(write8(write8(message, type), code), 0), rest);
  write_ipv4(ip, end, envelope, ipv4::kIcmp);
  store_checksum(message + icmp::kChecksumAt, sum_of({message, icmp::kRestAt + rest.size()}));
  return padded(frame, end);
}

std::size_t sack_option_bytes(std::size_t blocks) {
  return blocks == 0 ? 0 : 4 + blocks * option::kSackBlockBytes;
}

}  // namespace switchyard::tcp
