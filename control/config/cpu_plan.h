// Decides which CPUs the shards take, and which are left to the control plane.
#pragma once

#include <cstddef>
#include <vector>

#include "dataplane/api/settings.h"

namespace switchyard {

struct CpuPlan {
  std::vector<unsigned> shards;   // One entry for each shard.
  std::vector<unsigned> control;  // Those that no shard takes, or else all.
};

// `chosen` is empty, and `shards` is 0, where the operator has not said.
Result<CpuPlan> plan_cpus(const std::vector<unsigned>& allowed, const std::vector<unsigned>& chosen,
                          std::size_t shards);

}  // namespace switchyard
