// Encodes what a broker sends, PUBLISH apart. Any thread.
#pragma once

#include <cstdint>
#include <string>

#include "dataplane/mqtt/frame.h"
#include "dataplane/mqtt/wire.h"

namespace switchyard::mqtt {

inline constexpr Bytes kPingresp{"\xD0\x00", 2};
inline constexpr std::size_t kMaxShortAckSize = 5;

constexpr std::size_t ack_size(Version version, Reason reason) {
  return version == Version::v5 && reason != Reason::success ? 5 : 4;
}

// PUBACK, PUBREC, PUBREL or PUBCOMP without properties. Before MQTT 5 the reason is left out.
inline char* put_ack(char* to, PacketType type, std::uint16_t packet_id, Version version,
                     Reason reason = Reason::success) {
  const bool with_reason = ack_size(version, reason) == kMaxShortAckSize;
  *to++ = static_cast<char>(first_byte_of(type));
  *to++ = with_reason ? 3 : 2;
  to = put_u16(to, packet_id);
  if (with_reason) *to++ = static_cast<char>(reason);
  return to;
}

// A reason string as an encoded property, or nothing for an empty text.
std::string reason_string(Bytes text);

// An MQTT 5 acknowledgement with properties.
std::string encode_ack(PacketType type, std::uint16_t packet_id, Reason reason, Bytes properties);

// Empty when the client's version has no return code for `reason`: the connection is just closed.
std::string encode_connack(Version version, Reason reason, bool session_present, Bytes properties);

// SUBACK or UNSUBACK. `reasons` has one MQTT 5 reason code for each filter.
std::string encode_filter_ack(PacketType type, Version version, std::uint16_t packet_id,
                              Bytes reasons, Bytes properties);

// Only MQTT 5 lets a broker send this.
std::string encode_disconnect(Reason reason, Bytes properties);

}  // namespace switchyard::mqtt
