// The rule that says how much of a log may be acknowledged and read. Any thread.
#pragma once

#include <optional>
#include <span>

#include "dataplane/log/format.h"

namespace switchyard::cluster {

// `own` is what the leader has on disk, and `others` what each other in-sync replica has confirmed
// in this epoch. Nothing while one of them has not.
std::optional<log::Point> high_water(const log::Point& own,
                                     std::span<const std::optional<log::Point>> others);

}  // namespace switchyard::cluster
