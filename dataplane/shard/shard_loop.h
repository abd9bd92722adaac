// Runs a shard on the calling thread, so that the broker need not include `shard.h`.
#pragma once

#include "dataplane/durable/startup.h"
#include "dataplane/io/disk.h"
#include "dataplane/io/transport.h"
#include "dataplane/runtime/fabric.h"

namespace switchyard {

// Returns once every shard has shut down. The others may still point into this one's memory, so
// keep the result until they and the control plane have stopped.
std::shared_ptr<void> run_shard(Fabric& fabric, ShardIndex index, io::Transport& transport,
                                io::Disk& disk, const Clock& clock,
                                durable::RecoveredShard recovered, IdleSettings idle,
                                bool shares_cpu, bool polls_device);

}  // namespace switchyard
