// The figures of what an operator has defined: streams, subscriptions, views, events and links. Any
// of the server's threads.
#pragma once

#include "control/rest/metrics_page.h"
#include "control/rest/route.h"

namespace switchyard {

void add_definition_metrics(MetricsPage& page, const Services& services);

}  // namespace switchyard
