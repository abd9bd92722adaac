#include "dataplane/mqtt/client_packets.h"

namespace switchyard::mqtt {

std::string encode_connect(const Connect& connect) {
  const bool v5 = connect.version == Version::v5;
  unsigned flags = (connect.clean_start ? kCleanStart : 0) | (connect.password ? kPassword : 0) |
                   (connect.username ? kUsername : 0);
  if (connect.will) {
    flags |= kWill | static_cast<unsigned>(connect.will->qos) << 3 |
             (connect.will->retain ? kWillRetain : 0);
  }

  Writer body;
  body.counted(connect.version == Version::v31 ? "MQIsdp" : "MQTT").u8(connect.version);
  body.u8(flags).u16(connect.keep_alive_seconds);
  if (v5) body.properties(connect.properties);
  body.counted(connect.client_id);
  if (connect.will) {
    if (v5) body.properties(connect.will->properties);
    body.counted(connect.will->topic).counted(connect.will->payload);
  }
  if (connect.username) body.counted(*connect.username);
  if (connect.password) body.counted(*connect.password);
  return body.packet(first_byte_of(PacketType::connect));
}

std::string encode_filter_list(PacketType type, Version version, std::uint16_t packet_id,
                               std::span<const FilterRequest> requests, Bytes properties) {
  Writer body;
  body.u16(packet_id);
  if (version == Version::v5) body.properties(properties);
  for (const FilterRequest& request : requests) {
    body.counted(request.filter);
    if (type == PacketType::subscribe) body.u8(request.options.bits);
  }
  return body.packet(first_byte_of(type));
}

std::optional<Connack> decode_connack(const Frame& frame, Version version) {
  constexpr Reason kReasonOfReturnCode[] = {Reason::success,
                                            Reason::unsupported_protocol_version,
                                            Reason::client_identifier_not_valid,
                                            Reason::server_unavailable,
                                            Reason::bad_user_name_or_password,
                                            Reason::not_authorized};
  Reader reader(frame.body());
  Connack connack;
  connack.session_present = (reader.u8() & 1) != 0;
  const std::uint8_t code = reader.u8();
  // A broker that lacks MQTT 5 refuses it in the older form.
  if (version == Version::v5 && !reader.empty()) connack.properties = reader.properties();
  connack.reason =
      code < std::size(kReasonOfReturnCode) ? kReasonOfReturnCode[code] : static_cast<Reason>(code);
  if (frame.type() != PacketType::connack || !reader.ok()) return std::nullopt;
  return connack;
}

std::optional<FilterAck> decode_filter_ack(const Frame& frame, Version version) {
  Reader reader(frame.body());
  FilterAck ack;
  ack.packet_id = reader.u16();
  if (version == Version::v5) ack.properties = reader.properties();
  ack.reasons = reader.rest();
  if (!reader.ok()) return std::nullopt;
  return ack;
}

}  // namespace switchyard::mqtt
