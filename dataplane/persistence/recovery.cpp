#include "dataplane/persistence/recovery.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/snapshots.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

void Recovery::load(durable::RecoveredShard& recovered) {
  const std::size_t used = runtime_.pool.used();
  log::Storage& storage = commits_.storage;
  std::set<log::Name> wanted{recovered.state_log};
  for (const auto& [id, extent] : recovered.payload_logs) wanted.insert(extent->name);
  for (const auto& [serial, session] : recovered.state.sessions)
    wanted.insert(durable::backlog_name(session.backlog.log));
  hooks.call(&RecoveryHooks::install);
  hooks.call(&RecoveryHooks::restore, recovered);
  for (const log::Kind kind : {log::Kind::state, log::Kind::backlog, log::Kind::sessions}) {
    if (kind == log::Kind::sessions && runtime_.fabric.settings.node) continue;
    for (log::Log* const log : storage.logs_of(kind)) {
      if (!wanted.contains(log->name())) unused_.push_back(log);
    }
  }
  snapshots_.expect(runtime_.pool.used() - used + recovered.state.sessions.size() * 64);
  is_new_generation_ = recovered.is_new_generation;
  if (is_new_generation_) {
    snapshots_.begin();
    // The next start counts a generation's logs, so none may stay empty.
    state_log_.write(durable::record::End{0});
  }
  recovered.state = {};
}

bool Recovery::has_settled() const {
  return hooks.all(&RecoveryHooks::has_settled) && !runtime_.outbox.awaits_route_writer() &&
         !(is_new_generation_ && snapshots_.is_under_way());
}

// The fabric counts each shard once it has settled, then each once it has rebuilt, then the
// clearing, and then each as it serves.
bool Recovery::has_news() const {
  const std::size_t steps = runtime_.fabric.start_steps();
  const std::size_t shards = runtime_.fabric.shards();
  if (stage_ == Stage::gathering) return steps >= shards;
  if (stage_ == Stage::waiting && runtime_.index == 0 && steps == 2 * shards) return true;
  return (stage_ == Stage::waiting || stage_ == Stage::clearing) && may_serve();
}

bool Recovery::has_restored() const { return runtime_.fabric.takes_peers(); }

bool Recovery::may_serve() const { return has_restored() && hooks.all(&RecoveryHooks::may_serve); }

bool Recovery::has_rebuilt_views() const {
  return is_over() || runtime_.fabric.start_steps() >= 2 * std::size_t{runtime_.fabric.shards()};
}

std::size_t Recovery::step() {
  Fabric& fabric = runtime_.fabric;
  if (stage_ == Stage::settling) {
    if (!has_settled()) return 0;
    stage_ = Stage::gathering;
    fabric.note_start_step();
  } else if (stage_ == Stage::rebuilding) {
    Progress progress = Progress::done;
    hooks.call(&RecoveryHooks::rebuild, progress);
    if (progress != Progress::done) return progress == Progress::working ? 1 : 0;
    stage_ = Stage::waiting;
    fabric.note_start_step();
  } else if (!has_news()) {
    return 0;
  } else if (stage_ == Stage::gathering) {
    stage_ = Stage::rebuilding;
  } else if (has_restored()) {
    stage_ = Stage::over;
    hooks.call(&RecoveryHooks::begin_serving);
    fabric.note_start_step();
  } else {
    stage_ = Stage::clearing;
    const bool has_old_logs = !unused_.empty();
    for (log::Log* const log : std::exchange(unused_, {})) commits_.storage.drop(*log);
    if (!is_new_generation_ || !has_old_logs) {
      fabric.note_start_step();
    } else {
      // Marks alone are committed at leisure, so a record goes with them.
      state_log_.write(durable::record::End{0});
      commits_.after([&fabric] { fabric.note_start_step(); });
    }
  }
  return 1;
}

}  // namespace switchyard
