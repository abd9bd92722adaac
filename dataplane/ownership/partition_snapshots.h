// Keeps a session partition's log short, so that another node can take it over quickly. One shard's
// thread only.
#pragma once

#include "dataplane/backlog/module.h"
#include "dataplane/delivery/module.h"
#include "dataplane/ownership/partition_log.h"
#include "dataplane/persistence/snapshots.h"

namespace switchyard::cluster {

class PartitionSnapshots {
 public:
  // `write_rest` writes all that is not a session or a backlog.
  PartitionSnapshots(Runtime& runtime, Commits& commits, BacklogReader& backlog_reader,
                     Sessions& sessions, SessionRecovery& session_recovery, PartitionLog& log,
                     std::function<void()> write_rest);
  PartitionSnapshots(const PartitionSnapshots&) = delete;
  PartitionSnapshots& operator=(const PartitionSnapshots&) = delete;

  void advance();

 private:
  // How far the backlogs have been written.
  struct Walk {
    durable::Serial last = 0;  // Later ones are wholly in the new segments.
    durable::Serial id = 0;
    log::Point next;
    std::uint64_t end = 0;
    bool is_reading = false;
  };

  bool write_sessions(const Snapshots::HasTime& has_time);
  bool write_backlogs();
  void write_items(const log::Point& from, BacklogReader::Batch& batch);

  Runtime& runtime_;
  BacklogReader& backlog_reader_;
  Sessions& sessions_;
  SessionRecovery& session_recovery_;
  PartitionLog& log_;
  Snapshots snapshots_;
  Instant next_review_;
  std::uint64_t memory_bytes_ = 0;  // What the last snapshot took, without the backlogs.
  std::vector<SessionId> unwritten_;
  Walk walk_;
  // For reads that outlast it.
  const std::shared_ptr<PartitionSnapshots*> life_ = std::make_shared<PartitionSnapshots*>(this);
};

}  // namespace switchyard::cluster
