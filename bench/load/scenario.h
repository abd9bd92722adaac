// Runs one scenario against a broker, from the first connection to the report.
#pragma once

#include "bench/report/report.h"
#include "bench/workload/options.h"

namespace switchyard::bench {

// Blocks, and prints progress to stderr.
Result<Report> run_scenario(const Options& options);

}  // namespace switchyard::bench
