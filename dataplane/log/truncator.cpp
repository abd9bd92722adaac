#include "dataplane/log/truncator.h"

#include "dataplane/log/storage.h"

namespace switchyard::log {

Truncator::Truncator(Storage& storage)
    : storage_(storage), jobs_(storage.pool_, Job::Owner::truncator, kMostJobs) {}

void Truncator::add(Log& log, const Point& end) {
  SWITCHYARD_ASSERT(!log.is_being_cut_ && end.position <= log.end().position);
  log.is_being_cut_ = true;
  cuts_.push_back({log.shared_from_this(), end});
  storage_.request_commit();
}

std::size_t Truncator::advance() {
  std::size_t work = 0;
  for (Cut& cut : cuts_) work += !cut.is_made && make(cut) ? 1 : 0;
  while (!cuts_.empty() && jobs_.is_idle()) {
    Cut& cut = cuts_.front();
    if (!cut.is_made || cut.log->journal_owes_cut_ || shrink_files(cut)) break;
    const std::shared_ptr<Log> log = std::move(cut.log);
    cuts_.pop_front();
    log->is_being_cut_ = false;
    if (log->drops_after_cut_) storage_.drop(*log);
    ++work;
  }
  return work;
}

bool Truncator::make(Cut& cut) {
  Log& log = *cut.log;
  if (log.committed_ != log.end() || log.is_busy_ || storage_.is_pinned()) return false;
  if (log.synced_.position < log.end().position) {
    storage_.writeback_.sync(log);
    return false;
  }
  if (!log.obsolete_.empty()) return false;
  if (cut.end.position < log.start().position) cut.end = log.start();
  std::vector<Point>& segments = log.extent_.segments;
  std::uint64_t end_of_last = log.end().position;
  for (; !segments.empty() && segments.back().position >= cut.end.position; segments.pop_back())
    cut.surplus.insert(cut.surplus.begin(), end_of_last = segments.back().position);
  cut.shortens = !segments.empty() && end_of_last > cut.end.position;
  log.move_end(cut.end);
  log.journal_owes_cut_ = cut.is_made = true;
  storage_.journal_.mark(log);
  storage_.hurry();
  return true;
}

// False when nothing is left to do.
bool Truncator::shrink_files(Cut& cut) {
  Job& job = *jobs_.find_free();
  if (!cut.surplus.empty()) {
    job.prepare(Job::Kind::remove, cut.log->file_of(cut.surplus.back()), 0);
    job.syncs_names = true;
    cut.surplus.pop_back();
  } else if (std::exchange(cut.shortens, false)) {
    const std::uint64_t segment = cut.log->segments().back().position;
    job.prepare(Job::Kind::truncate, cut.log->file_of(segment), cut.end.position - segment);
    job.syncs = true;
  } else {
    return false;
  }
  storage_.start(job);
  return true;
}

// Any error is final, since bytes left over from before the cut could pass for later appends.
void Truncator::finish(Job& job) {
  storage_.has_failed_ |= job.error != 0;
  job.release();
}

}  // namespace switchyard::log
