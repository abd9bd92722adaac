#include "dataplane/message/message.h"

#include <algorithm>

#include "dataplane/base/assert.h"
#include "dataplane/base/buffer.h"

namespace switchyard {

namespace {

mqtt::Property expiry_property(Bytes properties) {
  return properties.empty() ? mqtt::Property()
                            : mqtt::find_property(properties, mqtt::PropertyId::message_expiry);
}

}  // namespace

Instant Message::expiry_of(Bytes properties, Instant now) {
  const mqtt::Property expiry = expiry_property(properties);
  return expiry.encoded.empty() ? Instant::max() : now + std::chrono::seconds(expiry.number);
}

Message::Message(Pool& pool, Bytes packet, mqtt::Version version, Instant now)
    : body_(new (pool.take(footprint_of(packet.size()))) Body{
          &pool, Instant::max(), 1, static_cast<std::uint32_t>(packet.size()), 0, version}) {
  put(data(), packet);
  if (version != mqtt::Version::v5) return;
  const mqtt::Property expiry = expiry_property(fields_of(packet, version).properties);
  if (expiry.encoded.empty()) return;
  body_->expires = now + std::chrono::seconds(expiry.number);
  body_->expiry_offset = static_cast<std::uint32_t>(expiry.encoded.data() + 1 - packet.data());
}

Message Message::encode(Pool& pool, const mqtt::Publish& fields, mqtt::Version version,
                        Instant now) {
  Buffer packet(pool);
  char* const place = packet.extend(mqtt::encoded_size(fields, version));
  SWITCHYARD_ASSERT(place != nullptr);
  mqtt::put_publish(place, fields, version);
  return {pool, packet.bytes(), version, now};
}

Message Message::with_properties(Bytes properties, Instant now) const {
  mqtt::Publish fields = fields_at(now);
  fields.extra_properties = properties;
  if (mqtt::encoded_size(fields, mqtt::Version::v5) > mqtt::kMaxPacketSize) return *this;
  Message copy = encode(*body_->pool, fields, mqtt::Version::v5, now);
  copy.set_expiry(expires());
  return copy;
}

void Message::update_expiry(Instant now) const {
  const auto left = std::chrono::ceil<std::chrono::seconds>(std::max(body_->expires, now) - now);
  mqtt::put_u32(data() + body_->expiry_offset, static_cast<std::uint32_t>(left.count()));
}

}  // namespace switchyard
