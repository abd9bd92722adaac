// The log of one session partition, as its sessions see it: a commit has passed once every in-sync
// replica has it on disk. One shard's thread only.
#pragma once

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/session_store.h"
#include "dataplane/replication/replicas.h"

namespace switchyard::cluster {

class PartitionLog final : public CommitQueue {
 public:
  PartitionLog(Runtime& runtime, Commits& commits, Replicas& replicas, std::uint8_t partition);

  bool is_well() const override { return state_log.is_open() && commits_.is_well(); }
  log::Ticket next_commit() const override { return log_.end().position; }
  log::Ticket request_commit() override;
  bool has_passed(log::Ticket ticket) const override {
    return is_serving_ && is_replicated(ticket);
  }
  bool is_replicated(log::Ticket ticket) const { return ticket <= log_.limit.position; }

  // No commit passes before this, so that nothing acts on a partition that is partly loaded.
  void begin_serving() { is_serving_ = true; }
  // Nothing more is written, and those who wait are told that they wait in vain.
  void close();
  // Call when the high-water mark may have moved.
  void advance();
  void wake() { replicas_.wake(group); }

  const ReplicaGroup group;
  StateLog state_log;
  SessionStore store;

 private:
  Commits& commits_;
  Replicas& replicas_;
  const log::Log& log_;
  bool is_serving_ = false;
};

}  // namespace switchyard::cluster
