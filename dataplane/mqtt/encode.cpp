#include "dataplane/mqtt/encode.h"

#include <optional>

#include "dataplane/mqtt/properties.h"

namespace switchyard::mqtt {
namespace {

// Section 3.2.2.3 of MQTT 3.1.1.
std::optional<std::uint8_t> return_code_of(Reason reason) {
  switch (reason) {
    case Reason::success: return 0;
    case Reason::unsupported_protocol_version: return 1;
    case Reason::client_identifier_not_valid: return 2;
    case Reason::server_unavailable:
    case Reason::server_busy:
    case Reason::use_another_server:
    case Reason::quota_exceeded: return 3;
    case Reason::bad_user_name_or_password: return 4;
    case Reason::not_authorized: return 5;
    default: return std::nullopt;
  }
}

}  // namespace

std::string reason_string(Bytes text) {
  return text.empty() ? std::string()
                      : Writer().u8(PropertyId::reason_string).counted(text).bytes();
}

std::string encode_ack(PacketType type, std::uint16_t packet_id, Reason reason, Bytes properties) {
  return Writer().u16(packet_id).u8(reason).properties(properties).packet(first_byte_of(type));
}

std::string encode_connack(Version version, Reason reason, bool session_present, Bytes properties) {
  Writer body;
  // In MQTT 3.1 the flags byte is reserved.
  body.u8(session_present && version != Version::v31);
  if (version == Version::v5) {
    body.u8(reason).properties(properties);
  } else if (const std::optional<std::uint8_t> code = return_code_of(reason)) {
    body.u8(*code);
  } else {
    return {};
  }
  return body.packet(first_byte_of(PacketType::connack));
}

std::string encode_filter_ack(PacketType type, Version version, std::uint16_t packet_id,
                              Bytes reasons, Bytes properties) {
  Writer body;
  body.u16(packet_id);
  if (version == Version::v5) {
    body.properties(properties).raw(reasons);
  } else if (type == PacketType::suback) {
    for (const char code : reasons) {
      const auto reason = static_cast<Reason>(code);
      body.u8(is_failure(reason) ? Reason::unspecified_error : reason);
    }
  }
  return body.packet(first_byte_of(type));
}

std::string encode_disconnect(Reason reason, Bytes properties) {
  return Writer().u8(reason).properties(properties).packet(first_byte_of(PacketType::disconnect));
}

}  // namespace switchyard::mqtt
