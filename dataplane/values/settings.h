// The settings that the control plane chooses and the shards obey.
#pragma once

#include "dataplane/values/limits.h"

namespace switchyard {

inline constexpr std::size_t kSampledTopics = 8192;  // The default, on each shard.

// When a listener admits clients that have no user.
enum class Anonymous : std::uint8_t { never, until_first_user, always };

// Whether acknowledgements wait for the disk, or the disk follows within a second.
enum class Fsync : std::uint8_t { always, interval };

struct IdleSettings {
  bool busy_poll = false;
  Duration coalesce = std::chrono::microseconds(200);
};

}  // namespace switchyard
