#include "bench/load/meter.h"

#include "bench/load/usage.h"

namespace switchyard::bench {

Result<> in_turn(std::initializer_list<Step> steps) {
  for (const Step& step : steps) {
    if (Result<> done = step(); !done) return done;
  }
  return {};
}

Result<> measure(Fleet& fleet, Report& report, const Step& work, Duration settling) {
  const Step timed_work = [&] {
    const Instant start = fleet.now();
    Result<> done = work();
    report.elapsed = fleet.now() - start;
    return done;
  };
  const std::vector<pid_t>& processes = fleet.options().broker_pids;
  if (processes.empty()) return timed_work();

  const auto reading_of = [&](Usage& reading) -> Step {
    return [&]() -> Result<> {
      Result<Usage> usage = usage_of(processes);
      if (!usage) return usage.error();
      reading = *usage;
      return {};
    };
  };
  const Step settle = [&] { return fleet.rest(settling); };
  Usage before;
  Usage after;
  Usage settled;
  Result<> done = in_turn(
      {settle, reading_of(before), timed_work, reading_of(after), settle, reading_of(settled)});
  report.broker = {after.cpu_time - before.cpu_time, settled.resident_bytes,
                   settled.resident_bytes - before.resident_bytes};
  return done;
}

}  // namespace switchyard::bench
