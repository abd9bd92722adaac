#include "dataplane/shard/shard_loop.h"

#include "dataplane/shard/idle_strategy.h"

namespace switchyard {

std::shared_ptr<void> run_shard(Fabric& fabric, ShardIndex index, io::Transport& transport,
                                io::Disk& disk, const Clock& clock,
                                durable::RecoveredShard recovered, IdleSettings idle,
                                bool shares_cpu, bool polls_device) {
  auto shard = std::make_shared<Shard>(fabric, index, transport, disk, clock, std::move(recovered));
  IdleStrategy strategy(*shard, idle, shares_cpu, polls_device);
  for (Duration wait{0}; !fabric.has_shut_down();) wait = strategy.after(shard->run_once(wait));
  shard->runtime.tasks.abandon();
  disk.abandon();
  return shard;
}

}  // namespace switchyard
