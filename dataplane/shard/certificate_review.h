// Disconnects the clients whose certificates a reload has made unacceptable.
#pragma once

#include "dataplane/shard/fabric.h"

namespace switchyard::command {

// For after the listeners have been replaced. It covers the clients that have had their CONNACK.
// The others are reviewed as they log in.
Task review_certificates();

}  // namespace switchyard::command
