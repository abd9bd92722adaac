#include "dataplane/shard/shutdown.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr Duration kDrainTime = std::chrono::seconds(2);
constexpr Duration kCloseTime = std::chrono::milliseconds(500);
constexpr Duration kSyncTime = std::chrono::seconds(3);
constexpr Duration kMoreForACommit = std::chrono::seconds(30);

}  // namespace

std::size_t Shutdown::advance() {
  switch (stage_) {
    case Stage::running:
      if (!shard_.fabric.is_shutting_down()) return 0;
      shard_.transport.accept(false);
      deadline_ = shard_.now + kDrainTime;
      stage_ = Stage::draining;
      for (const auto& entry : shard_.views.all()) shard_.views.wake(entry.first);
      return 1;
    case Stage::draining:
      if (!has_drained() && shard_.now < deadline_) return 0;
      shard_.connections.all().for_each([&](Connection& connection) {
        shard_.connections.close(connection, CloseCause::shutting_down);
      });
      deadline_ = shard_.now + kCloseTime;
      stage_ = Stage::closing;
      return 1;
    case Stage::closing:
      if ((shard_.connections.all().size() != (shard_.peers ? shard_.peers->trunks() : 0) ||
           !shard_.transport.is_drained()) &&
          shard_.now < deadline_)
        return 0;
      shard_.named.store_all();

      deadline_ = shard_.now + kSyncTime;
      stage_ = Stage::storing;
      return 1;
    case Stage::storing:
      if (!has_stored()) return 0;
      shard_.fabric.note_shard_finished();
      stage_ = Stage::finished;
      return 1;
    case Stage::finished: break;
  }
  return 0;
}

// All is committed, and given time the segments are brought up to date, so that a start is quick.
bool Shutdown::has_stored() {
  log::Storage& storage = shard_.commits.storage;
  if (!shard_.commits.is_well() || shard_.now >= deadline_ + kMoreForACommit) return true;
  if (!storage.is_committed(storage.request_commit())) return false;
  if (shard_.now >= deadline_) return true;
  storage.sync_all();
  storage.hurry();
  return storage.is_at_rest();
}

// One barrier for every shard to stop taking publishes, and one for each hop that a message for a
// shared group makes.
bool Shutdown::has_drained() {
  while (shard_.barriers.has_passed(barrier_) && barriers_left_ > 0) {
    barrier_ = shard_.barriers.request();
    --barriers_left_;
  }
  bool drained = shard_.barriers.has_passed(barrier_) && shard_.aggregators.is_idle() &&
                 shard_.stream_line.is_idle() && shard_.views.is_idle() &&
                 shard_.view_queue.is_idle() && shard_.references.is_idle() &&
                 (!shard_.peers || shard_.peers->is_idle());
  shard_.connections.all().for_each([&](const Connection& connection) {
    if (!drained || !connection.is_open()) return;
    const Session& session = *connection.session;
    drained = connection.output.empty() &&
              (session.queue.is_caught_up() || session.queue.has_spilled()) &&
              session.pending_acks.empty();
  });
  return drained && shard_.transport.is_drained();
}

}  // namespace switchyard
