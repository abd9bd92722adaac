// One function for each kind of measure. Each begins with no client connected, and fills in the
// report. One thread.
#pragma once

#include "bench/load/meter.h"

namespace switchyard::bench {

// In message_measures.cpp.
Result<> measure_messages(Fleet& fleet, Report& report);
Result<> measure_storing(Fleet& fleet, Report& report);
Result<> measure_consuming(Fleet& fleet, Report& report);

// In client_measures.cpp.
Result<> measure_subscribing(Fleet& fleet, Report& report);
Result<> measure_idle_memory(Fleet& fleet, Report& report);
Result<> measure_client_memory(Fleet& fleet, Report& report);
Result<> measure_lookups(Fleet& fleet, Report& report);
Result<> measure_connecting(Fleet& fleet, Report& report);
Result<> measure_reconnecting(Fleet& fleet, Report& report);

}  // namespace switchyard::bench
