#include "control/mesh/envelope.h"

#include "control/rules/encodings.h"

namespace switchyard::mesh {
namespace {

constexpr Bytes kPathProperty = "switchyard-path";

}  // namespace

std::string Envelope::encode() const {
  mqtt::Writer head;
  put_u64(head, stamp.origin);
  put_u64(head, stamp.sequence);
  put_path(head, path);
  mqtt::Publish fields = message;
  fields.duplicate = false;
  fields.packet_id = 1;
  return head.bytes() + mqtt::encode_publish(fields, mqtt::Version::v5);
}

std::optional<Envelope> Envelope::decode(Bytes bytes) {
  mqtt::Reader reader(bytes);
  Envelope envelope{{take_u64(reader), take_u64(reader)}};
  if (!take_path(reader, envelope.path)) return std::nullopt;
  const Bytes packet = reader.rest();
  const mqtt::Header header = mqtt::read_header(packet);
  if (!header.whole_in(packet) || header.packet_size != packet.size()) return std::nullopt;
  const mqtt::Frame frame = header.frame_in(packet);
  if (frame.type() != mqtt::PacketType::publish ||
      !mqtt::split_publish(frame, mqtt::Version::v5, envelope.message))
    return std::nullopt;
  return envelope;
}

std::string path_property(const Path& path) {
  mqtt::Writer sites;
  put_path(sites, path);
  return mqtt::Writer()
      .u8(mqtt::PropertyId::user_property)
      .counted(kPathProperty)
      .counted(to_hex(sites.bytes()))
      .bytes();
}

Path take_path_property(mqtt::Publish& message) {
  Bytes properties = message.properties;
  for (mqtt::Property property; mqtt::next_property(properties, property);) {
    if (property.id != mqtt::PropertyId::user_property || property.text != kPathProperty) continue;
    mqtt::omit_property(message, property);
    const std::string sites = from_hex(property.value).value_or("");
    mqtt::Reader reader(sites);
    Path path;
    return take_path(reader, path) ? path : Path();
  }
  return {};
}

}  // namespace switchyard::mesh
