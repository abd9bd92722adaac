// Keeps one copy on disk of a message that several backlogs hold, and of any large one. The
// backlogs only refer to it. One shard's thread only.
//
// A payload log is small, and is removed whole when no backlog has anything left to read in it. It
// takes the messages of one audience, so that an absent session keeps little that is not its own.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "dataplane/backlog/fwd.h"
#include "dataplane/durable/records.h"
#include "dataplane/log/log.h"

namespace switchyard {

class PayloadLogs {
 public:
  // Messages with the same one go to much the same sessions, which are all persistent or all clean.
  struct Audience {
    std::uint64_t hash = 0;
    bool is_persistent = false;

    auto operator<=>(const Audience&) const = default;
  };

  PayloadLogs(Runtime& runtime, Commits& commits, StateLog& state_log, BacklogLogs& backlog_logs)
      : runtime_(runtime), commits_(commits), state_log_(state_log), backlog_logs_(backlog_logs) {}

  bool is_writing_for(Audience audience) const { return growing_.contains(audience); }
  // The caller must hold the log at once.
  durable::record::Payload add(Audience audience, const durable::record::Message& head,
                               Bytes packet);

  // Null for one that a repair has removed.
  log::Log* find(durable::Serial id) const;
  void hold(durable::Serial id) { ++logs_[id].holders; }
  void release(durable::Serial id);

  void restore(const std::map<durable::Serial, std::shared_ptr<const log::Extent>>& logs);
  // Removes those that other shards have finished with.
  void sweep();

 private:
  struct Entry {
    std::shared_ptr<log::Log> log;
    std::size_t holders = 0;
    Audience audience;
    log::Point frame;                             // Where the last one begins.
    std::shared_ptr<const log::Extent> restored;  // Other shards may hold this too.
    bool is_own = false;                          // It is in this shard's storage.
  };
  struct Unwanted {
    std::shared_ptr<log::Log> log;
    std::weak_ptr<const log::Extent> restored;
  };

  void drop(log::Log& log);

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  BacklogLogs& backlog_logs_;
  std::map<durable::Serial, Entry> logs_;
  std::map<Audience, durable::Serial> growing_;
  std::vector<Unwanted> unwanted_;
};

}  // namespace switchyard
