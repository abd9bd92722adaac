// Reads how much processor time and memory another process has used. Any thread.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/base/time.h"

namespace switchyard::bench {

struct Usage {
  Duration cpu_time{};  // All threads, user and kernel.
  std::int64_t resident_bytes = 0;
};

// Their sum.
Result<Usage> usage_of(const std::vector<pid_t>& processes);

}  // namespace switchyard::bench
