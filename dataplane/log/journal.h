// Commits in groups: all that a shard's logs were given goes to its journal with one sync. One
// commit is under way at a time. That shard's thread only.
//
// The journal is written in cycles, to two files in turn. When a cycle begins, every log syncs its
// own files and is marked anew. A checkpoint entry then frees the other file.
#pragma once

#include <array>

#include "dataplane/log/job.h"
#include "dataplane/log/tuning.h"

namespace switchyard::log {

class Storage;

// Counts attempts to commit. One that succeeds covers all before it.
using Ticket = std::uint64_t;

class Journal {
 public:
  static constexpr std::size_t kMostJobs = 9;

  // `size` is that of the first cycle, as `begin_run` wrote it, or 0 if it had no room to.
  Journal(Storage& storage, JournalFile file, std::uint64_t size);

  std::uint32_t run() const { return file_.run; }
  Ticket next_ticket() const { return attempts_ + 1; }
  Ticket last_ticket() const { return dirty_.empty() ? attempts_ : next_ticket(); }
  Ticket committed() const { return committed_; }
  bool is_committing() const { return running_ != 0; }
  bool has_begun() const { return cycle_ != 1 || frames_ != 0; }
  bool is_stuck() const { return is_stuck_; }
  bool has_news() const { return !dirty_.empty() || has_marks(); }
  std::size_t uncommitted_bytes() const { return waiting_bytes_ + committing_bytes_; }
  std::size_t waiting_bytes() const { return waiting_bytes_; }
  std::uint64_t committed_bytes() const { return committed_bytes_; }
  bool has_overrun() const;

  void note_appended(Log& log, std::size_t size) {
    waiting_bytes_ += size;
    if (!std::exchange(log.is_dirty_, true)) dirty_.push_back(log.shared_from_this());
  }
  // Call when a log's start or synced end has moved, or it has been dropped.
  void mark(Log& log);
  // The next commit is stored whole or not at all, partitions too.
  void bind() { is_bound_ = true; }

  void begin(bool with_marks);
  // One attempt at it, for a deferred recovery. Every log must be marked, and whole in its own
  // files.
  void write_first_cycle();
  // Lets the files of discarded logs go, though it could not yet say that they are dropped.
  void release_discarded();
  void finish(Job& job);

 private:
  struct Part {
    std::shared_ptr<Log> log;
    Point end;
  };
  struct Marked {
    std::shared_ptr<Log> log;
    std::size_t obsolete;
    bool is_cut;
  };

  bool has_marks() const {
    return !marks_.empty() || (!has_checkpoint_ && logs_before_checkpoint_ == 0);
  }
  void begin_cycle();
  void prepare_other_file();
  bool write_directly(Log& log);
  void write(Job& job);
  void add_marks(Buffer& frame);
  void add_appends(Buffer& frame, const Log& log);
  void settle_journal(bool is_stored);
  void settle(Log& log, const Point& end, bool is_stored);

  Storage& storage_;
  JobSet jobs_;
  JournalFile file_;
  std::uint32_t cycle_ = 1;
  std::uint64_t position_;
  std::uint64_t frames_;
  std::array<std::uint64_t, 2> prepared_;  // The size of each file.
  bool has_checkpoint_;
  std::size_t logs_before_checkpoint_ = 0;  // They still need the last cycle.

  std::vector<std::shared_ptr<Log>> dirty_;
  std::vector<std::shared_ptr<Log>> marks_;
  std::size_t waiting_bytes_ = 0;
  bool is_bound_ = false;

  // The commit under way.
  std::vector<Part> parts_;
  std::vector<Marked> marked_;
  std::size_t committing_bytes_ = 0;
  std::size_t running_ = 0;
  std::uint64_t frame_end_ = 0;
  bool writes_checkpoint_ = false;
  bool is_marks_only_ = false;
  bool has_failed_ = false;

  Ticket attempts_ = 0;
  Ticket committed_ = 0;
  std::uint64_t committed_bytes_ = 0;
  bool is_stuck_;
};

}  // namespace switchyard::log
