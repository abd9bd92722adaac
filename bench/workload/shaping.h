// Makes a run's workload from a preset and the flags, and refuses a shape that cannot run.
#pragma once

#include "bench/workload/options.h"
#include "dataplane/base/result.h"

namespace switchyard::bench {

Result<Workload> preset_named(std::string_view name);
Result<Workload> workload_for(const Options& options);

}  // namespace switchyard::bench
