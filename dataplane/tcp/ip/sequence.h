// TCP's sequence numbers, which wrap, and ranges of them. Any thread.
#pragma once

#include <compare>
#include <cstdint>

namespace switchyard::tcp {

// The order holds between numbers that are less than 2^31 apart. Timestamps use it too.
struct Sequence {
  std::uint32_t value = 0;

  Sequence operator+(std::uint32_t count) const { return {value + count}; }
  Sequence operator-(std::uint32_t count) const { return {value - count}; }
  std::uint32_t operator-(Sequence earlier) const { return value - earlier.value; }
  bool operator==(const Sequence&) const = default;
  std::strong_ordering operator<=>(Sequence other) const {
    return static_cast<std::int32_t>(value - other.value) <=> 0;
  }
  // From `first` to `last`, both included. This holds for any number that a peer may send.
  bool is_between(Sequence first, Sequence last) const { return *this - first <= last - first; }
};

struct Range {
  Sequence begin;
  Sequence end;

  std::uint32_t size() const { return end - begin; }
  bool empty() const { return begin == end; }
  bool operator==(const Range&) const = default;
};

}  // namespace switchyard::tcp
