// Decodes and encodes PUBLISH in place, without allocating. Any thread.
#pragma once

#include <cstdint>
#include <string>

#include "dataplane/mqtt/frame.h"
#include "dataplane/mqtt/properties.h"
#include "dataplane/mqtt/text.h"
#include "dataplane/mqtt/wire.h"

namespace switchyard::mqtt {

inline constexpr std::uint8_t kRetainFlag = 0x01;
inline constexpr std::uint8_t kDuplicateFlag = 0x08;

constexpr Qos qos_of(std::uint8_t first_byte) { return static_cast<Qos>(first_byte >> 1 & 3); }

constexpr std::uint8_t publish_first_byte(Qos qos, bool retain, bool duplicate) {
  return static_cast<std::uint8_t>(first_byte_of(PacketType::publish) |
                                   static_cast<unsigned>(qos) << 1 | (retain ? kRetainFlag : 0) |
                                   (duplicate ? kDuplicateFlag : 0));
}

struct Publish {
  Bytes topic;
  Bytes payload;
  Qos qos = Qos::at_most_once;
  bool retain = false;
  bool duplicate = false;
  std::uint16_t packet_id = 0;
  Bytes properties;        // Encoded, without their length. Only MQTT 5 carries them.
  Bytes extra_properties;  // Encoded behind `properties`, so that a sender need not join the two.
};

// Splits a PUBLISH into its fields. False when they overrun the packet; nothing else is checked.
inline bool split_publish(const Frame& frame, Version version, Publish& publish) {
  Reader reader(frame.body());
  publish.qos = qos_of(frame.first_byte());
  publish.retain = (frame.first_byte() & kRetainFlag) != 0;
  publish.duplicate = (frame.first_byte() & kDuplicateFlag) != 0;
  publish.topic = reader.counted();
  publish.packet_id = publish.qos == Qos::at_most_once ? 0 : reader.u16();
  publish.properties = version == Version::v5 ? reader.properties() : Bytes{};
  publish.payload = reader.rest();
  return reader.ok();
}

// Checks a PUBLISH from a client. The topic may be empty only beside a topic alias.
Fault check_publish(const Publish& publish, std::size_t max_levels);

// Leaves out one of `publish.properties`, as `find_property` gave it, if there was one.
inline void omit_property(Publish& publish, const Property& omitted) {
  if (omitted.encoded.empty()) return;
  const auto before = static_cast<std::size_t>(omitted.encoded.data() - publish.properties.data());
  publish.extra_properties = publish.properties.substr(before + omitted.encoded.size());
  publish.properties = publish.properties.substr(0, before);
}

inline std::size_t remaining_length(const Publish& publish, Version version) {
  const std::size_t properties = publish.properties.size() + publish.extra_properties.size();
  return 2 + publish.topic.size() + (publish.qos == Qos::at_most_once ? 0 : 2) +
         (version == Version::v5 ? varint_size(properties) + properties : 0) +
         publish.payload.size();
}

// More than kMaxPacketSize when the packet cannot be encoded.
inline std::size_t encoded_size(const Publish& publish, Version version) {
  const std::size_t remaining = remaining_length(publish, version);
  return 1 + varint_size(remaining) + remaining;
}

// Writes all but the payload, which is the last field, and returns the end.
inline char* put_publish_head(char* to, const Publish& publish, Version version) {
  *to++ = static_cast<char>(publish_first_byte(publish.qos, publish.retain, publish.duplicate));
  to = put_varint(to, remaining_length(publish, version));
  to = put(put_u16(to, publish.topic.size()), publish.topic);
  if (publish.qos != Qos::at_most_once) to = put_u16(to, publish.packet_id);
  if (version != Version::v5) return to;
  to = put_varint(to, publish.properties.size() + publish.extra_properties.size());
  return put(put(to, publish.properties), publish.extra_properties);
}

inline char* put_publish(char* to, const Publish& publish, Version version) {
  return put(put_publish_head(to, publish, version), publish.payload);
}

std::string encode_publish(const Publish& publish, Version version);

// The fields of a PUBLISH that has already been checked.
inline Publish fields_of(Bytes packet, Version version) {
  Publish publish;
  split_publish(take_frame(packet), version, publish);
  return publish;
}

}  // namespace switchyard::mqtt
