#include "dataplane/shard/view_survey.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr std::size_t kSourcesABatch = 1024;

bool maps_retained(const LiveView& live) {
  return live.view != nullptr && live.view->manner().retain.value_or(true);
}

}  // namespace

Progress ViewSurvey::operator()(Shard& shard) {
  if (!std::exchange(has_begun_, true)) {
    left_ = shard.views.take_changed();
    std::sort(left_.rbegin(), left_.rend());
  }
  if (*is_waiting_) return Progress::waiting;
  if (left_.empty()) return Progress::done;

  *is_waiting_ = true;
  const Origin origin =
      shard.tallies.open_for({}, [is_waiting = is_waiting_](mqtt::Fault) { *is_waiting = false; });
  const LiveView& live = *shard.views.find(left_.back());
  if (!is_scanning_) is_scanning_ = withdraw_some(shard, live, origin);
  if (is_scanning_ && scan_some(shard, live, origin)) {
    left_.pop_back();
    is_scanning_ = false;
    next_source_.clear();
    key_ = 0;
  }
  shard.acks.report(origin, {});
  return Progress::working;
}

// Of the sources that an earlier edition mapped, those that the scan will not reach.
bool ViewSurvey::withdraw_some(Shard& shard, const LiveView& live, const Origin& origin) {
  auto at = live.sources.lower_bound(Bytes(next_source_));
  for (std::size_t count = 0; at != live.sources.end() && count < kSourcesABatch; ++at, ++count) {
    const Bytes topic = at->first;
    if (at->second.edition == live.edition ||
        (maps_retained(live) && live.view->selects(topic, shard.index) &&
         !shard.retained.payload_of(topic).empty()))
      continue;
    shard.views.update(bytes_of(live.id), shard.retained.removal_of(topic), nullptr, origin);
  }
  if (at != live.sources.end()) next_source_ = at->first;
  return at == live.sources.end();
}

bool ViewSurvey::scan_some(Shard& shard, const LiveView& live, const Origin& origin) {
  if (!maps_retained(live)) return true;
  const std::vector<std::string>& keys = live.view->keys();
  shard.retained.scan_messages({keys[key_]}, cursor_, [&](const Message& message) {
    const Bytes topic = fields_of(message.packet_at(shard.now), message.version()).topic;
    shard.views.update(bytes_of(live.id), message, shard.references.provenance_of(topic), origin);
  });
  if (cursor_.filter == 0) return false;
  cursor_ = {};
  return ++key_ == keys.size();
}

}  // namespace switchyard
