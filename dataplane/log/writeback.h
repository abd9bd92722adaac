// Brings the logs' own files up to what the journal holds: writes them, syncs them, and removes
// those that are no longer wanted. Nobody's acknowledgement waits for this. One shard's thread
// only.
#pragma once

#include <deque>

#include "dataplane/log/job.h"

namespace switchyard::log {

class Storage;

class Writeback {
 public:
  static constexpr std::size_t kMostJobs = 7;

  explicit Writeback(Storage& storage);

  // Call when a log may have something to be done.
  void review(Log& log);
  // Has a log synced as far as it is committed. A scratch log is only written.
  void sync(Log& log);

  bool is_idle() const { return !has_work() && jobs_.is_idle(); }
  bool has_work() const { return !queue_.empty() || !removals_.empty(); }
  bool is_stuck() const { return stuck_ != nullptr; }

  // Without `may_retry`, only removals go on while it is stuck.
  void advance(bool may_retry);
  void finish(Job& job);

 private:
  static bool wants_sync(const Log& log);
  bool wants_write(const Log& log) const;
  void start_write(Job& job, Log& log);
  void start_removal(Job& job, Log& log);

  Storage& storage_;
  JobSet jobs_;
  std::deque<std::shared_ptr<Log>> queue_;
  std::deque<std::shared_ptr<Log>> removals_;
  std::shared_ptr<Log> stuck_;  // The last whose job failed, until that has been done.
};

}  // namespace switchyard::log
