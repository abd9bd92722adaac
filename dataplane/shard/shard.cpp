#include "dataplane/shard/shard.h"

#include <algorithm>

namespace switchyard {
namespace {

constexpr Duration kHousekeepingPeriod = std::chrono::seconds(1);
constexpr Duration kSleepWhileStopping = std::chrono::milliseconds(10);

// The wall clock gives whole milliseconds, so its true time is rounded up.
Duration lead_of(const Clock& clock) {
  return clock.wall().time_since_epoch() + std::chrono::milliseconds(1) - Duration(1) -
         clock.now().time_since_epoch();
}

}  // namespace

Shard::Shard(Fabric& shared, ShardIndex number, io::Transport& network, io::Disk& disk,
             const Clock& time, durable::Share share)
    : fabric(shared),
      index(number),
      limits(shared.settings.limits),
      transport(network),
      clock(time),
      doorbell(shared.port(number).doorbell),
      stats(shared.port(number).stats),
      now(time.now()),
      wall_lead(lead_of(time)),
      pool(limits.max_memory_bytes / shared.shards()),
      timers(now),
      routes(pool, shared.settings.seed),
      commits(*this, disk, share.storage),
      state_log(*this, share.state_log, share.storage.journal.run),
      metadata(state_log, std::move(share.state.metadata)),
      transactions(*this, share.unfinished),
      peers(shared.settings.node ? shared.settings.node->make_peers(*this) : nullptr) {
  recovery.load(share);
  keep_house();
}

std::size_t Shard::run_once(Duration wait) {
  const std::span<const io::Event> events = transport.poll(wait);
  if (wait != Duration::zero()) doorbell.disarm();
  now = clock.now();
  ++turn;

  commits.storage.set_time(wall_of(now));

  std::size_t work = stream_line.advance();
  work += connections.handle(events);
  work += inbox.drain();
  work += commits.collect();
  work += backlog_reader.advance();
  work += recovery.advance();
  work += transactions.advance();
  work += retained.answer_scans();
  work += expire_timers();
  work += tasks.advance();
  work += groups.advance();
  work += jobs.advance();
  work += pacer.advance();
  work += ingress.resume_held();
  work += payload_checks.advance();
  work += shutdown.advance();
  work += connections.finish_ending();
  work += cutoffs.advance();
  work += subscriptions.dismantle();
  work += orphans.advance();
  work += named.advance();
  work += view_queue.advance();
  work += views.advance();
  work += references.advance();
  work += aggregators.advance();
  work += snapshots.advance();
  if (peers) work += peers->advance();
  work += commits.advance();
  if (peers) work += peers->flush();
  work += outbox.flush();
  work += barriers.advance();
  work += sender.flush();
  work += notices.flush();
  work += logins.flush();
  work += connections.free_closed();
  stats[Stat::memory_bytes].set(pool.used());
  if (work != 0) stats.turns.add(clock.now() - now);
  return work;
}

Duration Shard::prepare_to_sleep() {
  doorbell.arm();
  Duration longest =
      std::min(timers.next_deadline(), commits.storage.next_deadline()) - clock.now();
  if (fabric.is_shutting_down())
    longest = std::min(longest, shutdown.has_begun() ? kSleepWhileStopping : Duration::zero());
  if (longest > Duration::zero() && !inbox.has_records() && !outbox.has_news() &&
      !logins.has_news() && !tasks.has_mail() && !commits.storage.has_news() &&
      !recovery.has_news() && !transactions.has_news() && !named.has_work() &&
      !aggregators.has_work())
    return longest;
  doorbell.disarm();
  return Duration::zero();
}

// Within about a century of the present, so that nothing overflows.
Instant Shard::instant_of(std::int64_t wall_milliseconds) const {
  constexpr std::int64_t kFarthest = std::int64_t{1} << 42;
  const std::int64_t present = wall_of(now).time_since_epoch().count();
  return now +
         std::chrono::milliseconds(
             std::clamp(wall_milliseconds, present - kFarthest, present + kFarthest) - present);
}

void Shard::set_limits(const Limits& latest) {
  limits = latest;
  pool.set_budget(limits.max_memory_bytes / fabric.shards());
  sender.note_limits();
  authorizer.note_limits();
}

void Shard::set_timer(Timer& timer, TimerKind kind, std::uint32_t owner, Instant deadline) {
  timer.kind = static_cast<std::uint32_t>(kind);
  timer.owner = owner;
  timers.set(timer, deadline);
}

std::size_t Shard::expire_timers() {
  std::size_t count = 0;
  for (; const Timer* const timer = timers.take_expired(now); ++count) {
    switch (static_cast<TimerKind>(timer->kind)) {
      case TimerKind::housekeeping: keep_house(); break;
      case TimerKind::accept: connections.resume_accepting(); break;
      case TimerKind::connection: connections.on_timer(timer->owner); break;
      case TimerKind::session: sessions.settle(sessions.at(timer->owner)); break;
      case TimerKind::throttle: throttles.release(sessions.at(timer->owner)); break;
      case TimerKind::named: named.wake(timer->owner); break;
      case TimerKind::view: views.wake(timer->owner); break;
      case TimerKind::peers: peers->on_timer(); break;
      case TimerKind::hold: overflows.give_up_holding(sessions.at(timer->owner)); break;
    }
  }
  return count;
}

void Shard::keep_house() {
  set_timer(housekeeping_, TimerKind::housekeeping, 0, now + kHousekeepingPeriod);
  wall_lead = lead_of(clock);
  pool.trim();
  partitions.apply_retention();
  backlog_reader.sweep();
  payload_logs.sweep();
  backlogs.note_progress();
  cutoffs.disconnect_silent();
  commits.storage.sync_if_idle();
  retained.sweep();
  sampler.adapt();
  watches.expire();
  walks.retry_starved();
  consumers.retry_refused();
  if (index == 0) system_topics.update();
}

}  // namespace switchyard
