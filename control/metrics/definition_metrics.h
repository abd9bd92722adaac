// The figures of what an operator has defined: streams, subscriptions, views, events and links. Any
// of the server's threads.
#pragma once

#include "control/metrics/metrics.h"
#include "control/metrics/metrics_page.h"

namespace switchyard {

void add_definition_metrics(MetricsPage& page, const MetricSources& sources);

}  // namespace switchyard
