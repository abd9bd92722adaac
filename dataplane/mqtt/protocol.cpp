#include "dataplane/mqtt/protocol.h"

namespace switchyard::mqtt {

std::string_view name_of(Reason reason) {
  switch (reason) {
    case Reason::success: return "success";
    case Reason::disconnect_with_will: return "disconnect with will";
    case Reason::no_matching_subscribers: return "no matching subscribers";
    case Reason::no_subscription_existed: return "no subscription existed";
    case Reason::unspecified_error: return "unspecified error";
    case Reason::malformed_packet: return "malformed packet";
    case Reason::protocol_error: return "protocol error";
    case Reason::unsupported_protocol_version: return "unsupported protocol version";
    case Reason::client_identifier_not_valid: return "client identifier not valid";
    case Reason::bad_user_name_or_password: return "bad user name or password";
    case Reason::not_authorized: return "not authorized";
    case Reason::server_unavailable: return "server unavailable";
    case Reason::server_busy: return "server busy";
    case Reason::server_shutting_down: return "server shutting down";
    case Reason::bad_authentication_method: return "bad authentication method";
    case Reason::keep_alive_timeout: return "keep alive timeout";
    case Reason::session_taken_over: return "session taken over";
    case Reason::topic_filter_invalid: return "topic filter invalid";
    case Reason::topic_name_invalid: return "topic name invalid";
    case Reason::packet_identifier_not_found: return "packet identifier not found";
    case Reason::receive_maximum_exceeded: return "receive maximum exceeded";
    case Reason::topic_alias_invalid: return "topic alias invalid";
    case Reason::packet_too_large: return "packet too large";
    case Reason::quota_exceeded: return "quota exceeded";
    case Reason::administrative_action: return "administrative action";
    case Reason::payload_format_invalid: return "payload format invalid";
    case Reason::use_another_server: return "use another server";
  }
  return "unknown reason";
}

}  // namespace switchyard::mqtt
