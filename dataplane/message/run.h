// Messages that travel together: consecutive packets of one publisher, with the same flags and the
// same routes. A subscriber that wants them as they are costs one copy for all. One shard's thread.
#pragma once

#include <cstdint>

#include "dataplane/base/bytes.h"
#include "dataplane/mqtt/publish.h"

namespace switchyard {

// A packet of this size or more travels alone, and its payload is lent to subscribers, not copied.
inline constexpr std::size_t kLargePacket = 16 * kKiB;

struct Run {
  static constexpr std::size_t kMaxCount = 128;

  Bytes packets;  // Checked, and with no topic alias.
  std::uint32_t count = 1;
  mqtt::Version version = mqtt::Version::v5;

  std::uint8_t first_byte() const { return static_cast<std::uint8_t>(packets[0]); }
  mqtt::Qos qos() const { return mqtt::qos_of(first_byte()); }
  bool retain() const { return (first_byte() & mqtt::kRetainFlag) != 0; }
  // Versions before MQTT 5 share one layout.
  bool suits(mqtt::Version other) const {
    return (other == mqtt::Version::v5) == (version == mqtt::Version::v5);
  }
  bool is_large() const { return count == 1 && packets.size() >= kLargePacket; }
};

inline bool is_system_topic(Bytes topic) {
  return topic.starts_with("$SYS") && (topic.size() == 4 || topic[4] == '/');
}

}  // namespace switchyard
