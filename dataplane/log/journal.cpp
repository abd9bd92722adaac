#include "dataplane/log/journal.h"

#include "dataplane/log/storage.h"

namespace switchyard::log {
namespace {

template <typename Entry>
void add_entry(Buffer& frame, const Entry& entry) {
  put(put(frame.extend(1 + sizeof entry), bytes_of(Entry::kTag)), bytes_of(entry));
}

}  // namespace

Journal::Journal(Storage& storage, JournalFile file, std::uint64_t size)
    : storage_(storage), jobs_(storage.pool_, Job::Owner::journal, kMostJobs), file_(file),
      position_(size), frames_(size != 0 ? 1 : 0), prepared_{size, 0}, has_checkpoint_(size != 0),
      is_stuck_(size == 0) {}

bool Journal::has_overrun() const {
  return !has_checkpoint_ && position_ > 2 * storage_.tuning_.cycle_bytes + marks_.size() * kKiB;
}

void Journal::mark(Log& log) {
  if (log.checkpoint_goal_ != 0 && log.synced_.position >= log.checkpoint_goal_) {
    log.checkpoint_goal_ = 0;
    --logs_before_checkpoint_;
  }
  if (!std::exchange(log.needs_mark_, true)) marks_.push_back(log.shared_from_this());
}

void Journal::begin_cycle() {
  ++cycle_;
  file_.side ^= 1;
  position_ = frames_ = 0;
  has_checkpoint_ = false;
  for (const auto& [name, log] : storage_.logs_) {
    if (log->is_scratch()) continue;
    if (log->synced_.position >= log->committed_.position) {
      mark(*log);
      continue;
    }
    ++logs_before_checkpoint_;
    log->checkpoint_goal_ = log->committed_.position;
    storage_.writeback_.sync(*log);
  }
}

// A cycle that began in an empty file on a full disk would have no room even for marks.
void Journal::prepare_other_file() {
  const std::size_t size = storage_.tuning_.prepare_bytes;
  Job& job = *jobs_.find_free();
  std::memset(job.buffer.extend(size), 0, size);
  job.prepare(Job::Kind::write, JournalFile{file_.run, file_.shard, file_.side ^ 1}.text(), 0);
  job.syncs = job.syncs_names = true;
  ++running_;
  storage_.start(job);
}

// After a failure the marks go first and alone, since they let segments be removed.
void Journal::begin(bool with_marks) {
  const std::size_t marks_bytes = storage_.logs_.size() * 2 * sizeof(entry::Mark);
  if (has_checkpoint_ && !is_stuck_ && position_ >= storage_.tuning_.cycle_bytes + marks_bytes) {
    const bool is_ready = prepared_[file_.side ^ 1] != 0 || storage_.tuning_.prepare_bytes == 0;
    is_ready ? begin_cycle() : prepare_other_file();
  }
  is_marks_only_ = is_stuck_ && !is_marks_only_ && !marks_.empty();
  has_failed_ = false;
  Job& job = *jobs_.find_free();
  job.is_running = true;
  if (!is_marks_only_) {
    ++attempts_;
    committing_bytes_ = std::exchange(waiting_bytes_, 0);
    for (std::shared_ptr<Log>& log : dirty_) {
      log->is_dirty_ = false;
      if (log->is_dropped_) continue;
      log->seal();
      if (!write_directly(*log)) parts_.push_back({log, log->end()});
    }
    dirty_.clear();
    is_bound_ = false;
  }
  if (!parts_.empty() || ((with_marks || is_marks_only_) && has_marks())) return write(job);
  job.release();
  if (running_ == 0) {
    committed_ = attempts_;
    committing_bytes_ = 0;
    is_stuck_ = false;
  }
}

void Journal::write_first_cycle() {
  is_marks_only_ = true;
  write(*jobs_.find_free());
}

void Journal::release_discarded() {
  for (const std::shared_ptr<Log>& log : marks_) {
    if (!log->is_dropped_ || !log->is_discarded_ || log->removable_ == log->obsolete_.size())
      continue;
    log->removable_ = log->obsolete_.size();
    storage_.writeback_.review(*log);
  }
}

bool Journal::write_directly(Log& log) {
  const Kind kind = log.name().kind;
  if (is_bound_ || is_stuck_ || !is_replicated(kind) || kind == Kind::dead || log.is_busy_ ||
      !log.is_known_ ||
      log.end().position - log.committed_.position < storage_.tuning_.direct_bytes) {
    return false;
  }
  const std::uint64_t segment = log.segments().back().position;
  Job* const job = jobs_.find_free();
  if (job == nullptr || log.synced_.position < segment) return false;
  job->buffer.append(log.tail_.bytes());
  job->prepare(Job::Kind::write, log.file_of(segment), log.written_.position - segment);
  job->syncs = true;
  job->syncs_names = log.synced_.position == segment;
  job->log = log.shared_from_this();
  job->goal = log.end();
  log.is_busy_ = true;
  ++running_;
  storage_.start(*job);
  return true;
}

void Journal::write(Job& job) {
  Buffer& bytes = job.buffer;
  std::size_t size = kKiB + marks_.size() * (2 + sizeof(entry::Cut) + sizeof(entry::Mark));
  for (const Part& part : parts_)
    size += 1 + sizeof(entry::Append) + part.end.position - part.log->committed_.position;
  // A large frame is followed by a little room, below, which must not double the buffer.
  const std::size_t usual = storage_.tuning_.prepare_bytes;
  bytes.reserve(size < usual / 4 ? size : size + usual / 32);
  if (position_ == 0) bytes.append(bytes_of(make_preamble(cycle_, storage_.shards_, {})));
  const std::size_t header_at = bytes.size();
  bytes.extend(sizeof(FrameHeader));
  add_marks(bytes);
  for (const Part& part : parts_) add_appends(bytes, *part.log);

  char* const frame = const_cast<char*>(bytes.bytes().data()) + header_at;
  put(frame, bytes_of(FrameHeader{
                 .size = static_cast<std::uint32_t>(bytes.size() - header_at - sizeof(FrameHeader)),
                 .count = 1,
                 .epoch = cycle_,
                 .offset = frames_,
                 .time = storage_.now_}));
  seal_frame(frame, position_ + header_at);
  frame_end_ = position_ + bytes.size();

  // Some room is always kept, so that a full disk can still take the marks that would free it.
  const std::size_t ahead = bytes.size() < usual / 4 ? usual : usual / 32;
  if (!is_stuck_ && frame_end_ + usual / 32 > prepared_[file_.side])
    std::memset(bytes.extend(ahead), 0, ahead);
  job.prepare(Job::Kind::write, file_.text(), position_);
  job.syncs = true;
  job.syncs_names = prepared_[file_.side] == 0;
  ++running_;
  storage_.start(job);
}

void Journal::add_marks(Buffer& frame) {
  for (std::shared_ptr<Log>& log : marks_) {
    log->needs_mark_ = false;
    const bool is_cut = log->journal_owes_cut_;
    if (is_cut) add_entry(frame, entry::Cut{log->name()});
    if (log->is_dropped_) {
      add_entry(frame, entry::Drop{log->name()});
    } else {
      add_entry(frame, entry::Mark{log->name(), log->start(), log->synced_});
    }
    const std::size_t obsolete = log->obsolete_.size() - log->removable_;
    marked_.push_back({std::move(log), obsolete, is_cut});
  }
  marks_.clear();
  writes_checkpoint_ = !has_checkpoint_ && logs_before_checkpoint_ == 0;
  if (writes_checkpoint_) frame.append(bytes_of(entry::Tag::checkpoint));
}

void Journal::add_appends(Buffer& frame, const Log& log) {
  std::uint64_t from = log.committed_.position;
  for (std::size_t index = log.segment_at(from); from != log.end().position; ++index) {
    const std::uint64_t to = log.end_of_segment(index).position;
    add_entry(frame, entry::Append{log.name(), log.segments()[index].position, from, to - from});
    frame.append(log.tail(from, to));
    from = to;
  }
}

void Journal::finish(Job& job) {
  const bool is_stored = job.error == 0;
  has_failed_ |= !is_stored;
  if (job.log != nullptr) {
    job.log->is_busy_ = false;
    if (is_stored) {
      job.log->note_synced(job.goal);
      mark(*job.log);
    }
    settle(*job.log, job.goal, is_stored);
  } else if (job.offset == 0 && job.file != file_.text()) {
    if (is_stored) prepared_[file_.side ^ 1] = job.bytes.size();
  } else {
    if (is_stored)
      prepared_[file_.side] = std::max(prepared_[file_.side], job.offset + job.bytes.size());
    settle_journal(is_stored);
  }
  job.release();
  if (--running_ != 0 || is_marks_only_) return;
  is_stuck_ = has_failed_;
  if (!has_failed_) committed_ = attempts_;
  (has_failed_ ? waiting_bytes_ : committed_bytes_) += std::exchange(committing_bytes_, 0);
}

void Journal::settle_journal(bool is_stored) {
  // A first cycle counts only once every shard has one, so its marks free no file.
  const bool is_first_cycle = !has_begun();
  if (is_stored) {
    position_ = frame_end_;
    ++frames_;
    has_checkpoint_ |= writes_checkpoint_;
  }
  for (const Marked& each : marked_) {
    if (!is_stored || (is_first_cycle && each.obsolete != 0)) {
      mark(*each.log);
      continue;
    }
    each.log->is_known_ = !each.log->needs_mark_ || each.log->is_known_;
    each.log->journal_owes_cut_ &= !each.is_cut;
    each.log->removable_ += each.obsolete;
    storage_.writeback_.review(*each.log);
  }
  marked_.clear();
  for (const Part& part : parts_) settle(*part.log, part.end, is_stored);
  parts_.clear();
}

void Journal::settle(Log& log, const Point& end, bool is_stored) {
  if (!is_stored) {
    note_appended(log, 0);
  } else if (!log.is_dropped_) {
    log.committed_ = end;
    storage_.grown_.push_back(log.name());
    if (!std::exchange(log.is_unsynced_, true))
      storage_.unsynced_.push_back(log.shared_from_this());
  }
  storage_.writeback_.review(log);
}

}  // namespace switchyard::log
