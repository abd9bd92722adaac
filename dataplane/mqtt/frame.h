// Finds where packets begin and end in a stream of bytes. Any thread.
#pragma once

#include <cstdint>

#include "dataplane/base/bytes.h"
#include "dataplane/mqtt/protocol.h"

namespace switchyard::mqtt {

inline constexpr std::size_t kMaxHeaderSize = 5;

constexpr std::uint8_t first_byte_of(PacketType type) {
  // MQTT-2.1.3-1: these three carry the flags 0010, and the others none.
  const bool flagged = type == PacketType::pubrel || type == PacketType::subscribe ||
                       type == PacketType::unsubscribe;
  return static_cast<std::uint8_t>(static_cast<unsigned>(type) << 4 | (flagged ? 2U : 0U));
}

// One whole packet.
struct Frame {
  Bytes packet;
  std::uint32_t header_size = 0;

  std::uint8_t first_byte() const { return static_cast<std::uint8_t>(packet[0]); }
  PacketType type() const { return static_cast<PacketType>(first_byte() >> 4); }
  bool has_shortest_length() const { return header_size == 2 || packet[header_size - 1] != 0; }
  Bytes body() const { return {packet.data() + header_size, packet.size() - header_size}; }
};

// What the fixed header at the start of some bytes says.
struct Header {
  static constexpr std::uint32_t kUnknown = 0;      // The length has not all arrived.
  static constexpr std::uint32_t kMalformed = ~0U;  // The length runs past four bytes.

  std::uint32_t size = 0;
  std::uint32_t packet_size = kUnknown;

  bool whole_in(Bytes bytes) const {
    return packet_size != kUnknown && packet_size <= bytes.size();
  }
  Frame frame_in(Bytes bytes) const { return {{bytes.data(), packet_size}, size}; }
};

inline Header read_header(Bytes bytes) {
  if (bytes.size() >= 2 && static_cast<std::uint8_t>(bytes[1]) < 0x80) [[likely]] {
    return {2, 2U + static_cast<std::uint8_t>(bytes[1])};
  }
  std::uint32_t remaining = 0;
  for (std::uint32_t at = 1; at < kMaxHeaderSize; ++at) {
    if (at >= bytes.size()) return {};
    const auto byte = static_cast<std::uint8_t>(bytes[at]);
    remaining |= (byte & 0x7FU) << 7 * (at - 1);
    if (byte < 0x80) return {at + 1, at + 1 + remaining};
  }
  return {0, Header::kMalformed};
}

// Removes the first packet from bytes that are known to start with a whole one.
inline Frame take_frame(Bytes& packets) {
  const Frame frame = read_header(packets).frame_in(packets);
  packets.remove_prefix(frame.packet.size());
  return frame;
}

}  // namespace switchyard::mqtt
