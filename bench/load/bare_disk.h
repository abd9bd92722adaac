// The floor of the workloads that store: appends to a new file and syncs it, with no broker.
#pragma once

#include "bench/report/report.h"
#include "bench/workload/options.h"

namespace switchyard::bench {

// Each sync covers the payloads of every publisher's whole window, the most that a broker's could.
Result<Report> run_on_bare_disk(const Workload& workload, const Options& options);

}  // namespace switchyard::bench
