#include "dataplane/log/writeback.h"

#include "dataplane/log/storage.h"

namespace switchyard::log {

Writeback::Writeback(Storage& storage)
    : storage_(storage), jobs_(storage.pool_, Job::Owner::writeback, kMostJobs) {}

bool Writeback::wants_sync(const Log& log) {
  return log.synced_.position < std::min(log.sync_goal_, log.committed_.position);
}

bool Writeback::wants_write(const Log& log) const {
  return wants_sync(log) ||
         log.committed_.position - log.written_.position >= storage_.tuning_.flush_bytes;
}

void Writeback::sync(Log& log) {
  log.sync_goal_ = std::max(log.sync_goal_, log.committed_.position);
  review(log);
}

void Writeback::review(Log& log) {
  if (log.is_busy_) return;
  if (log.removable_ != 0) return removals_.push_back(log.shared_from_this());
  if (wants_write(log)) {
    if (!std::exchange(log.is_queued_, true)) queue_.push_back(log.shared_from_this());
    return;
  }
  if (stuck_.get() == &log) stuck_.reset();
  // The journal must go on saying that it was dropped, until its files are surely gone.
  if (log.is_dropped_ && log.obsolete_.empty()) storage_.logs_.erase(Name(log.name()));
}

void Writeback::advance(bool may_retry) {
  for (Job* job = nullptr; !removals_.empty() && (job = jobs_.find_free()) != nullptr;) {
    const std::shared_ptr<Log> log = std::move(removals_.front());
    removals_.pop_front();
    if (!log->is_busy_ && log->removable_ != 0) start_removal(*job, *log);
  }
  if (is_stuck() && !may_retry) return;
  for (Job* job = nullptr; !queue_.empty() && (job = jobs_.find_free()) != nullptr;) {
    const std::shared_ptr<Log> log = std::move(queue_.front());
    queue_.pop_front();
    log->is_queued_ = false;
    if (log->is_busy_) continue;
    if (wants_write(*log)) {
      start_write(*job, *log);
    } else {
      review(*log);
    }
  }
}

// One segment at a time, and in order.
void Writeback::start_write(Job& job, Log& log) {
  const bool syncs = wants_sync(log);
  const std::size_t index = log.segment_at((syncs ? log.synced_ : log.written_).position);
  const std::uint64_t segment = log.segments()[index].position;
  const Point end = log.end_of_segment(index);
  job.goal = end.position < log.committed_.position ? end : log.committed_;
  const std::uint64_t from = std::min(log.written_.position, job.goal.position);
  if (from != job.goal.position) job.buffer.append(log.tail(from, job.goal.position));
  job.prepare(Job::Kind::write, log.file_of(segment), from - segment);
  job.syncs = syncs && !log.is_scratch();
  job.syncs_names = job.syncs && log.synced_.position == segment;
  job.log = log.shared_from_this();
  log.is_busy_ = true;
  storage_.start(job);
}

void Writeback::start_removal(Job& job, Log& log) {
  job.prepare(Job::Kind::remove, log.file_of(log.obsolete_.front()), 0);
  job.syncs_names = log.obsolete_.size() == 1 && !log.is_scratch();
  job.log = log.shared_from_this();
  log.is_busy_ = true;
  storage_.start(job);
}

void Writeback::finish(Job& job) {
  const std::shared_ptr<Log> log = job.log;
  log->is_busy_ = false;
  if (job.kind == Job::Kind::remove) {
    // A file that cannot be removed has been reported, and the next start tries again.
    log->obsolete_.erase(log->obsolete_.begin());
    --log->removable_;
  } else if (job.error != 0) {
    stuck_ = log;
  } else {
    if (stuck_ == log) stuck_.reset();
    if (log->is_scratch()) {
      storage_.scratch_.note_written(*log, job.goal);
      log->note_synced(job.goal);
    }
    log->note_written(job.goal);
    if (job.syncs) {
      log->note_synced(job.goal);
      storage_.journal_.mark(*log);
    }
  }
  job.release();
  review(*log);
}

}  // namespace switchyard::log
