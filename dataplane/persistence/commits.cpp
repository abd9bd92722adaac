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
    : storage(disk, runtime.pool, tuning_for(runtime), std::move(startup), check),
      runtime_(runtime), waits_(runtime.fabric.settings.fsync == Fsync::always),
      results_(runtime.pool), completions_(runtime.pool) {
  storage.set_time(runtime.wall_of(runtime.now));
}

void Commits::report_after(const AckToken& token, mqtt::Fault fault, mqtt::Fault otherwise) {
  if (!token.awaits_results()) return runtime_.acks.report(token, fault);
  const log::Ticket ticket = request();
  if (!is_well() && token.transaction == 0) return runtime_.acks.report(token, otherwise);
  if (has_passed(ticket)) return runtime_.acks.report(token, fault);
  if (!results_.empty() && !fault) {
    WaitingResult& last = results_[results_.size() - 1];
    if (last.ticket == ticket && !last.fault && last.token.is_for_same_answer(token)) {
      last.token.weight += token.weight;
      return;
    }
  }
  results_.push({ticket, token, fault, otherwise});
}

void Commits::refuse(const AckToken& token, std::size_t count, DropCause cause, mqtt::Fault fault) {
  runtime_.stats[cause].add(count);
  if (token.awaits_results()) runtime_.acks.report(token, fault);
}

void Commits::after(std::function<void()> chore) {
  chores_.emplace_back(storage.request_commit(), std::move(chore));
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
  return work;
}

// A waiter may have come after its commit, which then brings no news.
std::size_t Commits::advance() {
  const std::size_t waiting = results_.size() + completions_.size() + chores_.size();
  if (waiting != 0) release_waiters();
  const bool has_released = waiting != results_.size() + completions_.size() + chores_.size();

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
  for (std::size_t left = results_.size(); left > 0; --left) {
    const WaitingResult result = results_.front();
    results_.pop();
    if (result.token.transaction != 0) {
      results_.push(result);
    } else {
      runtime_.acks.report(result.token,
                           has_passed(result.ticket) ? result.fault : result.otherwise);
    }
  }
  while (!completions_.empty()) complete_first();
}

void Commits::release_waiters() {
  while (!results_.empty() && has_passed(results_.front().ticket)) {
    const WaitingResult result = results_.front();
    results_.pop();
    runtime_.acks.report(result.token, result.fault);
  }
  while (!completions_.empty() && has_passed(completions_.front().ticket)) complete_first();
  for (std::size_t left = chores_.size(); left > 0 && has_passed(chores_.front().first); --left) {
    const std::function<void()> chore = std::move(chores_.front().second);
    chores_.pop_front();
    chore();
  }
  if (!held_.empty() && (!storage.is_congested() || !is_well()))
    runtime_.backpressure.release(held_);
}

void Commits::complete_first() {
  const Completion completion = std::move(completions_.front());
  completions_.pop();
  completion.callback(has_passed(completion.ticket));
}

bool Commits::is_shard_congested() const {
  return runtime_.outbox.is_congested() || (is_well() && storage.is_congested());
}

}  // namespace switchyard
