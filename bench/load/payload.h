// The payload of a test message: a label that says what the message is and where it must go, then
// filling that is computed from the label, so that a receiver needs no copy of what was sent.
#pragma once

#include <cstdint>

#include "bench/load/topics.h"
#include "dataplane/base/bytes.h"
#include "dataplane/base/time.h"

namespace switchyard::bench {

struct Label {
  std::uint32_t sequence = 0;  // Counts one publisher's messages to one audience, and wraps.
  std::uint16_t publisher = 0;
  std::uint16_t audience = 0;
  TopicKey topic{};
  Instant due;

  std::uint64_t address() const {
    return sequence | std::uint64_t{publisher} << 32 | std::uint64_t{audience} << 48;
  }
};

inline constexpr std::size_t kWordBytes = 8;
inline constexpr std::size_t kLabelBytes = 3 * kWordBytes;
inline constexpr std::size_t kMinPayloadBytes = kLabelBytes + kWordBytes;
inline constexpr std::uint64_t kFillingStep = 0x9E37'79B9'7F4A'7C15;

// The multipliers are odd, so a change to any one word of the label changes the result.
inline std::uint64_t first_filling(const Label& label) {
  return label.address() * 0xBF58'476D'1CE4'E5B9 +
         static_cast<std::uint64_t>(label.topic) * 0x94D0'49BB'1331'11EB +
         static_cast<std::uint64_t>(label.due.time_since_epoch().count());
}

// Both of these take at least kMinPayloadBytes.
inline void write_payload(char* to, std::size_t size, const Label& label) {
  const char* const end = to + size;
  to = put(put(put(to, bytes_of(label.address())), bytes_of(label.topic)), bytes_of(label.due));
  std::uint64_t filling = first_filling(label);
  for (; to + kWordBytes <= end; filling += kFillingStep) to = put(to, bytes_of(filling));
  for (; to < end; filling >>= 8) *to++ = static_cast<char>(filling);
}

// False when the payload is not one that `write_payload` wrote.
inline bool read_payload(Bytes payload, Label& label) {
  const char* from = payload.data();
  const char* const end = from + payload.size();
  const auto address = load<std::uint64_t>(from);
  label = {static_cast<std::uint32_t>(address), static_cast<std::uint16_t>(address >> 32),
           static_cast<std::uint16_t>(address >> 48), load<TopicKey>(from + kWordBytes),
           load<Instant>(from + 2 * kWordBytes)};
  std::uint64_t filling = first_filling(label);
  std::uint64_t difference = 0;
  for (from += kLabelBytes; from + kWordBytes <= end; from += kWordBytes, filling += kFillingStep) {
    difference |= load<std::uint64_t>(from) ^ filling;
  }
  for (; from < end; filling >>= 8)
    difference |= (static_cast<std::uint8_t>(*from++) ^ filling) & 0xFF;
  return difference == 0;
}

}  // namespace switchyard::bench
