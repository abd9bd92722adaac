#include "dataplane/persistence/snapshots.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

constexpr std::uint64_t kSnapshotBytesATurn = 128 * kKiB;

// A large message is in memory twice more until it is in the log's own file. So when memory is
// short, a snapshot lets the last one get there first.
bool is_short_of_memory(const Pool& pool, const log::Log& log) {
  const std::uint64_t large = std::max(pool.budget() / 8, kMiB);
  return pool.used() > pool.budget() / 2 && log.end().position >= large &&
         log.unwritten_from(log.end().position - large);
}

}  // namespace

// So each byte is written again at most once, on average.
void Snapshots::expect(std::uint64_t live_bytes) {
  due_bytes_ = 2 * live_bytes + runtime_.fabric.settings.storage.cycle_bytes / 2;
}

void Snapshots::begin() {
  log::Log& log = state_log_.log();
  log.roll();
  start_ = log.end().position;
  state_log_.forget_messages();
  written_ = 0;
  unwritten_.assign(writers_.begin(), writers_.end());
  stage_ = Stage::writing;
}

std::size_t Snapshots::advance() {
  if (stage_ == Stage::committing ||
      (stage_ == Stage::idle && state_log_.log().bytes() < due_bytes_))
    return 0;
  // It goes on through congestion, which holds the publishers that it competes with.
  if (!commits_.is_well() || !commits_.has_passed(paced_by_) ||
      (stage_ == Stage::idle && commits_.storage.is_pinned()) || runtime_.is_stopping()) {
    return 0;
  }
  // A steady flow of large messages must not put it off for ever.
  const Pool& pool = runtime_.pool;
  if (state_log_.log().bytes() < 2 * (due_bytes_ + pool.budget()) &&
      is_short_of_memory(pool, state_log_.log()))
    return 0;
  if (stage_ == Stage::idle) begin();
  const std::uint64_t before = state_log_.log().end().position;
  const auto has_time = [&] {
    return state_log_.log().end().position - before < kSnapshotBytesATurn;
  };
  if (unwritten_.empty()) {
    finish();
  } else if (unwritten_.front()(has_time)) {
    unwritten_.pop_front();
  }
  written_ += state_log_.log().end().position - before;
  if (commits_.storage.is_congested()) paced_by_ = commits_.storage.request_commit();
  return 1;
}

void Snapshots::finish() {
  stage_ = Stage::committing;
  queue_.after([this] {
    commits_.storage.trim(state_log_.log(), start_);
    expect(written_);
    stage_ = Stage::idle;
  });
}

}  // namespace switchyard
