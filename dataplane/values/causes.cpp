#include "dataplane/values/causes.h"

#include <iterator>

namespace switchyard {
namespace {

using mqtt::Reason;

struct Closing {
  std::string_view name;
  Reason reason;
};

// Both tables are in the order of their enums.
constexpr Closing kClosings[] = {
    {"client_disconnected", Reason::success},
    {"connection_lost", Reason::success},
    {"taken_over", Reason::session_taken_over},
    {"shutting_down", Reason::server_shutting_down},
    {"connect_timeout", Reason::success},
    {"keep_alive_timeout", Reason::keep_alive_timeout},
    {"malformed_packet", Reason::malformed_packet},
    {"protocol_error", Reason::protocol_error},
    {"packet_too_large", Reason::packet_too_large},
    {"topic_name_invalid", Reason::topic_name_invalid},
    {"topic_alias_invalid", Reason::topic_alias_invalid},
    {"receive_maximum_exceeded", Reason::receive_maximum_exceeded},
    {"unsupported_protocol_version", Reason::unsupported_protocol_version},
    {"client_id_invalid", Reason::client_identifier_not_valid},
    {"bad_authentication_method", Reason::bad_authentication_method},
    {"not_authorized", Reason::not_authorized},
    {"too_many_connections", Reason::quota_exceeded},
    {"too_many_sessions", Reason::quota_exceeded},
    {"memory_exhausted", Reason::quota_exceeded},
    {"queue_overflow", Reason::quota_exceeded},
    {"hold_timeout", Reason::quota_exceeded},
    {"held_too_long", Reason::server_busy},
    {"publish_refused", Reason::quota_exceeded},
    {"retained_walk_overrun", Reason::quota_exceeded},
    {"bad_user_name_or_password", Reason::bad_user_name_or_password},
    {"too_many_logins", Reason::server_busy},
    {"access_revoked", Reason::not_authorized},
    {"administrative_action", Reason::administrative_action},
    {"storage_unavailable", Reason::quota_exceeded},
    {"consumer_stalled", Reason::quota_exceeded},
    {"will_topic_rejected", Reason::topic_name_invalid},
    {"will_payload_rejected", Reason::payload_format_invalid},
    {"node_draining", Reason::use_another_server},
    {"session_unavailable", Reason::server_busy},
    {"partition_unavailable", Reason::server_busy},
};
static_assert(std::size(kClosings) == static_cast<std::size_t>(CloseCause::count));

constexpr std::string_view kDrops[] = {
    "queue_full",
    "queue_evicted",
    "refused",
    "offline",
    "expired",
    "too_large",
    "session_ended",
    "connection_ended",
    "no_group_member",
    "not_authorized",
    "retained_no_memory",
    "storage_unavailable",
    "namespace_full",
    "damaged",
    "dead_letter_unpublished",
    "view_removed",
    "rejected",
    "node_unreachable",
    "partition_unavailable",
};
static_assert(std::size(kDrops) == static_cast<std::size_t>(DropCause::count));

}  // namespace

std::string_view name_of(CloseCause cause) {
  return kClosings[static_cast<std::size_t>(cause)].name;
}

std::string_view name_of(DropCause cause) { return kDrops[static_cast<std::size_t>(cause)]; }

Reason reason_of(CloseCause cause) { return kClosings[static_cast<std::size_t>(cause)].reason; }

CloseCause cause_of(mqtt::Fault fault) {
  switch (fault.reason) {
    case Reason::malformed_packet: return CloseCause::malformed_packet;
    case Reason::topic_name_invalid: return CloseCause::topic_name_invalid;
    case Reason::topic_alias_invalid: return CloseCause::topic_alias_invalid;
    case Reason::packet_too_large: return CloseCause::packet_too_large;
    case Reason::unsupported_protocol_version: return CloseCause::unsupported_protocol_version;
    default: return CloseCause::protocol_error;
  }
}

}  // namespace switchyard
