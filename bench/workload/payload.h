// The payload of a test message: a label that says what the message is and where it must go, then
// filling that is computed from the label, so that a receiver needs no copy of what was sent.
#pragma once

#include <cstdint>

#include "bench/workload/topics.h"
#include "dataplane/base/bytes.h"
#include "dataplane/base/time.h"

namespace switchyard::bench {

struct Label {
  static constexpr std::uint32_t kSequenceMask = 0xFF'FFFF;

  std::uint32_t sequence = 0;  // Counts one publisher's messages to one audience, and wraps.
  std::uint16_t publisher = 0;
  std::uint32_t audience = 0;  // Below 2^24.
  TopicKey topic{};
  Instant due;

  std::uint64_t address() const {
    return sequence | std::uint64_t{publisher} << 24 | std::uint64_t{audience} << 40;
  }
};

inline constexpr std::size_t kWordBytes = 8;
inline constexpr std::size_t kLabelBytes = 3 * kWordBytes;
inline constexpr std::size_t kMinPayloadBytes = kLabelBytes + kWordBytes;
inline constexpr std::uint64_t kFillingStep = 0x9E37'79B9'7F4A'7C15;

// The multipliers are odd, so a change to any one word of the label changes the result.
inline std::uint64_t first_filling(std::uint64_t address, TopicKey topic, Instant due) {
  return address * 0xBF58'476D'1CE4'E5B9 +
         static_cast<std::uint64_t>(topic) * 0x94D0'49BB'1331'11EB +
         static_cast<std::uint64_t>(due.time_since_epoch().count());
}

// Calls `visit(offset, value)` for each word of the filling, and then for each byte left over.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_filling(std::size_t size, std::uint64_t filling,
                                                    Visit visit) {
  std::size_t at = kLabelBytes;
  // Straight code for the size that the benchmarks use.
  if (size >= kCacheLine) {
#pragma GCC unroll 8
    for (; at < kCacheLine; at += kWordBytes, filling += kFillingStep) visit(at, filling);
  }
  for (; at + kWordBytes <= size; at += kWordBytes, filling += kFillingStep) visit(at, filling);
  for (; at < size; ++at, filling >>= 8) visit(at, static_cast<std::uint8_t>(filling));
}

// Both of these take at least kMinPayloadBytes.
inline void write_payload(char* to, std::size_t size, const Label& label) {
  const std::uint64_t address = label.address();
  put(put(put(to, bytes_of(address)), bytes_of(label.topic)), bytes_of(label.due));
  for_each_filling(size, first_filling(address, label.topic, label.due),
                   [to](std::size_t at, auto value) { put(to + at, bytes_of(value)); });
}

// Of a payload of at least kLabelBytes, unchecked.
[[gnu::always_inline]] inline Label label_in(Bytes payload) {
  const char* const from = payload.data();
  const auto address = load<std::uint64_t>(from);
  return {static_cast<std::uint32_t>(address & Label::kSequenceMask),
          static_cast<std::uint16_t>(address >> 24), static_cast<std::uint32_t>(address >> 40),
          load<TopicKey>(from + kWordBytes), load<Instant>(from + 2 * kWordBytes)};
}

// False when the payload is not one that `write_payload` wrote.
[[gnu::always_inline]] inline bool read_payload(Bytes payload, Label& label) {
  const char* const from = payload.data();
  const auto address = load<std::uint64_t>(from);
  label = label_in(payload);
  std::uint64_t difference = 0;
  for_each_filling(
      payload.size(), first_filling(address, label.topic, label.due),
      [&](std::size_t at, auto value) { difference |= load<decltype(value)>(from + at) ^ value; });
  return difference == 0;
}

}  // namespace switchyard::bench
