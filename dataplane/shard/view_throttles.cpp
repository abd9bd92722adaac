#include "dataplane/shard/view_throttles.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr std::size_t kPeriodEndsATurn = 1024;

std::size_t period_bytes(Bytes topic) { return 128 + topic.size(); }

}  // namespace

// A stop ends every period, so that the latest values are not lost.
std::optional<views::Throttle> ViewThrottles::throttle_of(const LiveView& live) const {
  return shard_.shutdown.has_begun() ? std::nullopt : live.view->manner().throttle;
}

bool ViewThrottles::has_room(const LiveView& live, std::size_t bytes) const {
  return live.periods.bytes + bytes <= shard_.pool.budget() / 8 && shard_.views.has_room(bytes);
}

// Gives what the period kept back.
ViewThrottles::Period ViewThrottles::clear(LiveView& live, Period& period) {
  live.periods.bytes -= period.event.footprint();
  live.counts.waiting -= period.keeps_back() ? 1 : 0;
  return std::exchange(period, {.updates = period.updates});
}

bool ViewThrottles::keeps_back(LiveView& live, Bytes topic, Message event, std::uint8_t depth) {
  if (live.view == nullptr) return false;
  ThrottlePeriods& periods = live.periods;
  const std::optional<views::Throttle> throttle = throttle_of(live);
  auto found = periods.by_topic.empty() ? periods.by_topic.end() : periods.by_topic.find(topic);
  if (found == periods.by_topic.end()) {
    if (!throttle) return false;
    if (!has_room(live, period_bytes(topic))) {
      ++live.counts[views::Skip::throttle_full];
      return false;
    }
    if (periods.starts.empty()) shard_.views.wake(live.id);
    found = periods.by_topic.add(topic);
    periods.starts.push({shard_.now, &*found});
    periods.bytes += period_bytes(topic);
  }

  Period& period = found->second;
  // An event does not replace a retained value.
  const Period earlier = clear(live, period);
  period.has_new_value = earlier.has_new_value && event;
  if (earlier.event || (earlier.has_new_value && !event)) ++live.counts[views::Skip::throttled];
  period.depth = std::max(depth, earlier.depth);

  bool waits = throttle && period.updates >= throttle->updates;
  if (!waits) {
    ++period.updates;
  } else if (!event) {
    period.has_new_value = true;
  } else if (has_room(live, event.footprint())) {
    periods.bytes += event.footprint();
    period.event = std::move(event);
  } else {
    ++live.counts[views::Skip::throttle_full];
    waits = false;
  }
  live.counts.waiting += period.keeps_back() ? 1 : 0;
  return waits;
}

// At once, since later events may be in line already.
void ViewThrottles::publish(LiveView& live, const Period& kept) {
  if (kept.event.has_expired(shard_.now)) return shard_.stats[DropCause::expired].add();
  ++live.counts.published;
  shard_.publisher.publish_derived({kept.event.packet_at(shard_.now), 1, kept.event.version()},
                                   {.depth = kept.depth});
  shard_.sender.flush_if_urgent();
}

Instant ViewThrottles::end_periods(LiveView& live) {
  ThrottlePeriods& periods = live.periods;
  const Duration length = throttle_of(live).value_or(views::Throttle()).period;
  for (std::size_t count = 0; !periods.starts.empty(); ++count) {
    const auto [start, entry] = periods.starts.front();
    if (start + length > shard_.now || count == kPeriodEndsATurn) return start + length;
    periods.starts.pop();
    auto& [topic, period] = *entry;
    if (!period.keeps_back()) {
      periods.bytes -= period_bytes(topic);
      periods.by_topic.erase(periods.by_topic.find(topic));
      continue;
    }
    // What goes out now is the first update of the next period.
    const Period kept = clear(live, period);
    period.updates = 1;
    periods.starts.push({shard_.now, entry});
    if (kept.has_new_value) shard_.references.release(topic, kept.depth);
    if (kept.event) publish(live, kept);
  }
  return Instant::max();
}

}  // namespace switchyard
