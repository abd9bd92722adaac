// The backlogs of ended sessions that hold messages of shared groups. Those messages are still owed
// to their groups, so each backlog is read to its end before it is removed. One shard's thread
// only.
#pragma once

#include <deque>
#include <memory>

#include "dataplane/backlog/backlog_reader.h"
#include "dataplane/delivery/fwd.h"
#include "dataplane/durable/state.h"

namespace switchyard {

class Orphans {
 public:
  Orphans(Runtime& runtime, Commits& commits, Recovery& recovery, BacklogLogs& backlog_logs,
          BacklogReader& backlog_reader, TransactionalOutbox& transactions, Groups& groups)
      : runtime_(runtime), commits_(commits), recovery_(recovery), backlog_logs_(backlog_logs),
        backlog_reader_(backlog_reader), transactions_(transactions), groups_(groups) {}

  // Call in the turn that stores the end of its session.
  void adopt(std::unique_ptr<Backlog> backlog);
  void restore(std::unique_ptr<Backlog> backlog);
  // For a partition that this shard no longer leads.
  void abandon(const SessionStore& store);
  void write_snapshot(const SessionStore& store);

  std::size_t advance() { return stored_.empty() && scratch_.empty() ? 0 : step(); }

 private:
  using Line = std::deque<std::unique_ptr<Backlog>>;

  void write(const Backlog& backlog);
  std::size_t step();
  bool read_first(Line& line);
  void hand_back(Line& line, BacklogReader::Batch& batch);

  Runtime& runtime_;
  Commits& commits_;
  Recovery& recovery_;
  BacklogLogs& backlog_logs_;
  BacklogReader& backlog_reader_;
  TransactionalOutbox& transactions_;
  Groups& groups_;
  // Apart, so that trouble with the disk stops only those that need it.
  Line stored_;
  Line scratch_;
  Line damaged_;  // They wait for a repair.
};

}  // namespace switchyard
