#include "dataplane/ownership/partition_log.h"

namespace switchyard::cluster {

PartitionLog::PartitionLog(Runtime& runtime, Commits& commits, Replicas& replicas,
                           std::uint8_t partition)
    : CommitQueue(runtime, true), group(ReplicaGroup::of_sessions(partition)),
      state_log(runtime, commits.storage, group.log(), 0), store{state_log, *this, partition},
      commits_(commits), replicas_(replicas), log_(state_log.log()) {
  state_log.close();
}

log::Ticket PartitionLog::request_commit() {
  if (!is_replicated(next_commit())) commits_.request_commit();
  wake();
  return next_commit();
}

void PartitionLog::close() {
  state_log.close();
  give_up_waiters();
  is_serving_ = false;
  forget_chores();
}

void PartitionLog::advance() {
  if (release_waiters()) wake();
  if (!commits_.is_well()) give_up_waiters();
}

}  // namespace switchyard::cluster
