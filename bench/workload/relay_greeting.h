// The only bytes that the relay reads or writes for itself: the first on each connection.
#pragma once

#include <cstdint>

#include "dataplane/base/bytes.h"

namespace switchyard::bench {

// What a channel's publishers write is copied to its subscribers.
struct RelayGreeting {
  std::uint32_t channel = 0;
  // A publisher's bytes are passed on in multiples of this, so that two publishers' messages do
  // not mix. A subscriber gives 0.
  std::uint32_t message_bytes = 0;
};

// A CONNACK, so that a client can read all that follows as MQTT.
inline constexpr Bytes kRelayWelcome{"\x20\x02\x00\x00", 4};

}  // namespace switchyard::bench
