// Where the fields of each header lie, and access to them in network byte order. Any thread.
#pragma once

#include <endian.h>

#include <cstdint>

#include "dataplane/base/bytes.h"

namespace switchyard::tcp {

inline std::uint8_t read8(const char* from) { return static_cast<std::uint8_t>(*from); }
inline std::uint16_t read16(const char* from) { return be16toh(load<std::uint16_t>(from)); }
inline std::uint32_t read32(const char* from) { return be32toh(load<std::uint32_t>(from)); }

// Each returns the end of what it wrote.
inline char* write8(char* to, std::size_t value) {
  *to = static_cast<char>(value);
  return to + 1;
}
inline char* write16(char* to, std::size_t value) {
  const std::uint16_t swapped = htobe16(static_cast<std::uint16_t>(value));
  return put(to, bytes_of(swapped));
}
inline char* write32(char* to, std::uint32_t value) {
  const std::uint32_t swapped = htobe32(value);
  return put(to, bytes_of(swapped));
}

namespace ethernet {
inline constexpr std::size_t kSourceAt = 6, kTypeAt = 12, kHeaderBytes = 14, kTagBytes = 4;
inline constexpr std::size_t kSmallestFrame = 60;
inline constexpr std::uint16_t kIpv4 = 0x0800, kArp = 0x0806, kTagged = 0x8100, kVlanMask = 0xFFF;
}  // namespace ethernet

namespace arp {
// Ethernet, IPv4, and the sizes of their addresses.
inline constexpr Bytes kPreamble{"\0\1\x08\0\6\4", 6};
inline constexpr std::size_t kOperationAt = 6, kSenderMacAt = 8, kSenderAt = 14, kTargetAt = 24;
inline constexpr std::size_t kBytes = 28;
inline constexpr std::uint16_t kRequest = 1, kReply = 2;
}  // namespace arp

namespace ipv4 {
inline constexpr std::size_t kLengthAt = 2, kFragmentAt = 6, kProtocolAt = 9, kChecksumAt = 10;
inline constexpr std::size_t kSourceAt = 12, kDestinationAt = 16, kHeaderBytes = 20;
inline constexpr std::uint16_t kDontFragment = 0x4000, kFragmentMask = 0x3FFF;
inline constexpr std::uint8_t kIcmp = 1, kTcp = 6;
}  // namespace ipv4

namespace icmp {
inline constexpr std::size_t kChecksumAt = 2, kRestAt = 4, kMtuAt = 6, kHeaderBytes = 8;
inline constexpr std::uint8_t kEchoReply = 0, kUnreachable = 3, kEchoRequest = 8;
inline constexpr std::uint8_t kFragmentationNeeded = 4;
}  // namespace icmp

namespace header {
inline constexpr std::size_t kSequenceAt = 4, kAcknowledgementAt = 8, kOffsetAt = 12, kFlagsAt = 13;
inline constexpr std::size_t kWindowAt = 14, kChecksumAt = 16, kBytes = 20;
}  // namespace header

namespace option {
inline constexpr std::uint8_t kEnd = 0, kPadding = 1, kMss = 2, kWindowScale = 3;
inline constexpr std::uint8_t kSackPermitted = 4, kSack = 5, kTimestamps = 8;
inline constexpr std::size_t kTimestampsBytes = 12;  // With their padding.
inline constexpr std::size_t kSackBlockBytes = 8;
}  // namespace option

}  // namespace switchyard::tcp
