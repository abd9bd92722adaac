// Turns the session partitions in a node's folder or backup into the state of a broker that stands
// alone. It blocks, and runs before the shards do.
#pragma once

#include "dataplane/durable/state.h"
#include "dataplane/io/disk.h"
#include "dataplane/log/log.h"

namespace switchyard::durable {

// Its sessions, with all that they have queued, and its unfinished transactions. They take new
// serials, after `last_serial`.
Result<State> import_partition(io::Folder& folder, const log::Extent& extent, Serial& last_serial);

}  // namespace switchyard::durable
