// Why a connection ended, and why a message was dropped. The names are metric labels. Any thread.
#pragma once

#include <cstdint>
#include <string_view>

#include "dataplane/mqtt/protocol.h"

namespace switchyard {

enum class CloseCause : std::uint8_t {
  client_disconnected,
  connection_lost,
  taken_over,
  shutting_down,
  connect_timeout,
  keep_alive_timeout,
  malformed_packet,
  protocol_error,
  packet_too_large,
  topic_name_invalid,
  topic_alias_invalid,
  receive_maximum_exceeded,
  unsupported_protocol_version,
  client_id_invalid,
  bad_authentication_method,
  not_authorized,
  too_many_connections,
  too_many_sessions,
  memory_exhausted,
  queue_overflow,
  hold_timeout,
  held_too_long,
  publish_refused,
  retained_walk_overrun,
  bad_user_name_or_password,
  too_many_logins,
  access_revoked,
  administrative_action,
  storage_unavailable,
  consumer_stalled,
  will_topic_rejected,
  will_payload_rejected,
  node_draining,
  session_unavailable,
  partition_unavailable,
  count,
};

enum class DropCause : std::uint8_t {
  queue_full,     // The newest message, for a full queue.
  queue_evicted,  // The oldest message, to make room.
  refused,        // For a full queue, and its publisher was told.
  offline,        // QoS 0, for a client that is not connected.
  expired,
  too_large,         // For the subscriber's Maximum Packet Size.
  session_ended,     // Queued or unacknowledged when its session ended.
  connection_ended,  // A held publish, never acknowledged, whose connection ended.
  no_group_member,
  not_authorized,
  retained_no_memory,
  storage_unavailable,  // Bound for a disk that is full or has failed.
  namespace_full,
  damaged,  // Part of a backlog that a repair had to cut out.
  dead_letter_unpublished,
  view_removed,  // Its view was delaying or throttling it.
  rejected,      // By an event of the catalog.
  node_unreachable,
  partition_unavailable,  // Its leader did not answer, so it may or may not be stored.
  count,
};

std::string_view name_of(CloseCause cause);
std::string_view name_of(DropCause cause);

// What the client is told. `success` when it is told nothing.
mqtt::Reason reason_of(CloseCause cause);
// The cause for a fault that the codec found.
CloseCause cause_of(mqtt::Fault fault);

}  // namespace switchyard
