// What every module of a shard runs on: the time, the memory, the limits, the timers and the lanes
// to other shards. It knows the modules only through what they register. One shard's thread only.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "dataplane/base/pool.h"
#include "dataplane/base/timer_wheel.h"
#include "dataplane/runtime/ack_aggregators.h"
#include "dataplane/runtime/backpressure.h"
#include "dataplane/runtime/barriers.h"
#include "dataplane/runtime/hook_list.h"
#include "dataplane/runtime/inbox.h"
#include "dataplane/runtime/notices.h"
#include "dataplane/runtime/outbox.h"
#include "dataplane/runtime/tasks.h"
#include "matcher/matcher.h"

namespace switchyard {

enum class TimerKind : std::uint32_t {
  housekeeping,
  accept,
  connection,
  session,
  hold,
  throttle,
  named,
  view,
  peers,
  claims,
  relays,
  producers,
  count
};

struct ModuleHooks {
  std::function<void()> each_second;
  std::function<void()> on_new_limits;
  // Whether the module has work that the doorbell would not announce, so the shard must not sleep.
  std::function<bool()> has_news;

  // The steps of a shutdown, in order. Connections close once every module is drained.
  std::function<void()> on_stopping;
  std::function<bool()> is_drained;
  std::function<void()> before_last_commit;
};

class Runtime {
 public:
  enum class Phase : std::uint8_t { running, draining, closing, storing, finished };
  using TimerHandler = std::function<void(std::uint32_t owner)>;

  Runtime(Fabric& shared, ShardIndex number, const Clock& time);

  bool is_stopping() const { return phase != Phase::running; }
  WallTime wall_of(Instant instant) const {
    return WallTime(std::chrono::floor<WallTime::duration>(instant.time_since_epoch() + wall_lead));
  }

  Instant instant_of(std::int64_t wall_milliseconds) const;

  // The node in the top 6 bits, and the shard in the other 10.
  std::uint16_t number_in_cluster() const {
    return static_cast<std::uint16_t>((fabric.settings.node ? fabric.settings.node->id << 10 : 0) |
                                      index);
  }

  void set_limits(const Limits& latest);
  // Every shard's routes for a topic, valid until the next call. It may be called while the router
  // is in the middle of a batch.
  Routes routes_of(Bytes topic);

  void set_timer_handler(TimerKind kind, TimerHandler handler);
  void set_timer(Timer& timer, TimerKind kind, std::uint32_t owner, Instant deadline);
  std::size_t expire_timers();
  // Call once, when every module is ready. From then on it calls itself each second.
  void keep_house();

  Fabric& fabric;
  const ShardIndex index;
  const Clock& clock;
  Doorbell& doorbell;
  Stats& stats;

  Limits limits;
  // Messages go straight into a connection's output while that holds less than this. Past it they
  // wait in the session's queue, where they can still expire, be evicted or go to another client.
  std::size_t output_limit = 0;
  std::shared_ptr<const access::AclSnapshot> acl_snapshot;

  Instant now;         // As of the start of this turn.
  Duration wall_lead;  // Of the wall clock over that one.
  std::uint64_t turn = 0;
  Phase phase = Phase::running;
  // Its clients may have moved on to other nodes, so what they have sent here must wait.
  bool is_cut_off = false;

  Pool pool;
  TimerWheel timers;
  Backpressure backpressure;
  Outbox outbox;
  Inbox inbox;
  Notices notices;
  Barriers barriers;
  AckAggregators aggregators;
  Acks acks;
  Tasks tasks;
  HookList<ModuleHooks> hooks;

 private:
  matcher::Matcher matcher_;
  std::array<TimerHandler, static_cast<std::size_t>(TimerKind::count)> timer_handlers_;
  Timer housekeeping_;
};

}  // namespace switchyard
