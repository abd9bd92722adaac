// The time by which retained values are ordered. Any thread.
#pragma once

#include <compare>
#include <cstdint>

#include "dataplane/base/time.h"

namespace switchyard {

// Settles which of two values for a topic is the newer, whichever arrives first.
struct Stamp {
  Instant clock = Instant::min();  // That stands for a time that is not known.
  std::uint16_t shard = 0;         // In a cluster, with the node above it.

  auto operator<=>(const Stamp&) const = default;
};

}  // namespace switchyard
