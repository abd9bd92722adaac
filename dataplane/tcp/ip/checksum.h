// The Internet checksum of RFC 1071. Sums are in the byte order of the wire, and so are stored as
// they are. Any thread.
#pragma once

#include <cstdint>

#include "dataplane/tcp/ip/layout.h"

namespace switchyard::tcp {

// The one's complement sum of `start` and the bytes. Over a correct header it is kCorrectSum.
inline std::uint16_t sum_of(Bytes bytes, std::uint64_t start = 0) {
  const char* at = bytes.data();
  std::size_t left = bytes.size();
  __uint128_t even = start;
  __uint128_t odd = 0;
  for (; left >= 16; at += 16, left -= 16) {
    even += load<std::uint64_t>(at);
    odd += load<std::uint64_t>(at + 8);
  }
  for (; left >= 4; at += 4, left -= 4) even += load<std::uint32_t>(at);
  if ((left & 2) != 0) odd += load<std::uint16_t>(at);
  if ((left & 1) != 0) odd += le16toh(read8(at + left - 1));
  even += odd;
  const auto low = static_cast<std::uint64_t>(even);
  std::uint64_t sum = (low >> 32) + (low & 0xFFFF'FFFF) + static_cast<std::uint64_t>(even >> 64);
  for (int fold = 0; fold < 3; ++fold) sum = (sum >> 16) + (sum & 0xFFFF);
  return static_cast<std::uint16_t>(sum);
}

inline constexpr std::uint16_t kCorrectSum = 0xFFFF;

// RFC 9293 3.1: the addresses, protocol and length that TCP's checksum also covers.
inline std::uint64_t pseudo_header_sum(const char* ip_header, std::size_t segment_bytes) {
  return std::uint64_t{load<std::uint32_t>(ip_header + ipv4::kSourceAt)} +
         load<std::uint32_t>(ip_header + ipv4::kDestinationAt) + htobe16(ipv4::kTcp) +
         htobe16(static_cast<std::uint16_t>(segment_bytes));
}

}  // namespace switchyard::tcp
