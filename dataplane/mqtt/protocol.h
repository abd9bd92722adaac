// The vocabulary of MQTT 3.1, 3.1.1 and 5.0: versions, packet types and reason codes. Any thread.
#pragma once

#include <cstdint>
#include <string_view>

namespace switchyard::mqtt {

enum class Version : std::uint8_t { v31 = 3, v311 = 4, v5 = 5 };

enum class Qos : std::uint8_t { at_most_once = 0, at_least_once = 1, exactly_once = 2 };

enum class PacketType : std::uint8_t {
  reserved = 0,
  connect,
  connack,
  publish,
  puback,
  pubrec,
  pubrel,
  pubcomp,
  subscribe,
  suback,
  unsubscribe,
  unsuback,
  pingreq,
  pingresp,
  disconnect,
  auth,
};

// The MQTT 5 reason codes that the broker sends or acts on.
enum class Reason : std::uint8_t {
  success = 0x00,
  disconnect_with_will = 0x04,
  no_matching_subscribers = 0x10,
  no_subscription_existed = 0x11,
  unspecified_error = 0x80,
  malformed_packet = 0x81,
  protocol_error = 0x82,
  unsupported_protocol_version = 0x84,
  client_identifier_not_valid = 0x85,
  bad_user_name_or_password = 0x86,
  not_authorized = 0x87,
  server_unavailable = 0x88,
  server_busy = 0x89,
  server_shutting_down = 0x8B,
  bad_authentication_method = 0x8C,
  keep_alive_timeout = 0x8D,
  session_taken_over = 0x8E,
  topic_filter_invalid = 0x8F,
  topic_name_invalid = 0x90,
  packet_identifier_not_found = 0x92,
  receive_maximum_exceeded = 0x93,
  topic_alias_invalid = 0x94,
  packet_too_large = 0x95,
  quota_exceeded = 0x97,
  administrative_action = 0x98,
  payload_format_invalid = 0x99,
  use_another_server = 0x9C,
};

constexpr bool is_failure(Reason reason) { return reason >= Reason::unspecified_error; }

// The standard's name for a reason, such as "quota exceeded".
std::string_view name_of(Reason reason);

// What is wrong with a packet. Converts to false when nothing is.
struct [[nodiscard]] Fault {
  Reason reason = Reason::success;
  const char* detail = "";  // Static text, fit for a reason string or the log.

  explicit operator bool() const { return reason != Reason::success; }
};

constexpr Fault malformed(const char* detail) { return {Reason::malformed_packet, detail}; }
constexpr Fault protocol_error(const char* detail) { return {Reason::protocol_error, detail}; }

inline constexpr std::uint32_t kMaxRemainingLength = 268'435'455;
inline constexpr std::uint32_t kMaxPacketSize = kMaxRemainingLength + 5;
inline constexpr std::uint32_t kSessionNeverExpires = 0xFFFF'FFFF;

enum class RetainHandling : std::uint8_t { always = 0, if_new = 1, never = 2 };

// The options byte of one filter in a SUBSCRIBE.
struct SubscriptionOptions {
  static constexpr std::uint8_t kNoLocal = 0x04;
  static constexpr std::uint8_t kRetainAsPublished = 0x08;

  std::uint8_t bits = 0;

  Qos qos() const { return static_cast<Qos>(bits & 3); }
  bool no_local() const { return (bits & kNoLocal) != 0; }
  bool retain_as_published() const { return (bits & kRetainAsPublished) != 0; }
  RetainHandling retain_handling() const { return static_cast<RetainHandling>(bits >> 4 & 3); }
};

}  // namespace switchyard::mqtt
