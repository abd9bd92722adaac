#include "dataplane/stream/entries.h"

namespace switchyard::stream {

Entries::Entries(const log::Frame& frame)
    : rest_(frame.is_gap() ? Bytes() : frame.body), offset_(frame.header.offset),
      time_(frame.header.time) {}

bool Entries::next(ParsedMessage& message) {
  if (header_.count == 0) {
    if (rest_.size() < sizeof header_) return false;
    header_ = load<EntryHeader>(rest_.data());
    key_ = rest_.substr(sizeof header_, header_.key_size);
    rest_.remove_prefix(sizeof header_ + key_.size());
  }
  if (header_.count == 0 || !mqtt::read_header(rest_).whole_in(rest_)) return false;
  --header_.count;
  const mqtt::Frame frame = mqtt::take_frame(rest_);
  message = {offset_++, time_, key_, frame.packet, header_.version};
  return mqtt::split_publish(frame, header_.version, message.fields);
}

MessageCopy copy_of(const ParsedMessage& message, std::uint32_t partition) {
  return {partition, message.offset, message.time, std::string(message.key),
          mqtt::encode_publish(message.fields, mqtt::Version::v5)};
}

std::uint32_t hash_of_key(Bytes key) {
  constexpr std::uint32_t kSeed = 0x9747'B28C;
  constexpr std::uint32_t kFactor = 0x5BD1'E995;
  std::uint32_t hash = kSeed ^ static_cast<std::uint32_t>(key.size());
  for (; key.size() >= sizeof hash; key.remove_prefix(sizeof hash)) {
    const std::uint32_t word = load<std::uint32_t>(key.data()) * kFactor;
    hash = hash * kFactor ^ (word ^ word >> 24) * kFactor;
  }
  if (!key.empty()) {
    std::uint32_t last = 0;
    put(reinterpret_cast<char*>(&last), key);
    hash = (hash ^ last) * kFactor;
  }
  hash = (hash ^ hash >> 13) * kFactor;
  return (hash ^ hash >> 15) & 0x7FFF'FFFF;
}

}  // namespace switchyard::stream
