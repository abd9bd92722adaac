#include "dataplane/log/deferred_recovery.h"

#include "dataplane/log/folder_scan.h"
#include "dataplane/log/storage.h"

namespace switchyard::log {

DeferredRecovery::DeferredRecovery(Storage& storage, std::shared_ptr<PendingRecovery> shared,
                                   bool is_first_shard)
    : storage_(storage), shared_(std::move(shared)), is_first_shard_(is_first_shard),
      job_(storage.pool_, Job::Owner::deferred_recovery) {
  if (is_first_shard_) leftovers_ = shared_->old_journals;
  for (const auto& [name, log] : storage_.logs_) {
    storage_.journal_.mark(*log);
    if (name.kind == Kind::partition) partitions_.push_back({log, log->synced_.position});
    if (log->synced_ == log->committed_) continue;
    unreplayed_.push_back(log);
    storage_.writeback_.sync(*log);
  }
}

std::size_t DeferredRecovery::advance(bool may_retry) {
  Journal& journal = storage_.journal_;
  if (journal.is_committing() || job_.is_running) return 0;
  if (may_retry) next_partition_ = 0;
  if (stage_ != Stage::reporting && stage_ < Stage::tidying && record_a_trim()) return 1;
  switch (stage_) {
    case Stage::reporting:
      if (is_first_shard_) {
        storage_.reports_.push_back(
            {shared_->cause.message + "; nothing is stored until there is room", false});
      }
      stage_ = Stage::replaying;
      return 1;  // Work makes the shard look at its storage's health.
    case Stage::replaying:
      if (!has_replayed() || (is_first_shard_ && shared_->first_cycles + 1 != storage_.shards_))
        return 0;
      stage_ = Stage::writing_cycle;
      journal.write_first_cycle();
      return 1;
    case Stage::writing_cycle:
      if (!journal.has_begun()) {
        if (may_retry) journal.write_first_cycle();
        return may_retry ? 1 : 0;
      }
      ++shared_->first_cycles;
      stage_ = Stage::waiting;
      return 1;
    case Stage::waiting:
      if (shared_->first_cycles != storage_.shards_) return 0;
      stage_ = Stage::tidying;
      return 1;
    case Stage::tidying:
      if (leftovers_.empty()) {
        stage_ = Stage::over;
        return 1;
      }
      job_.prepare(Job::Kind::remove, std::move(leftovers_.back()), 0);
      leftovers_.pop_back();
      job_.syncs_names = leftovers_.empty();
      storage_.start(job_);
      return 1;
    case Stage::over: break;
  }
  return 0;
}

bool DeferredRecovery::has_replayed() {
  while (!unreplayed_.empty() &&
         unreplayed_.back()->synced_.position >= unreplayed_.back()->committed_.position)
    unreplayed_.pop_back();
  return unreplayed_.empty();
}

// Retention makes room too. An empty file tells the next start where the partition now begins,
// which must be a segment whose preamble is on disk. False when there is no such trim.
bool DeferredRecovery::record_a_trim() {
  while (next_partition_ < partitions_.size()) {
    const auto& [log, synced] = partitions_[next_partition_++];
    const std::vector<std::uint64_t>& obsolete = log->obsolete_;
    if (log->is_dropped_ || log->removable_ == obsolete.size()) continue;
    const std::uint64_t first =
        log->start().position < synced
            ? log->start().position
            : *std::prev(std::lower_bound(std::next(obsolete.begin()), obsolete.end(), synced));
    if (first <= obsolete[log->removable_]) continue;
    job_.prepare(Job::Kind::write, start_file_of({log->name(), first}), 0);
    job_.syncs_names = true;
    job_.log = log;
    job_.goal = {first};
    storage_.start(job_);
    return true;
  }
  return false;
}

void DeferredRecovery::finish(Job& job) {
  if (job.log != nullptr && job.error == 0) {
    Log& log = *job.log;
    const auto kept =
        std::lower_bound(log.obsolete_.begin(), log.obsolete_.end(), job.goal.position);
    log.removable_ = std::max<std::size_t>(log.removable_, kept - log.obsolete_.begin());
    storage_.writeback_.review(log);
    leftovers_.push_back(job.file);
  }
  job.release();
}

}  // namespace switchyard::log
