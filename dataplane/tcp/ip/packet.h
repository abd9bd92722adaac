// The fields of a frame, and the parser that checks and reads them. Any thread.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "dataplane/base/bytes.h"
#include "dataplane/tcp/ip/address.h"
#include "dataplane/tcp/ip/counters.h"
#include "dataplane/tcp/ip/sequence.h"

namespace switchyard::tcp {

inline constexpr std::uint8_t kFin = 1, kSyn = 2, kReset = 4, kPush = 8, kAck = 16;

// The options that only a SYN carries.
struct SynOptions {
  static constexpr std::uint8_t kUnscaled = 15;

  std::uint16_t mss = 0;  // 0: not given.
  std::uint8_t window_shift = kUnscaled;
  bool sack = false;
};

struct Segment {
  bool has(std::uint8_t flag) const { return (flags & flag) != 0; }
  // In sequence numbers, of which a SYN and a FIN each take one.
  std::uint32_t length() const {
    return static_cast<std::uint32_t>(payload.size()) + (has(kSyn) ? 1 : 0) + (has(kFin) ? 1 : 0);
  }
  std::span<const Range> sacks() const { return {sack_blocks.data(), sack_count}; }

  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  Sequence sequence;
  Sequence acknowledgement;
  std::uint16_t window = 0;
  std::uint8_t flags = 0;
  bool has_timestamps = false;
  Sequence timestamp;
  Sequence echo;
  SynOptions offer;
  std::uint8_t sack_count = 0;
  std::array<Range, 4> sack_blocks;
  Bytes payload;
};

// Ethernet's and IP's addresses. For ARP, the sender's and the target's.
struct FrameAddresses {
  Mac source_mac;
  Mac destination_mac;
  std::uint16_t vlan = 0;  // 0: untagged.
  Address source;
  Address destination;
};

struct Packet {
  enum class Kind : std::uint8_t {
    segment,
    arp_request,
    arp_reply,
    echo_request,  // `segment.payload` is all that follows the ICMP checksum.
    // An ICMP error. `addresses.source` and `segment` say where the segment that caused it was
    // going, as if it had come from there, and give that segment's sequence number.
    too_big,
  };

  Flow flow() const { return {addresses.source, segment.source_port, segment.destination_port}; }

  Kind kind = Kind::segment;
  std::uint16_t mtu = 0;  // Of `too_big`.
  FrameAddresses addresses;
  Segment segment;
  // For a SYN that has ended a TIME-WAIT, perhaps on another shard: the first number left unused.
  std::optional<Sequence> least_initial;
};

// Returns why the frame is of no use, or nothing. `packet` then points into the frame. With
// `verified`, the device has found TCP's checksum correct.
std::optional<Drop> parse(Bytes frame, bool verified, Packet& packet);

}  // namespace switchyard::tcp
