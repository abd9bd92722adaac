// Brings a session partition's sessions onto the shard that has begun to lead it, a piece in each
// turn. One shard's thread only.
//
// It replays the log, then reads it again to copy each backlog into a scratch log, and then makes
// the sessions. So the messages of backlogs are never all in memory.
#pragma once

#include "dataplane/backlog/module.h"
#include "dataplane/delivery/module.h"
#include "dataplane/ownership/partition_log.h"

namespace switchyard::cluster {

class PartitionLoader {
 public:
  PartitionLoader(Runtime& runtime, Commits& commits, BacklogLogs& backlog_logs, Backlogs& backlogs,
                  SessionRecovery& session_recovery, PartitionLog& log)
      : runtime_(runtime), commits_(commits), backlog_logs_(backlog_logs), backlogs_(backlogs),
        session_recovery_(session_recovery), log_(log), next_(log.state_log.log().start()) {}
  PartitionLoader(const PartitionLoader&) = delete;
  PartitionLoader& operator=(const PartitionLoader&) = delete;

  // True once every session has been made. It wakes the partition when it can go on.
  bool advance();
  // Before it is destroyed, unless the shard is too.
  void abandon();

  const durable::State& state() const { return state_; }
  // Why the log cannot be read. Else empty.
  const std::string& fault() const { return fault_; }

 private:
  enum class Stage : std::uint8_t { replaying, copying, making };

  struct Copy {
    std::unique_ptr<Backlog> backlog;
    std::uint64_t next;
    std::uint64_t end;
    std::uint64_t least_skipped = UINT64_MAX;  // Of the offsets past `next` that this pass has met.
  };

  void read();
  void take(const log::Reading& reading);
  void copy_items(const log::Frame& frame);
  void open_copies();
  bool needs_another_pass();
  bool make_sessions();

  Runtime& runtime_;
  Commits& commits_;
  BacklogLogs& backlog_logs_;
  Backlogs& backlogs_;
  SessionRecovery& session_recovery_;
  PartitionLog& log_;
  Stage stage_ = Stage::replaying;
  log::Point next_;
  const std::uint64_t end_ = log_.next_commit();
  bool is_reading_ = false;
  bool has_copied_ = true;  // In this pass.
  std::string fault_;
  durable::State state_;
  std::unordered_map<durable::Serial, Copy> copies_;  // By the backlog's id.
  decltype(state_.sessions)::const_iterator next_session_;
  // For reads that outlast it.
  const std::shared_ptr<PartitionLoader*> life_ = std::make_shared<PartitionLoader*>(this);
};

}  // namespace switchyard::cluster
