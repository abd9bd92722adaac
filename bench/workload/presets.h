// The named workloads, at full size.
#pragma once

#include <span>

#include "bench/workload/workload.h"

namespace switchyard::bench {

std::span<const Workload> presets();

}  // namespace switchyard::bench
