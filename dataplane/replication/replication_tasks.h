// What the control plane may ask of a shard's replicas. What these tasks are given must outlive
// them.
#pragma once

#include "dataplane/base/result.h"
#include "dataplane/runtime/task.h"
#include "dataplane/stream/directory.h"

namespace switchyard::cluster {

// Checks the metadata store that a shard is to start with. It refuses a leader-epoch cache of a
// later version, which a replica would take for none, and replace.
Result<> check_epoch_caches(const std::map<std::uint64_t, std::string>& stored);
// For every shard. The gauges then have what each connected leader had at the call, or later.
Task refresh_gauges();
// After a fence: ends once all that the shard has taken for the stream has been acknowledged.
Task drain_stream(stream::StreamId id, std::string& error);

}  // namespace switchyard::cluster
