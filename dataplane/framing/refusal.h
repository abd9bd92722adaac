// Why a layer below MQTT ends a connection. Any thread.
#pragma once

#include <cstdint>
#include <string_view>

namespace switchyard::framing {

enum class Refusal : std::uint8_t {
  proxy_not_listed,
  proxy_header_malformed,
  handshake_line_full,
  tls_handshake_failed,
  certificate_missing,
  certificate_untrusted,
  certificate_revoked,
  certificate_without_name,
  tls_record_bad,
  websocket_request_bad,
  websocket_request_too_large,
  websocket_frame_bad,
  replies_unread,
  count,
};

constexpr std::string_view name_of(Refusal refusal) {
  switch (refusal) {
    case Refusal::proxy_not_listed: return "proxy_not_listed";
    case Refusal::proxy_header_malformed: return "proxy_header_malformed";
    case Refusal::handshake_line_full: return "handshake_line_full";
    case Refusal::tls_handshake_failed: return "tls_handshake_failed";
    case Refusal::certificate_missing: return "certificate_missing";
    case Refusal::certificate_untrusted: return "certificate_untrusted";
    case Refusal::certificate_revoked: return "certificate_revoked";
    case Refusal::certificate_without_name: return "certificate_without_name";
    case Refusal::tls_record_bad: return "tls_record_bad";
    case Refusal::websocket_request_bad: return "websocket_request_bad";
    case Refusal::websocket_request_too_large: return "websocket_request_too_large";
    case Refusal::websocket_frame_bad: return "websocket_frame_bad";
    case Refusal::replies_unread: return "replies_unread";
    case Refusal::count: break;
  }
  return {};
}

struct Fault {
  Refusal refusal{};
  const char* detail = nullptr;  // Static text, and never the peer's. Null: there is no fault.

  explicit operator bool() const { return detail != nullptr; }
};

}  // namespace switchyard::framing
