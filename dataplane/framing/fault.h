// Why a layer below MQTT ends a connection. Any thread.
#pragma once

#include <cstdint>
#include <string_view>

namespace switchyard::framing {

enum class RejectReason : std::uint8_t {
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

constexpr std::string_view name_of(RejectReason reason) {
  switch (reason) {
    case RejectReason::proxy_not_listed: return "proxy_not_listed";
    case RejectReason::proxy_header_malformed: return "proxy_header_malformed";
    case RejectReason::handshake_line_full: return "handshake_line_full";
    case RejectReason::tls_handshake_failed: return "tls_handshake_failed";
    case RejectReason::certificate_missing: return "certificate_missing";
    case RejectReason::certificate_untrusted: return "certificate_untrusted";
    case RejectReason::certificate_revoked: return "certificate_revoked";
    case RejectReason::certificate_without_name: return "certificate_without_name";
    case RejectReason::tls_record_bad: return "tls_record_bad";
    case RejectReason::websocket_request_bad: return "websocket_request_bad";
    case RejectReason::websocket_request_too_large: return "websocket_request_too_large";
    case RejectReason::websocket_frame_bad: return "websocket_frame_bad";
    case RejectReason::replies_unread: return "replies_unread";
    case RejectReason::count: break;
  }
  return {};
}

struct LayerFault {
  RejectReason reason{};
  const char* detail = nullptr;  // Static text, and never the peer's. Null: there is no fault.

  explicit operator bool() const { return detail != nullptr; }
};

}  // namespace switchyard::framing
