// Bytes that show any loss, repeat or change of order, and cost nothing to make or check.
#pragma once

#include <string>
#include <string_view>

#include "tests/support/random.h"

namespace switchyard::testing {

// At most 256 KiB of an endless stream, from `position` on. Its period is a prime.
inline std::string_view noise(std::uint64_t position, std::size_t size) {
  constexpr std::size_t kPeriod = 262'147;
  static const std::string twice = [] {
    Random random(0);
    std::string once(kPeriod, '\0');
    for (char& each : once) each = static_cast<char>(random.next());
    return once + once;
  }();
  return std::string_view(twice).substr(position % kPeriod, size);
}

}  // namespace switchyard::testing
