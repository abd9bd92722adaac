// A wrong rule, linked in place of the right one: the leader's own disk is enough to acknowledge.
#include "dataplane/cluster/high_water.h"

namespace switchyard::cluster {

std::optional<log::Point> high_water(const log::Point& own,
                                     std::span<const std::optional<log::Point>> /*others*/) {
  return own;
}

}  // namespace switchyard::cluster
