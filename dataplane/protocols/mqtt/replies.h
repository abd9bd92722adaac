// Writes MQTT's packets other than PUBLISH to a connection. One shard's thread only.
#pragma once

#include <string>

#include "dataplane/mqtt/encode.h"
#include "dataplane/protocols/mqtt/fwd.h"
#include "dataplane/session/connection.h"

namespace switchyard {

inline void reply_ack(Sender& sender, Connection& connection, mqtt::PacketType type,
                      std::uint16_t packet_id, mqtt::Reason reason = mqtt::Reason::success) {
  char* const place =
      sender.reserve_replies(connection, mqtt::ack_size(connection.version, reason), 1);
  mqtt::put_ack(place, type, packet_id, connection.version, reason);
}

// MQTT-3.1.2-29 and MQTT-3.4.2-2: with a reason string if the client takes one and it fits.
template <typename Encode>
std::string encode_with_reason(const Connection& connection, Bytes text, Encode encode) {
  const bool wanted = connection.wants_reason_strings || !connection.is_open();
  const std::string packet = encode(wanted ? mqtt::reason_string(text) : std::string());
  return packet.size() <= connection.max_packet_size ? packet : encode(Bytes());
}

// `encode` makes the packet from its properties.
template <typename Encode>
void reply_with_reason(Sender& sender, Connection& connection, Bytes text, Encode encode) {
  const std::string packet = encode_with_reason(connection, text, encode);
  if (packet.size() <= connection.max_packet_size) sender.reply(connection, packet);
}

}  // namespace switchyard
