#include "dataplane/mqtt/publish.h"

namespace switchyard::mqtt {

Fault check_publish(const Publish& publish, std::size_t max_levels) {
  constexpr PropertySet kAllowed = {PropertyId::payload_format,   PropertyId::message_expiry,
                                    PropertyId::content_type,     PropertyId::response_topic,
                                    PropertyId::correlation_data, PropertyId::topic_alias,
                                    PropertyId::user_property};
  // MQTT-3.3.1-4, MQTT-3.3.1-2 and MQTT-2.2.1-3.
  if (publish.qos > Qos::exactly_once) return malformed("PUBLISH has QoS 3");
  if (publish.qos == Qos::at_most_once) {
    if (publish.duplicate) return malformed("PUBLISH has DUP at QoS 0");
  } else if (publish.packet_id == 0) {
    return protocol_error("the packet identifier is 0");
  }
  if (const Fault fault = check_properties(publish.properties, kAllowed)) return fault;
  if (publish.topic.empty() &&
      find_property(publish.properties, PropertyId::topic_alias).number != 0) {
    return {};
  }
  if (publish.topic.size() < max_levels && is_plain_topic(publish.topic)) return {};
  return check_topic(publish.topic, max_levels);
}

std::string encode_publish(const Publish& publish, Version version) {
  std::string packet(encoded_size(publish, version), '\0');
  put_publish(packet.data(), publish, version);
  return packet;
}

}  // namespace switchyard::mqtt
