// Brings back what the last run left, and lets the shard serve once every shard has done so. One
// shard's thread only.
#pragma once

#include "dataplane/durable/startup.h"
#include "dataplane/persistence/fwd.h"
#include "dataplane/runtime/hook_list.h"
#include "dataplane/runtime/task.h"

namespace switchyard {

// A module's part in a start. The steps run in this order, each for every module before the next.
struct RecoveryHooks {
  // Puts in force the streams, views and events that the control plane has stored.
  std::function<void()> install;
  std::function<void(durable::RecoveredShard&)> restore;
  // Whether the module's routes are known to every shard that needs them.
  std::function<bool()> has_settled;
  // Works out again what is not stored. It is called each turn, until it leaves `progress` alone.
  std::function<void(Progress& progress)> rebuild;
  std::function<bool()> may_serve;
  std::function<void()> begin_serving;
};

class Recovery {
 public:
  Recovery(Runtime& runtime, Commits& commits, StateLog& state_log, Snapshots& snapshots)
      : runtime_(runtime), commits_(commits), state_log_(state_log), snapshots_(snapshots) {}

  // Once, when the shard is otherwise whole.
  void load(durable::RecoveredShard& recovered);
  bool is_over() const { return stage_ == Stage::over; }
  // Whether every shard has its reference topics again.
  bool has_rebuilt_views() const;
  // Whether all that is left is to hear from the other nodes.
  bool has_restored() const;

  std::size_t advance() { return is_over() ? 0 : step(); }
  // Ask after arming the doorbell.
  bool has_news() const;

  HookList<RecoveryHooks> hooks;

 private:
  enum class Stage : std::uint8_t {
    settling,    // Its routes are reaching the trie, and a new generation the disk.
    gathering,   // The other shards are doing the same.
    rebuilding,  // Its retained sources are going through their views.
    waiting,     // For the other shards to finish that.
    clearing,    // The first shard is dropping the old generation.
    over,
  };

  std::size_t step();
  bool has_settled() const;
  bool may_serve() const;

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  Snapshots& snapshots_;
  Stage stage_ = Stage::settling;
  bool is_new_generation_ = false;
  std::vector<log::Log*> unused_;
};

}  // namespace switchyard
