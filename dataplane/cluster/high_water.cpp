#include "dataplane/cluster/high_water.h"

namespace switchyard::cluster {

std::optional<log::Point> high_water(const log::Point& own,
                                     std::span<const std::optional<log::Point>> others) {
  log::Point least = own;
  for (const std::optional<log::Point>& other : others) {
    if (!other) return {};
    if (other->position < least.position) least = *other;
  }
  return least;
}

}  // namespace switchyard::cluster
