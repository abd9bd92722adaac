#include "dataplane/runtime/runtime.h"

#include <algorithm>

namespace switchyard {

namespace {

constexpr Duration kHousekeepingPeriod = std::chrono::seconds(1);

// The wall clock gives whole milliseconds, so its true time is rounded up.
Duration lead_of(const Clock& clock) {
  return clock.wall().time_since_epoch() + std::chrono::milliseconds(1) - Duration(1) -
         clock.now().time_since_epoch();
}

}  // namespace

Runtime::Runtime(Fabric& shared, ShardIndex number, const Clock& time)
    : fabric(shared), index(number), clock(time), doorbell(shared.port(number).doorbell),
      stats(shared.port(number).stats), acl_snapshot(shared.settings.acl_snapshot), now(time.now()),
      wall_lead(lead_of(time)), pool(shared.settings.limits.max_memory_bytes / shared.shards()),
      timers(now), backpressure(number, stats, outbox), outbox(shared, number, pool, backpressure),
      inbox(shared, number), notices(shared.port(number).notices, pool, stats, now),
      barriers(shared.shards(), outbox), aggregators(number, acks),
      acks(number, turn, outbox, aggregators), tasks(shared.port(number).tasks),
      matcher_(shared.trie, shared.shards() + number) {
  set_limits(shared.settings.limits);
  inbox.set_receiver<record::AckResult>(acks);
  inbox.set_receiver<record::Hold>(backpressure);
  inbox.set_receiver<record::Barrier>(barriers);
  set_timer_handler(TimerKind::housekeeping, [this](std::uint32_t) { keep_house(); });
  tasks.context.add(*this);
  hooks.add({.has_news =
                 [this] {
                   return inbox.has_records() || outbox.has_news() || tasks.has_mail() ||
                          aggregators.has_work();
                 },
             .is_drained = [this] { return aggregators.is_idle(); }});
}

// Within about a century of the present, so that nothing overflows.
Instant Runtime::instant_of(std::int64_t wall_milliseconds) const {
  constexpr std::int64_t kFarthest = std::int64_t{1} << 42;
  const std::int64_t present = wall_of(now).time_since_epoch().count();
  return now +
         std::chrono::milliseconds(
             std::clamp(wall_milliseconds, present - kFarthest, present + kFarthest) - present);
}

void Runtime::set_limits(const Limits& latest) {
  limits = latest;
  pool.set_budget(limits.max_memory_bytes / fabric.shards());
  output_limit = std::min({512 * kKiB, limits.max_queue_bytes / 2, pool.budget() / 16});
  hooks.call(&ModuleHooks::on_new_limits);
}

Routes Runtime::routes_of(Bytes topic) {
  matcher_.match({&topic, 1});
  return matcher_.values(0);
}

void Runtime::set_timer_handler(TimerKind kind, TimerHandler handler) {
  TimerHandler& slot = timer_handlers_[static_cast<std::size_t>(kind)];
  SWITCHYARD_ASSERT(!slot);
  slot = std::move(handler);
}

void Runtime::set_timer(Timer& timer, TimerKind kind, std::uint32_t owner, Instant deadline) {
  timer.kind = static_cast<std::uint32_t>(kind);
  timer.owner = owner;
  timers.set(timer, deadline);
}

std::size_t Runtime::expire_timers() {
  std::size_t count = 0;
  for (; const Timer* const timer = timers.take_expired(now); ++count)
    timer_handlers_[timer->kind](timer->owner);
  return count;
}

void Runtime::keep_house() {
  set_timer(housekeeping_, TimerKind::housekeeping, 0, now + kHousekeepingPeriod);
  wall_lead = lead_of(clock);
  pool.trim();
  hooks.call(&ModuleHooks::each_second);
}

}  // namespace switchyard
