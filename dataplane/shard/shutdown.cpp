#include "dataplane/shard/shutdown.h"

#include "dataplane/connections/connections.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

using Phase = Runtime::Phase;

constexpr Duration kDrainTime = std::chrono::seconds(2);
constexpr Duration kCloseTime = std::chrono::milliseconds(500);
constexpr Duration kSyncTime = std::chrono::seconds(3);
constexpr Duration kMoreForACommit = std::chrono::seconds(30);

}  // namespace

std::size_t Shutdown::advance() {
  switch (runtime_.phase) {
    case Phase::running:
      if (!runtime_.fabric.is_shutting_down()) return 0;
      transport_.accept(false);
      deadline_ = runtime_.now + kDrainTime;
      runtime_.phase = Phase::draining;
      runtime_.hooks.call(&ModuleHooks::on_stopping);
      return 1;
    case Phase::draining:
      if (!has_drained() && runtime_.now < deadline_) return 0;
      connections_.all().for_each([&](Connection& connection) {
        connections_.close(connection, CloseCause::shutting_down);
      });
      deadline_ = runtime_.now + kCloseTime;
      runtime_.phase = Phase::closing;
      return 1;
    case Phase::closing:
      if ((connections_.has_clients() || !transport_.is_drained()) && runtime_.now < deadline_)
        return 0;
      runtime_.hooks.call(&ModuleHooks::before_last_commit);

      deadline_ = runtime_.now + kSyncTime;
      runtime_.phase = Phase::storing;
      return 1;
    case Phase::storing:
      if (!has_stored()) return 0;
      runtime_.fabric.note_shard_finished();
      runtime_.phase = Phase::finished;
      return 1;
    case Phase::finished: break;
  }
  return 0;
}

// All is committed, and given time the segments are brought up to date, so that a start is quick.
bool Shutdown::has_stored() {
  log::Storage& storage = commits_.storage;
  if (!commits_.is_well() || runtime_.now >= deadline_ + kMoreForACommit) return true;
  if (!storage.is_committed(storage.request_commit())) return false;
  if (runtime_.now >= deadline_) return true;
  storage.sync_all();
  storage.hurry();
  return storage.is_at_rest();
}

// One barrier for every shard to stop taking publishes, and one for each hop that a message for a
// shared group makes.
bool Shutdown::has_drained() {
  while (runtime_.barriers.has_passed(barrier_) && barriers_left_ > 0) {
    barrier_ = runtime_.barriers.request();
    --barriers_left_;
  }
  return runtime_.barriers.has_passed(barrier_) && runtime_.hooks.all(&ModuleHooks::is_drained) &&
         transport_.is_drained();
}

}  // namespace switchyard
