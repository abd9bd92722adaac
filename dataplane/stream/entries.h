// How a partition's frames hold messages, and which partition a key gives. Any thread.
#pragma once

#include <string>

#include "dataplane/log/format.h"
#include "dataplane/mqtt/publish.h"

namespace switchyard::stream {

inline constexpr std::size_t kLongestKey = UINT16_MAX;

// Then the key, and `count` PUBLISH packets as their publisher sent them.
struct EntryHeader {
  std::uint16_t key_size;  // 0: they have no key.
  std::uint8_t count;
  mqtt::Version version;
};

// One message, where it lies in a frame.
struct Stored {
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
  bool next(Stored& message);

 private:
  Bytes rest_;
  std::uint64_t offset_;
  WallTime time_;
  EntryHeader header_{};
  Bytes key_;
};

// A copy of one, for the control plane.
struct Copy {
  std::uint32_t partition = 0;
  std::uint64_t offset = 0;
  WallTime time;
  std::string key;
  std::string packet;  // An MQTT 5 PUBLISH.
};

Copy copy_of(const Stored& message, std::uint32_t partition);

// Kafka's: murmur2, without its top bit. A key's partition is this, modulo their number.
std::uint32_t hash_of_key(Bytes key);

}  // namespace switchyard::stream
