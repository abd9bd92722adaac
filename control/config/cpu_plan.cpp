#include "control/config/cpu_plan.h"

#include <fmt/format.h>

#include <algorithm>

namespace switchyard {
namespace {

bool contains(const std::vector<unsigned>& cpus, unsigned cpu) {
  return std::find(cpus.begin(), cpus.end(), cpu) != cpus.end();
}

}  // namespace

Result<CpuPlan> plan_cpus(const std::vector<unsigned>& allowed, const std::vector<unsigned>& chosen,
                          std::size_t shards) {
  for (const unsigned cpu : chosen) {
    if (!contains(allowed, cpu)) {
      return Error{fmt::format("--cpus names CPU {}, but this process may use only {}", cpu,
                               fmt::join(allowed, ","))};
    }
  }
  std::vector<unsigned> candidates = chosen.empty() ? allowed : chosen;
  // The first CPU tends to take the most interrupts, so that is the one left to the control plane.
  const bool leave_one =
      chosen.empty() && (shards == 0 ? allowed.size() > 2 : shards < allowed.size());
  if (leave_one) candidates.erase(candidates.begin());

  CpuPlan plan;
  for (std::size_t shard = 0; shard < (shards == 0 ? candidates.size() : shards); ++shard) {
    plan.shards.push_back(candidates[shard % candidates.size()]);
  }
  std::copy_if(allowed.begin(), allowed.end(), std::back_inserter(plan.control),
               [&](unsigned cpu) { return !contains(plan.shards, cpu); });
  if (plan.control.empty()) plan.control = allowed;
  return plan;
}

}  // namespace switchyard
