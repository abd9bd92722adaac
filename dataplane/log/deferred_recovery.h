// Finishes a recovery that found the disk full, while the shard already serves. One shard's thread
// only, except for `PendingRecovery`.
//
// The last run's journals stay the truth until this run has begun. So each shard first brings its
// logs' own files up to those journals, and then writes its first cycle. The first shard writes its
// cycle last, which begins the run. Nothing is committed before that.
#pragma once

#include <atomic>

#include "dataplane/base/result.h"
#include "dataplane/log/job.h"

namespace switchyard::log {

class Storage;

// What the shards of such a recovery share.
struct PendingRecovery {
  Error cause;
  std::vector<std::string> old_journals;
  // The shards whose first cycle is on disk. Sequentially consistent, and polled.
  std::atomic<std::size_t> first_cycles{0};
};

class DeferredRecovery {
 public:
  DeferredRecovery(Storage& storage, std::shared_ptr<PendingRecovery> shared, bool is_first_shard);

  bool is_over() const { return stage_ == Stage::over; }
  std::size_t advance(bool may_retry);
  void finish(Job& job);

 private:
  enum class Stage : std::uint8_t { reporting, replaying, writing_cycle, waiting, tidying, over };

  struct Partition {
    std::shared_ptr<Log> log;
    std::uint64_t synced;  // As recovery left it.
  };

  bool has_replayed();
  bool record_a_trim();

  Storage& storage_;
  const std::shared_ptr<PendingRecovery> shared_;
  const bool is_first_shard_;
  Job job_;  // In place of the journal's, which are idle while it runs.
  Stage stage_ = Stage::reporting;
  std::vector<std::shared_ptr<Log>> unreplayed_;
  std::vector<Partition> partitions_;
  std::size_t next_partition_ = 0;
  std::vector<std::string> leftovers_;  // To remove once the run has begun.
};

}  // namespace switchyard::log
