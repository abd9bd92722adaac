#include "dataplane/stream/payloads.h"

namespace switchyard::stream {

void Payloads::keep(Pending& pending, const MessageRef& message, Bytes properties) {
  if (!missing_.empty()) missing_.erase(pending.id());
  const std::size_t size = sizeof(Payload) + message.key.size() + message.packet.size();
  char* const block = context_.pool.take(size);
  put(put(block + sizeof(Payload), message.key), message.packet);
  pending.payload = new (block) Payload{{},
                                        &pending,
                                        WallTime::max(),
                                        message.offset,
                                        message.partition,
                                        static_cast<std::uint16_t>(message.key.size()),
                                        message.version};
  kept_.push_back(*pending.payload);
  bytes_ += size;
  if (properties.empty()) return;
  const mqtt::Property expiry = mqtt::find_property(properties, mqtt::PropertyId::message_expiry);
  if (!expiry.encoded.empty())
    pending.payload->expires = message.time + std::chrono::seconds(expiry.number);
}

void Payloads::forget(Pending& pending) {
  if (pending.payload != nullptr) return release(pending);
  missing_.erase(pending.id());
}

void Payloads::evict() {
  std::size_t budget = context_.is_idle ? 0 : context_.limits.payload_bytes;
  if (!context_.pool.can_spare(0)) budget /= 32;
  while (bytes_ > budget) {
    Pending& oldest = *kept_.first()->owner;
    release(oldest);
    note_missing(oldest);
  }
}

Pending* Payloads::find_missing(SourceId source, std::uint64_t offset) const {
  const auto found = missing_.find(message_id(source, offset));
  return found == missing_.end() ? nullptr : found->second;
}

void Payloads::release(Pending& pending) {
  Payload* const payload = std::exchange(pending.payload, nullptr);
  const std::size_t size = sizeof(Payload) + payload->key_size + pending.bytes;
  std::destroy_at(payload);
  context_.pool.give_back(payload, size);
  bytes_ -= size;
}

}  // namespace switchyard::stream
