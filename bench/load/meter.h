// Times a stretch of a run, and reads what it cost the broker. One thread.
#pragma once

#include <functional>

#include "bench/load/fleet.h"
#include "bench/report/report.h"

namespace switchyard::bench {

using Step = std::function<Result<>()>;

// Stops at the first that fails.
Result<> in_turn(std::initializer_list<Step> steps);

// Sets the report's `elapsed` and `broker`. The broker has `settling` of quiet before each reading
// of its memory.
Result<> measure(Fleet& fleet, Report& report, const Step& work, Duration settling = {});

}  // namespace switchyard::bench
