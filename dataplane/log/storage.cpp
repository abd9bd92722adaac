#include "dataplane/log/storage.h"

#include <cerrno>

namespace switchyard::log {
namespace {

constexpr Duration kLongestUnasked = std::chrono::milliseconds(100);
constexpr Duration kBetweenRetries = std::chrono::milliseconds(250);
constexpr std::uint64_t kWhole = UINT64_MAX;

static_assert(Journal::kMostJobs + Writeback::kMostJobs + Reads::kMostJobs + Truncator::kMostJobs <=
              io::Disk::kMostJobs);

// After a failed sync the kernel may have thrown the bytes away, and will not say so again.
bool may_pass(const Job& job) {
  const int error = job.error;
  return !job.sync_failed && (is_lack_of_room(error) || error == EAGAIN || error == EMFILE ||
                              error == ENFILE || error == ENOMEM);
}

}  // namespace

Storage::Storage(io::Disk& disk, Pool& pool, const Tuning& tuning, StartupState startup,
                 FrameCheck check)
    : disk_(disk), pool_(pool), tuning_(tuning), folder_path_(std::move(startup.folder_path)),
      shards_(startup.shards), check_(check),
      journal_(*this, startup.journal, startup.journal_size) {
  for (Extent& extent : startup.logs) {
    const auto log = std::make_shared<Log>(pool, std::move(extent));
    log->is_known_ = true;
    logs_.emplace(log->name(), log);
  }
  if (startup.pending_recovery != nullptr)
    deferred_recovery_.emplace(*this, startup.pending_recovery, startup.journal.shard == 0);
}

Log* Storage::find(const Name& name) {
  const auto found = logs_.find(name);
  return found == logs_.end() || found->second->is_dropped_ ? nullptr : found->second.get();
}

Log& Storage::open(const Name& name) {
  std::shared_ptr<Log>& log = logs_[name];
  if (log == nullptr) {
    log = std::make_shared<Log>(pool_, Extent{name});
    journal_.mark(*log);
  }
  SWITCHYARD_ASSERT(!log->is_dropped_);
  return *log;
}

Log& Storage::open_scratch(const Name& name) {
  const auto [entry, is_new] = logs_.emplace(name, std::make_shared<Log>(pool_, Extent{name}));
  SWITCHYARD_ASSERT(is_new);
  entry->second->is_scratch_ = true;
  return *entry->second;
}

char* Storage::append_scratch(Log& log, std::size_t size, std::uint32_t count) {
  const std::uint64_t before = log.end().position;
  char* const place = log.extend(size, count, now_);
  scratch_.note_appended(log, log.end().position - before);
  return place;
}

std::vector<Log*> Storage::logs_of(Kind kind) {
  std::vector<Log*> found;
  for (const auto& [name, log] : logs_) {
    if (name.kind == kind && !log->is_dropped_) found.push_back(log.get());
  }
  return found;
}

bool Storage::copy(Log& log, const Frame& frame) {
  const Point& end = log.end();
  const bool opens_segment = frame.position == end.position + sizeof(Preamble);
  if (frame.header.offset != end.offset ||
      !(opens_segment || (frame.position == end.position && !log.segments().empty())))
    return false;
  log.seal();
  journal_.note_appended(log, frame.size());
  log.copy(frame);
  return true;
}

void Storage::begin_at(Log& log, const Point& start) {
  SWITCHYARD_ASSERT(log.segments().empty() && !log.is_being_cut_);
  log.move_end(start);
  // Until the journal has the mark, nothing goes straight to a file.
  log.is_known_ = false;
  journal_.mark(log);
}

void Storage::trim(Log& log, std::uint64_t position) {
  if (log.is_being_cut_) return;
  position = std::min(position, log.visible().position);
  std::size_t count = 0;
  while (count < log.segments().size() && log.end_of_segment(count).position <= position) ++count;
  if (count == 0) return;
  if (!is_pinned()) return retire_segments(log, count);
  deferred_trims_[log.name()] = std::max(deferred_trims_[log.name()], position);
}

void Storage::drop(Log& log) {
  log.drops_after_cut_ = log.is_being_cut_;
  if (log.drops_after_cut_) return;
  if (is_pinned()) {
    deferred_trims_[log.name()] = kWhole;
    return;
  }
  log.seal();
  log.is_dropped_ = true;
  log.committed_ = log.end();
  // Even without a segment, it is kept until the journal has heard.
  if (log.segments().empty()) log.obsolete_.push_back(log.end().position);
  retire_segments(log, log.segments().size());
}

void Storage::retire_segments(Log& log, std::size_t segments) {
  std::vector<Point>& all = log.extent_.segments;
  for (std::size_t index = 0; index < segments; ++index)
    log.obsolete_.push_back(all[index].position);
  all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(segments));
  if (log.is_scratch()) scratch_.note_written(log, log.start());
  log.note_synced(log.start());
  if (!log.is_scratch()) return journal_.mark(log);
  log.removable_ = log.obsolete_.size();
  writeback_.review(log);
}

void Storage::unpin() {
  if (--pins_ != 0) return;
  for (const auto& [name, position] : std::exchange(deferred_trims_, {})) {
    if (Log* const log = find(name)) position == kWhole ? drop(*log) : trim(*log, position);
  }
}

Health Storage::health() const {
  if (has_failed_) return Health::failed;
  return journal_.is_stuck() || writeback_.is_stuck() ? Health::full : Health::well;
}

std::vector<Extent> Storage::committed_extents() const {
  std::vector<Extent> extents;
  for (const auto& [name, log] : logs_) {
    if (log->is_dropped_ || log->is_scratch()) continue;
    Extent& extent = extents.emplace_back(Extent{name, log->extent_.segments, log->committed_});
    std::erase_if(extent.segments,
                  [&](const Point& segment) { return segment.position >= extent.end.position; });
  }
  return extents;
}

void Storage::sync_all() {
  for (const std::shared_ptr<Log>& log : std::exchange(unsynced_, {})) {
    log->is_unsynced_ = false;
    writeback_.sync(*log);
  }
}

void Storage::sync_if_idle() {
  if (std::exchange(bytes_when_last_asked_, committed_bytes()) == committed_bytes())
    return sync_all();
  std::erase_if(unsynced_, [](const auto& log) { return log->is_dropped_; });
}

bool Storage::has_synced(const Extent& extent) const {
  const auto found = logs_.find(extent.name);
  return found == logs_.end() || found->second->synced_.position >= extent.end.position;
}

bool Storage::is_at_rest() const {
  return !journal_.has_news() && !journal_.is_committing() && writeback_.is_idle();
}

void Storage::start(Job& job) {
  ++running_;
  has_started_ = true;
  disk_.start(job);
}

void Storage::gather() {
  for (io::DiskJob* const job : disk_.collect()) {
    finished_.push_back(static_cast<Job*>(job));
    --running_;
  }
}

std::size_t Storage::collect() {
  grown_.clear();
  if (running_ != 0) gather();
  const std::size_t count = finished_.size();
  for (Job* const job : finished_) finish(*job);
  finished_.clear();
  return count + (reads_.has_work() ? reads_.advance() : 0);
}

void Storage::finish(Job& job) {
  if (job.error != 0 && job.owner != Job::Owner::reads) note_error(job);
  switch (job.owner) {
    case Job::Owner::journal: return journal_.finish(job);
    case Job::Owner::writeback: return writeback_.finish(job);
    case Job::Owner::reads: return reads_.finish(job);
    case Job::Owner::truncator: return truncator_.finish(job);
    case Job::Owner::deferred_recovery: return deferred_recovery_->finish(job);
  }
}

void Storage::note_error(const Job& job) {
  const bool removes =
      job.kind == Job::Kind::remove && !job.sync_failed && job.owner != Job::Owner::truncator;
  const bool is_final = !removes && (!may_pass(job) || job.owner == Job::Owner::truncator);
  if (removes || health() == Health::well || (is_final && !has_failed_)) {
    const char* const action = job.sync_failed ? "sync " : removes ? "remove " : "write ";
    const char* const outcome = removes    ? ""
                                : is_final ? "; nothing more is stored until a restart"
                                           : "; nothing more is stored until there is room";
    const Error error = system_error("cannot " + (action + folder_path_) + job.file, job.error);
    reports_.push_back({error.message + outcome, false});
  }
  has_failed_ |= is_final;
}

// What was started may not begin before the disk is next asked.
std::size_t Storage::advance(Instant now) {
  scratch_.advance();
  const std::size_t work = has_failed_ ? 0 : start_due(now);
  if (std::exchange(has_started_, false)) gather();
  return work + finished_.size();
}

std::size_t Storage::start_due(Instant now) {
  const bool may_retry = now >= retry_due_;
  if (may_retry && health() == Health::full) {
    retry_due_ = now + kBetweenRetries;
    if (!journal_.is_committing()) journal_.release_discarded();
  }
  std::size_t work = truncator_.has_work() ? truncator_.advance() : 0;
  if (deferred_recovery_ && deferred_recovery_->is_over()) deferred_recovery_.reset();
  work +=
      deferred_recovery_ ? deferred_recovery_->advance(may_retry) : commit_if_due(now, may_retry);
  if (writeback_.has_work()) writeback_.advance(may_retry);
  return work;
}

std::size_t Storage::commit_if_due(Instant now, bool may_retry) {
  if (!journal_.has_news() && !journal_.is_stuck()) {
    commit_due_ = Instant::max();
    is_wanted_ = false;
    return 0;
  }
  commit_due_ = std::min(commit_due_, now + kLongestUnasked);
  const bool is_late = now >= commit_due_ || journal_.has_overrun();
  const bool is_due = journal_.is_stuck()
                          ? may_retry
                          : is_late || (is_wanted_ && !is_committed(journal_.last_ticket())) ||
                                journal_.waiting_bytes() >= tuning_.congestion_bytes / 16;
  if (!is_due || !may_commit()) return 0;
  journal_.begin(is_late);
  if (!journal_.has_news()) commit_due_ = Instant::max();
  is_wanted_ = false;
  return 1;
}

Instant Storage::next_deadline() const {
  if (has_failed_) return Instant::max();
  if (health() == Health::full) return retry_due_;
  return may_commit() ? commit_due_ : Instant::max();
}

}  // namespace switchyard::log
