// The broker's counters in Prometheus's text format. Any thread.
#pragma once

#include <string>

#include "dataplane/api/broker.h"

namespace switchyard {

// No label holds a client's text.
std::string render_metrics(Broker& broker);

}  // namespace switchyard
