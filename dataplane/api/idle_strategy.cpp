#include "dataplane/api/idle_strategy.h"

#include <sched.h>

namespace switchyard {

io::Wait IdleStrategy::after(std::size_t work) {
  if (work != 0) {
    last_work_ = shard_.now;
    return {};
  }
  if (!busy_poll_) return {shard_.prepare_to_sleep()};
  if (shares_cpu_ || shard_.outbox.awaits_route_writer()) sched_yield();
  return {};
}

}  // namespace switchyard
