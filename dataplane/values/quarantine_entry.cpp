#include "dataplane/values/quarantine_entry.h"

#include "dataplane/mqtt/encode.h"

namespace switchyard {
namespace {

#pragma pack(push, 1)
// Then the event's name, the client id, the detail and the packet.
struct QuarantineHead {
  durable::Serial id;
  std::int64_t time;
  std::uint32_t packet_size;
  std::uint16_t event_size;
  std::uint16_t client_id_size;
  std::uint16_t detail_size;
  std::uint8_t is_of_payload;
};
#pragma pack(pop)

}  // namespace

std::size_t QuarantineEntry::size() const {
  return sizeof(QuarantineHead) + event.size() + client_id.size() + detail.size() +
         mqtt::encoded_size(message, mqtt::Version::v5);
}

void QuarantineEntry::put_at(char* to) const {
  const QuarantineHead head{
      id,
      time,
      static_cast<std::uint32_t>(mqtt::encoded_size(message, mqtt::Version::v5)),
      static_cast<std::uint16_t>(event.size()),
      static_cast<std::uint16_t>(client_id.size()),
      static_cast<std::uint16_t>(detail.size()),
      static_cast<std::uint8_t>(is_of_payload)};
  for (const Bytes part : {bytes_of(head), event, client_id, detail}) to = put(to, part);
  mqtt::put_publish(to, message, mqtt::Version::v5);
}

bool QuarantineEntry::take_from(Bytes& bytes) {
  if (bytes.size() < sizeof(QuarantineHead)) return false;
  const auto head = load<QuarantineHead>(bytes.data());
  Bytes rest = bytes.substr(sizeof head);
  if (rest.size() <
      std::size_t{head.packet_size} + head.event_size + head.client_id_size + head.detail_size)
    return false;
  const auto take_text = [&](std::size_t length) {
    return std::exchange(rest, rest.substr(length)).substr(0, length);
  };
  id = head.id;
  time = head.time;
  is_of_payload = head.is_of_payload != 0;
  event = take_text(head.event_size);
  client_id = take_text(head.client_id_size);
  detail = take_text(head.detail_size);
  Bytes packet = take_text(head.packet_size);
  if (!durable::record::is_publish(packet, mqtt::Version::v5)) return false;
  message = {};
  mqtt::split_publish(mqtt::take_frame(packet), mqtt::Version::v5, message);
  bytes = rest;
  return true;
}

}  // namespace switchyard
