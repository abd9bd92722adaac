#include "dataplane/stream/dead_letter_log.h"

namespace switchyard::stream {

void DeadLetterEntry::put_at(char* to) const {
  const DeadLetterHeader header{message.offset,
                                message.time,
                                message.partition,
                                attempts,
                                static_cast<std::uint32_t>(message.packet.size()),
                                static_cast<std::uint16_t>(message.key.size()),
                                message.version,
                                last};
  put(put(put(to, bytes_of(header)), message.key), message.packet);
}

bool DeadLetterEntry::take_from(Bytes& body) {
  if (body.size() < sizeof(DeadLetterHeader)) return false;
  const auto header = load<DeadLetterHeader>(body.data());
  mqtt::Reader reader(body.substr(sizeof header));
  const Bytes key = reader.take(header.key_size);
  const Bytes packet = reader.take(header.packet_size);
  if (!reader.ok() || !mqtt::read_header(packet).whole_in(packet)) return false;
  *this = {{header.partition, header.offset, header.time, key, packet, header.version},
           header.attempts,
           header.last};
  body = reader.rest();
  return true;
}

MessageCopy copy_of(const MessageRef& message) {
  return copy_of({.offset = message.offset,
                  .time = message.time,
                  .key = message.key,
                  .fields = message.fields()},
                 message.partition);
}

Bytes name_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::acknowledged: return "acknowledged";
    case Outcome::unsent: return "unsent";
    case Outcome::refused: return "refused";
    case Outcome::deadline_passed: return "ack_deadline";
    case Outcome::disconnected: return "disconnected";
    case Outcome::too_large: return "too_large";
  }
  return "unknown";
}

}  // namespace switchyard::stream
