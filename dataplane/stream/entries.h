// How a partition's frames hold messages, and which partition a key gives. Any thread.
#pragma once

#include <string>

#include "dataplane/log/format.h"
#include "dataplane/mqtt/publish.h"

namespace switchyard::stream {

inline constexpr std::size_t kLongestKey = UINT16_MAX;

// Followed by the key, and `count` PUBLISH packets as their publisher sent them.
struct EntryHeader {
  std::uint16_t key_size;  // 0: they have no key.
  std::uint8_t count;
  mqtt::Version version;
};

// One message of a frame, with its packet parsed. It points into the frame.
struct ParsedMessage {
  std::uint64_t offset = 0;
  WallTime time;
  Bytes key;
  Bytes packet;
  mqtt::Version version = mqtt::Version::v5;
  mqtt::Publish fields;
};

// Takes a frame's messages in turn.
class Entries {
 public:
  explicit Entries(const log::Frame& frame);

  // False at the end, and at bytes that are no message.
  bool next(ParsedMessage& message);

 private:
  Bytes rest_;
  std::uint64_t offset_;
  WallTime time_;
  EntryHeader header_{};
  Bytes key_;
};

// A message that owns its bytes, for the control plane.
struct MessageCopy {
  std::uint32_t partition = 0;
  std::uint64_t offset = 0;
  WallTime time;
  std::string key;
  std::string packet;  // An MQTT 5 PUBLISH.
};

MessageCopy copy_of(const ParsedMessage& message, std::uint32_t partition);

// Kafka's: murmur2, without its top bit. A key's partition is this, modulo their number.
std::uint32_t hash_of_key(Bytes key);

}  // namespace switchyard::stream
