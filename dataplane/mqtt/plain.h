// A short cut for the PUBLISH that most devices send: small, and with no topic alias. Whatever it
// does not take goes to `split_publish` and `check_publish`, which say what is wrong. Any thread.
#pragma once

#include <cstdint>

#include "dataplane/mqtt/publish.h"

namespace switchyard::mqtt {

struct PublishHead {
  Bytes topic;
  Bytes properties;
  std::uint32_t size = 0;  // Of the whole packet.
};

// True when `bytes` start with a whole PUBLISH of at most `max_size` that is sound but for its
// topic's text and its properties, with no DUP, and lengths of one or two bytes in their shortest
// form.
[[gnu::always_inline]] inline bool read_plain_head(Bytes bytes, Version version,
                                                   std::size_t max_size, PublishHead& head) {
  constexpr std::size_t kLongestPrefix = 5;  // The fixed header and the topic's length.
  if (bytes.size() < kLongestPrefix) return false;
  const auto byte_at = [&](std::size_t at) {
    return std::size_t{static_cast<std::uint8_t>(bytes[at])};
  };
  // QoS 0, 1 or 2, each with or without the retain flag.
  const std::size_t flags = byte_at(0) - first_byte_of(PacketType::publish);
  if (flags > 5) return false;

  std::size_t at = 2;
  std::size_t size = 2 + byte_at(1);
  if (byte_at(1) >= 0x80) {
    if (byte_at(2) == 0 || byte_at(2) >= 0x80) return false;
    at = 3;
    size = 3 + (byte_at(1) & 0x7F) + (byte_at(2) << 7);
  }
  const std::size_t topic_size = load_u16(bytes.data() + at);
  const std::size_t topic_end = at + 2 + topic_size;
  const bool has_id = flags > 1;
  const std::size_t head_end = topic_end + (has_id ? 2 : 0) + (version == Version::v5 ? 1 : 0);
  if (size > bytes.size() || size > max_size || head_end > size) return false;
  if (has_id && load<std::uint16_t>(bytes.data() + topic_end) == 0) return false;
  head = {{bytes.data() + at + 2, topic_size}, {}, static_cast<std::uint32_t>(size)};
  if (version != Version::v5 || bytes[head_end - 1] == 0) return true;
  Reader reader({bytes.data() + head_end - 1, bytes.data() + size});
  head.properties = reader.properties();
  return reader.ok();
}

// True for a PUBLISH's properties that are sound, have only ASCII for text, and no topic alias.
bool are_plain_properties(Bytes properties);

// The same as ==, without a call.
[[gnu::always_inline]] inline bool is_same_text(Bytes left, Bytes right) {
  using Word = std::uint64_t;
  if (left.size() != right.size()) return false;
  if (left.size() < sizeof(Word)) return left == right;
  const auto differs_at = [&](std::size_t at) {
    return load<Word>(left.data() + at) ^ load<Word>(right.data() + at);
  };
  Word difference = differs_at(0);
  for (std::size_t end = left.size(); end > sizeof(Word); end -= sizeof(Word))
    difference |= differs_at(end - sizeof(Word));
  return difference == 0;
}

// Where the packet id stands in a checked PUBLISH of QoS 1 or 2.
inline const char* packet_id_in(const Frame& frame) {
  const char* const topic = frame.body().data();
  return topic + 2 + load_u16(topic);
}

}  // namespace switchyard::mqtt
