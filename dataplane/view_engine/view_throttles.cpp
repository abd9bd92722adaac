#include "dataplane/view_engine/view_throttles.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/view_engine/references.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {
namespace {

constexpr std::size_t kPeriodEndBytesATurn = 512 * kKiB;
constexpr std::size_t kBytesOfAPeriodEnd = 512;
constexpr std::size_t kDropsATurn = 2048;

std::size_t period_bytes(Bytes topic) { return 160 + topic.size(); }

}  // namespace

// A stop ends every period, so that the latest values are not kept waiting.
std::optional<views::Throttle> ViewThrottles::throttle_of(const LiveView& live) const {
  return runtime_.is_stopping() ? std::nullopt : live.view->options().throttle;
}

bool ViewThrottles::has_room(const LiveView& live, std::size_t bytes) const {
  return live.periods.bytes + bytes <= runtime_.pool.budget() / 8 && views_.has_room(bytes);
}

ViewThrottles::Period& ViewThrottles::begin_period(LiveView& live, Bytes topic, Instant began) {
  ThrottlePeriods& periods = live.periods;
  if (periods.starts.empty()) views_.wake(live.id);
  const auto entry = periods.by_topic.add(topic);
  entry->second.began = began;
  periods.starts.push(std::ref(*entry));
  periods.bytes += period_bytes(topic);
  return entry->second;
}

void ViewThrottles::erase_first_period(ThrottlePeriods& periods) {
  const Bytes topic = periods.starts.front().get().first;
  periods.starts.pop();
  periods.bytes -= period_bytes(topic);
  periods.by_topic.erase(periods.by_topic.find(topic));
}

// Sets all that the period keeps back.
void ViewThrottles::keep(LiveView& live, Period& period, Message event, bool has_new_value) {
  live.periods.bytes += event.footprint() - period.event.footprint();
  live.counts.waiting -= period.keeps_back() ? 1 : 0;
  period.event = std::move(event);
  period.has_new_value = has_new_value;
  live.counts.waiting += period.keeps_back() ? 1 : 0;
}

bool ViewThrottles::keeps_back(LiveView& live, const Message& update, const Author& author,
                               const AckToken& token) {
  if (live.view == nullptr) return false;
  auto& by_topic = live.periods.by_topic;
  const std::optional<views::Throttle> throttle = throttle_of(live);
  if (!throttle && by_topic.empty()) return false;
  const mqtt::Publish fields = update.fields_at(runtime_.now);
  const auto found = by_topic.find(fields.topic);
  if (found == by_topic.end()) {
    if (!throttle) return false;
    if (!has_room(live, period_bytes(fields.topic))) {
      ++live.counts[views::Skip::throttle_full];
      return false;
    }
  }
  Period& period =
      found != by_topic.end() ? found->second : begin_period(live, fields.topic, runtime_.now);

  // An event does not replace a retained value.
  if (period.event || (period.has_new_value && fields.retain))
    ++live.counts[views::Skip::throttled];
  period.depth = std::max(token.depth, period.keeps_back() ? period.depth : std::uint8_t{0});
  period.sent = {};
  keep(live, period, {}, period.has_new_value && !fields.retain);
  bool waits = throttle && period.updates >= throttle->updates;
  if (!waits) {
    ++period.updates;
  } else if (!fields.retain && !has_room(live, update.footprint())) {
    ++live.counts[views::Skip::throttle_full];
    waits = false;
  }

  const bool is_promised =
      waits && fields.qos != mqtt::Qos::at_most_once && (fields.retain || token.awaits_results());
  if (waits && fields.retain) {
    keep(live, period, {}, true);
    if (is_promised) store_value(live, fields.topic, period, token);
  } else if (waits) {
    keep(live, period, update, period.has_new_value);
    period.author = author;
    if (is_promised) {
      view_log_.store(period.event_record, {live.id, true, period.depth, update, author},
                      period.began, token);
    }
  }
  if (!period.event) view_log_.remove(std::exchange(period.event_record, 0));
  if (!period.has_new_value) view_log_.remove(std::exchange(period.value_record, 0));
  return waits;
}

void ViewThrottles::store_value(LiveView& live, Bytes topic, Period& period,
                                const AckToken& token) {
  if (period.value_record != 0) {
    runtime_.acks.expect(token);
    return commits_.report_after(token, {});
  }
  const auto provenance = references_.provenance_of(topic);
  const Message shown = provenance ? retained_.store().find(topic) : retained_.removal_of(topic);
  view_log_.store(period.value_record, {live.id, true, period.depth, shown, {}, provenance},
                  period.began, token);
}

bool ViewThrottles::is_behind(const LiveView& live, Bytes topic) {
  const auto found = live.periods.by_topic.find(topic);
  return found != live.periods.by_topic.end() && found->second.has_new_value;
}

void ViewThrottles::note_removed(LiveView& live, Bytes topic) {
  if (const auto found = live.periods.by_topic.find(topic); found != live.periods.by_topic.end())
    view_log_.remove(std::exchange(found->second.value_record, 0));
}

void ViewThrottles::publish_value(LiveView& live, Bytes topic, Period& period) {
  AckToken token{.depth = period.depth};
  if (const durable::Serial record = std::exchange(period.value_record, 0); record != 0) {
    token = runtime_.aggregators.open_for(
        token, [this, view = live.id, name = std::string(topic), record](mqtt::Fault fault) {
          finish_value(view, name, record, fault);
        });
  }
  references_.review(topic, token, true);
  runtime_.acks.report(token, {});
}

// `References` repeats a value that is refused. Its record stays meanwhile, in case of a crash.
void ViewThrottles::finish_value(views::ViewId view, Bytes topic, durable::Serial record,
                                 mqtt::Fault fault) {
  LiveView* const live = views_.find(view);
  if (mqtt::is_failure(fault.reason) && live != nullptr) {
    if (runtime_.is_stopping()) return;
    if (const auto found = live->periods.by_topic.find(topic);
        found != live->periods.by_topic.end()) {
      std::swap(record, found->second.value_record);
      keep(*live, found->second, found->second.event, true);
    }
  }
  view_log_.remove(record);
}

// At once, since later events may be queued already.
void ViewThrottles::publish_event(LiveView& live, Period& period, const Message& event) {
  if (event.has_expired(runtime_.now)) {
    view_log_.remove(std::exchange(period.event_record, 0));
    return runtime_.stats[DropCause::expired].add();
  }
  AckToken token{.depth = period.depth};
  if (period.event_record != 0) {
    period.sent = event;
    token = runtime_.aggregators.open_for(token, [this, view = live.id, event](mqtt::Fault fault) {
      finish_event(view, event, fault);
    });
  }
  ++live.counts.published;
  views_.publish_at_owner(event, period.author, token);
  runtime_.acks.report(token, {});
}

// An event that is refused waits for another period, unless a later one has taken its place. During
// a stop it waits in its record for the next start.
void ViewThrottles::finish_event(views::ViewId view, const Message& event, mqtt::Fault fault) {
  LiveView* const live = views_.find(view);
  if (live == nullptr) return;
  auto& by_topic = live->periods.by_topic;
  const auto found = by_topic.find(event.fields_at(runtime_.now).topic);
  if (found == by_topic.end() || found->second.sent.identity() != event.identity()) return;
  Period& period = found->second;
  period.sent = {};
  if (!mqtt::is_failure(fault.reason)) {
    view_log_.remove(std::exchange(period.event_record, 0));
  } else if (!runtime_.is_stopping()) {
    keep(*live, period, event, period.has_new_value);
  }
}

Instant ViewThrottles::end_periods(LiveView& live) {
  ThrottlePeriods& periods = live.periods;
  const std::optional<views::Throttle> throttle = throttle_of(live);
  const Duration length = throttle.value_or(views::Throttle()).period;
  std::size_t bytes = 0;
  for (std::size_t left = periods.starts.size(); left != 0; --left) {
    auto* const entry = &periods.starts.front().get();
    auto& [topic, period] = *entry;
    if (period.began + length > runtime_.now || bytes >= kPeriodEndBytesATurn)
      return period.began + length;
    bytes += kBytesOfAPeriodEnd + period.event.footprint() + views_.take_effort();
    if (!period.keeps_back() && !period.sent) {
      erase_first_period(periods);
      continue;
    }
    // What goes out now is the first update of the next period.
    period.updates = period.keeps_back() ? 1 : 0;
    period.began = runtime_.now;
    periods.starts.pop();
    periods.starts.push(std::ref(*entry));
    const Message event = period.event;
    if (period.has_new_value) publish_value(live, topic, period);
    keep(live, period, {}, false);
    if (event) publish_event(live, period, event);
  }
  SWITCHYARD_ASSERT(periods.starts.size() == periods.by_topic.size());
  if (periods.starts.empty()) return Instant::max();
  // Without a throttle, periods are left only for the results on what they have just published.
  return periods.starts.front().get().second.began + (throttle ? length : next_pause({}));
}

void ViewThrottles::restore(LiveView& live, durable::Serial record, const ViewLog::Item& item,
                            Instant began) {
  const mqtt::Publish fields = item.message.fields_at(runtime_.now);
  const auto found = live.periods.by_topic.find(fields.topic);
  Period& period = found != live.periods.by_topic.end() ? found->second
                                                        : begin_period(live, fields.topic, began);
  period.updates = UINT32_MAX;
  period.depth = std::max(period.depth, item.depth);
  if (!fields.retain) {
    view_log_.remove(std::exchange(period.event_record, record));
    period.author = item.author;
    return keep(live, period, item.message, period.has_new_value);
  }
  // Of two values, subscribers can only be sure to have the earlier.
  if (period.value_record != 0) return view_log_.remove(record);
  period.value_record = record;
  keep(live, period, period.event, true);
  if (item.provenance) references_.restore_shown(fields.topic, item.provenance, item.message);
}

bool ViewThrottles::drop_some(LiveView& live) {
  if (live.view != nullptr || live.periods.starts.empty()) return true;
  for (std::size_t count = 0; count < kDropsATurn && !live.periods.starts.empty(); ++count) {
    Period& period = live.periods.starts.front().get().second;
    runtime_.stats[DropCause::view_removed].add(period.keeps_back() ? 1 : 0);
    view_log_.remove(period.event_record);
    view_log_.remove(period.value_record);
    keep(live, period, {}, false);
    erase_first_period(live.periods);
  }
  return false;
}

}  // namespace switchyard
