// The counters in Prometheus's text format. Any thread.
#pragma once

#include "control/rest/route.h"

namespace switchyard {

// By the first digit of the answer's status. Relaxed: nothing else is published through them.
using RequestCounts = std::array<std::atomic<std::uint64_t>, 6>;

// No label holds a client's text.
std::string render_metrics(const Services& services, const RequestCounts& requests);

}  // namespace switchyard
