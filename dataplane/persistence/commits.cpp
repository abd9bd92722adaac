#include "dataplane/persistence/commits.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

// What waits for the segments is kept to a small part of the shard's memory.
log::Tuning tuning_for(const Runtime& runtime) {
  log::Tuning tuning = runtime.fabric.settings.storage;
  const std::size_t share = std::max(runtime.pool.budget() / 32, 16 * kKiB);
  tuning.cycle_bytes = std::min(tuning.cycle_bytes, share);
  tuning.flush_bytes = std::min(tuning.flush_bytes, share);
  tuning.prepare_bytes = std::min(tuning.prepare_bytes, share);
  tuning.congestion_bytes = std::min(tuning.congestion_bytes, share);
  return tuning;
}

}  // namespace

Commits::Commits(Runtime& runtime, io::Disk& disk, log::StartupState startup, log::FrameCheck check)
    : CommitQueue(runtime, runtime.fabric.settings.fsync == Fsync::always),
      storage(disk, runtime.pool, tuning_for(runtime), std::move(startup), check) {
  storage.set_time(runtime.wall_of(runtime.now));
}

void Commits::refuse(const AckToken& token, std::size_t count, DropCause cause, mqtt::Fault fault) {
  runtime_.stats[cause].add(count);
  if (token.awaits_results()) runtime_.acks.report(token, fault);
}

void Commits::hold(PublisherAddress publisher) {
  if (is_well()) runtime_.backpressure.hold(held_, publisher);
}

std::size_t Commits::collect() {
  const std::size_t work = storage.collect();
  if (work == 0) return 0;
  if (commit_began_ && !storage.is_committing()) {
    runtime_.stats.commits.add(runtime_.now - *commit_began_);
    commit_began_.reset();
  }
  note_health();
  for (const Observer& observer : observers_) observer(storage.grown());
  runtime_.stats[Stat::commits].set(storage.commits());
  runtime_.stats[Stat::stored_bytes].set(storage.committed_bytes());
  release_waiters();
  if (!held_.empty() && (!storage.is_congested() || !is_well()))
    runtime_.backpressure.release(held_);
  return work;
}

// A waiter may have come after its commit, which then brings no news.
std::size_t Commits::advance() {
  const bool has_released = release_waiters();
  const std::size_t work = storage.advance(runtime_.now);
  if (!commit_began_ && storage.is_committing()) commit_began_ = runtime_.clock.now();
  // A commit whose logs have all been dropped ends at once, and the trouble with it.
  if (work != 0) note_health();
  return work + (has_released ? 1 : 0);
}

void Commits::note_health() {
  for (const log::Storage::Report& report : storage.take_reports()) {
    runtime_.stats[report.is_damage ? Stat::damaged_reads : Stat::storage_errors].add();
    runtime_.notices.insist(report.line);
  }
  if (std::exchange(health_, storage.health()) == health_) return;
  runtime_.fabric.note_storage_health(runtime_.index, health_);
  if (is_well()) return runtime_.notices.insist("the disk has room again, and storing goes on");
  give_up_waiters();
}

bool Commits::is_shard_congested() const {
  return runtime_.outbox.is_congested() || (is_well() && storage.is_congested());
}

}  // namespace switchyard
