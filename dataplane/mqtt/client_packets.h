// The client's half of the codec: what only a client encodes or decodes. Any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "dataplane/mqtt/decode.h"

namespace switchyard::mqtt {

inline constexpr Bytes kPingreq{"\xC0\x00", 2};
inline constexpr Bytes kNormalDisconnect{"\xE0\x00", 2};

std::string encode_connect(const Connect& connect);

// SUBSCRIBE or UNSUBSCRIBE.
std::string encode_filter_list(PacketType type, Version version, std::uint16_t packet_id,
                               std::span<const FilterRequest> requests, Bytes properties = {});

struct Connack {
  bool session_present = false;
  Reason reason = Reason::success;  // An older version's return code is translated.
  Bytes properties;
};

std::optional<Connack> decode_connack(const Frame& frame, Version version);

// SUBACK or UNSUBACK.
struct FilterAck {
  std::uint16_t packet_id = 0;
  Bytes reasons;
  Bytes properties;
};

std::optional<FilterAck> decode_filter_ack(const Frame& frame, Version version);

}  // namespace switchyard::mqtt
