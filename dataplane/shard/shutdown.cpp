#include "dataplane/shard/shutdown.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr Duration kDrainTime = std::chrono::seconds(2);
constexpr Duration kCloseTime = std::chrono::milliseconds(500);

}  // namespace

std::size_t Shutdown::advance() {
  switch (stage_) {
    case Stage::running:
      if (!shard_.fabric.is_shutting_down()) return 0;
      shard_.transport.accept(false);
      deadline_ = shard_.now + kDrainTime;
      stage_ = Stage::draining;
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
      if ((shard_.connections.all().size() != 0 || !shard_.transport.is_drained()) &&
          shard_.now < deadline_)
        return 0;
      shard_.fabric.note_shard_finished();
      stage_ = Stage::finished;
      return 1;
    case Stage::finished: break;
  }
  return 0;
}

// One barrier for every shard to stop taking publishes, and one for each hop that a message for a
// shared group makes.
bool Shutdown::has_drained() {
  while (shard_.barriers.has_passed(barrier_) && barriers_left_ > 0) {
    barrier_ = shard_.barriers.request();
    --barriers_left_;
  }
  bool drained = shard_.barriers.has_passed(barrier_);
  shard_.connections.all().for_each([&](const Connection& connection) {
    if (!drained || !connection.is_open()) return;
    const Session& session = *connection.session;
    drained =
        connection.output.empty() && session.queue.is_caught_up() && session.pending_acks.empty();
  });
  return drained && shard_.transport.is_drained();
}

}  // namespace switchyard
