#include "control/links/routing/envelope.h"

#include "control/common/encodings.h"
#include "dataplane/base/hash.h"

namespace switchyard::links {
namespace {

constexpr Bytes kPathProperty = "switchyard-path";

}  // namespace

void put_version(mqtt::Writer& writer, ValueVersion version) {
  put_u64(writer, version.microseconds);
  put_u64(writer, version.site);
}

ValueVersion take_version(mqtt::Reader& reader) { return {take_u64(reader), take_u64(reader)}; }

std::size_t LinkEnvelope::encoded_size() const {
  return sizeof id + 1 + path.size() * sizeof(SiteId) +
         mqtt::encoded_size(message, mqtt::Version::v5) + (version ? sizeof version : 0);
}

void LinkEnvelope::append_to(std::string& bytes) const {
  const std::size_t before = bytes.size();
  bytes.resize(before + encoded_size());
  char* to = put_u64(put_u64(&bytes[before], id.origin), id.sequence);
  *to++ = static_cast<char>(path.size());
  for (const SiteId site : path) to = put_u64(to, site);
  mqtt::Publish fields = message;
  fields.duplicate = false;
  fields.packet_id = 1;
  to = mqtt::put_publish(to, fields, mqtt::Version::v5);
  if (version) put_u64(put_u64(to, version.microseconds), version.site);
}

std::string LinkEnvelope::encode() const {
  std::string bytes;
  append_to(bytes);
  return bytes;
}

std::optional<LinkEnvelope> LinkEnvelope::decode(Bytes bytes) {
  mqtt::Reader reader(bytes);
  LinkEnvelope envelope{{take_u64(reader), take_u64(reader)}};
  if (!take_path(reader, envelope.path)) return std::nullopt;
  const Bytes packet = reader.rest();
  const mqtt::Header header = mqtt::read_header(packet);
  if (!header.whole_in(packet)) return std::nullopt;
  if (mqtt::Reader tail(packet.substr(header.packet_size)); !tail.empty()) {
    envelope.version = take_version(tail);
    // There must be room for later versions.
    if (!tail.ok() || !tail.empty() || envelope.version.microseconds > INT64_MAX)
      return std::nullopt;
  }
  const mqtt::Frame frame = header.frame_in(packet);
  if (frame.type() != mqtt::PacketType::publish ||
      !mqtt::split_publish(frame, mqtt::Version::v5, envelope.message))
    return std::nullopt;
  return envelope;
}

bool count_down_expiry(mqtt::Publish& message, WallTime::duration waited, std::string& scratch) {
  const mqtt::Property expiry = find_property(message.properties, mqtt::PropertyId::message_expiry);
  const std::int64_t seconds = waited / std::chrono::seconds(1);
  if (expiry.encoded.empty() || seconds <= 0) return true;
  if (seconds >= expiry.number) return false;
  message.properties = mqtt::with_expiry(
      message.properties, static_cast<std::uint32_t>(expiry.number - seconds), scratch);
  return true;
}

std::uint64_t digest_of_value(const mqtt::Publish& message) {
  if (message.payload.empty()) return 0;
  std::uint64_t digest = hash_of(message.payload, 0);
  for (Bytes properties : {message.properties, message.extra_properties}) {
    for (mqtt::Property property; mqtt::next_property(properties, property);) {
      if (!is_path_property(property) && property.id != mqtt::PropertyId::message_expiry)
        digest += hash_of(property.encoded, 1);
    }
  }
  return digest | 1;
}

Bytes without_properties(Bytes properties, bool (*is_unwanted)(const mqtt::Property&),
                         std::string& scratch) {
  scratch.clear();
  Bytes rest = properties;
  for (mqtt::Property property; mqtt::next_property(properties, property); rest = properties) {
    if (!is_unwanted(property)) scratch += property.encoded;
  }
  // What is malformed stays, to be found when the message is checked.
  return scratch += rest;
}

bool is_path_property(const mqtt::Property& property) {
  return property.id == mqtt::PropertyId::user_property && property.text == kPathProperty;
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
    if (!is_path_property(property)) continue;
    mqtt::omit_property(message, property);
    const std::string sites = from_hex(property.value).value_or("");
    mqtt::Reader reader(sites);
    Path path;
    return take_path(reader, path) ? path : Path();
  }
  return {};
}

}  // namespace switchyard::links
