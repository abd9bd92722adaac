// Runs a route in a cluster: here, on the node that it concerns, or on all of them. Any of the
// server's threads.
#pragma once

#include "control/rest/route.h"

namespace switchyard {

// It throws a Refusal.
HttpAnswer run_in_cluster(const ApiRoute& route, const Call& call);

}  // namespace switchyard
