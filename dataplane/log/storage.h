// One shard's logs, and all that is done to put them on disk. That shard's thread only. It never
// blocks, and calls back only from `collect`.
#pragma once

#include <map>

#include "dataplane/log/deferred_recovery.h"
#include "dataplane/log/health.h"
#include "dataplane/log/journal.h"
#include "dataplane/log/reads.h"
#include "dataplane/log/scratch.h"
#include "dataplane/log/truncator.h"
#include "dataplane/log/writeback.h"

namespace switchyard::log {

// What a shard is given at the start.
struct StartupState {
  JournalFile journal;
  std::uint64_t journal_size = 0;
  std::vector<Extent> logs;
  std::string folder_path;  // For messages. It ends with a slash.
  std::size_t shards = 1;
  std::shared_ptr<PendingRecovery> pending_recovery;  // Null unless the disk was full.
};

class Storage {
 public:
  struct Report {
    std::string line;
    bool is_damage;  // Else a write, sync or removal failed.
  };

  Storage(io::Disk& disk, Pool& pool, const Tuning& tuning, StartupState startup, FrameCheck check);
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  ~Storage() { disk_.abandon(); }

  // A log stays in place until it is dropped.
  Log* find(const Name& name);
  Log& open(const Name& name);
  // A new log that ends with this run. No commit concerns it.
  Log& open_scratch(const Name& name);
  std::vector<Log*> logs_of(Kind kind);

  // Room for `count` items, which the caller fills at once. They share a frame. Unless the log
  // `holds_records`, that is sealed at about 64 KiB or 10 ms.
  char* append(Log& log, std::size_t size, std::uint32_t count) {
    if (!holds_records(log.name().kind) &&
        (log.growing_frame_bytes() >= kFrameBytes || now_ - log.end().time >= kFrameTime)) {
      log.seal();
    }
    if (log.is_scratch()) [[unlikely]]
      return append_scratch(log, size, count);
    journal_.note_appended(log, size);
    return log.extend(size, count, now_);
  }
  // Appends a frame of another replica, so that the two logs have the same bytes. False if it does
  // not follow on.
  bool copy(Log& log, const Frame& frame);
  // Removes all that lies past a point between two frames. Until that is over, `is_being_cut`.
  void cut(Log& log, const Point& end) { truncator_.add(log, end); }
  // Moves a log that has no segments to where another replica begins.
  void begin_at(Log& log, const Point& start);
  // A commit is atomic for all but partitions. This makes the next one so for them too.
  void bind() { journal_.bind(); }

  // These take effect at once, so first commit whatever says that the bytes are not needed.
  // Removes the segments that end at or before a committed position.
  void trim(Log& log, std::uint64_t position);
  void drop(Log& log);
  // Drops a log that the next start will know to be deleted without a journal entry. So its
  // files can go even when the disk has no room for that entry.
  void discard(Log& log) {
    log.is_discarded_ = true;
    drop(log);
  }

  // At least one frame, and then about `size` bytes of them, within one segment.
  void read(Log& log, const Point& from, std::size_t size, OnRead on_read,
            Reads::Reach reach = Reads::Reach::visible) {
    reads_.add({log.shared_from_this(), from, std::max(size, 4 * kGapBytes), std::move(on_read),
                reach, log.moves_});
  }

  // The commit that covers all that has been appended. Unasked, one comes within 100 ms.
  Ticket request_commit() {
    is_wanted_ = true;
    return journal_.last_ticket();
  }
  Ticket next_commit() const { return journal_.last_ticket(); }
  bool is_committed(Ticket ticket) const { return ticket <= journal_.committed(); }
  Ticket commits() const { return journal_.committed(); }
  std::uint64_t committed_bytes() const { return journal_.committed_bytes(); }
  Health health() const;
  bool is_congested() const {
    return unstored_bytes() > tuning_.congestion_bytes || journal_.has_overrun();
  }
  // Whoever could append without bound asks first.
  bool has_room(std::size_t size) const {
    return unstored_bytes() + size <= kMostUncommitted && size <= pool_.room() + kKiB;
  }

  // For a backup. While it is paused no commit begins, and while it is pinned nothing is removed.
  void set_paused(bool on) { is_paused_ = on; }
  bool is_committing() const { return journal_.is_committing(); }
  void pin() { ++pins_; }
  void unpin();
  bool is_pinned() const { return pins_ != 0; }
  std::uint32_t run() const { return journal_.run(); }
  std::vector<Extent> committed_extents() const;
  // Has every log's own files brought up to what is committed.
  void sync_all();
  // The same, if nothing was committed since the last call. That frees memory, and speeds a start.
  void sync_if_idle();
  bool has_synced(const Extent& extent) const;
  // Has the next commit come at once, even if it holds only marks.
  void hurry() { commit_due_ = Instant::min(); }
  // Whether everything is in the logs' own files, and the journal says so.
  bool is_at_rest() const;

  // The start of a turn. `grown` then names the logs whose committed end has moved.
  void set_time(WallTime now) { now_ = now; }
  std::size_t collect();
  std::span<const Name> grown() const { return grown_; }
  std::vector<Report> take_reports() { return std::exchange(reports_, {}); }
  // The end of a turn: starts what is due.
  std::size_t advance(Instant now);
  Instant next_deadline() const;
  // Ask after arming the doorbell.
  bool has_news() { return disk_.has_finished_jobs() || reads_.has_work(); }

 private:
  friend class Journal;
  friend class Writeback;
  friend class Reads;
  friend class Truncator;
  friend class DeferredRecovery;

  static constexpr std::size_t kFrameBytes = 64 * kKiB;
  static constexpr std::chrono::milliseconds kFrameTime{10};
  static constexpr std::size_t kMostUncommitted = 1024 * kMiB;

  std::size_t unstored_bytes() const {
    return journal_.uncommitted_bytes() + scratch_.unwritten_bytes();
  }
  char* append_scratch(Log& log, std::size_t size, std::uint32_t count);
  std::size_t start_due(Instant now);
  std::size_t commit_if_due(Instant now, bool may_retry);
  void start(Job& job);
  void gather();
  void finish(Job& job);
  void note_error(const Job& job);
  void report_damage(const std::string& line) { reports_.push_back({line, true}); }
  void retire_segments(Log& log, std::size_t segments);
  bool may_commit() const { return !journal_.is_committing() && !is_paused_ && !has_failed_; }

  io::Disk& disk_;
  Pool& pool_;
  const Tuning tuning_;
  const std::string folder_path_;
  const std::size_t shards_;
  const FrameCheck check_;
  std::map<Name, std::shared_ptr<Log>> logs_;
  Journal journal_;
  Writeback writeback_{*this};
  ScratchLogs scratch_{writeback_};
  Reads reads_{*this};
  Truncator truncator_{*this};

  WallTime now_;
  Instant commit_due_ = Instant::max();
  Instant retry_due_;
  std::size_t running_ = 0;
  bool has_started_ = false;
  bool is_wanted_ = false;
  bool has_failed_ = false;
  bool is_paused_ = false;
  std::size_t pins_ = 0;
  // While it is pinned: how far to trim each log, or UINT64_MAX to drop it.
  std::map<Name, std::uint64_t> deferred_trims_;
  std::vector<std::shared_ptr<Log>> unsynced_;
  std::uint64_t bytes_when_last_asked_ = 0;
  std::vector<Name> grown_;
  std::vector<Job*> finished_;
  std::vector<Report> reports_;
  std::optional<DeferredRecovery> deferred_recovery_;
};

}  // namespace switchyard::log
