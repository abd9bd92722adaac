#include "dataplane/view_engine/view_rescans.h"

#include <algorithm>

#include "dataplane/routing/authors.h"
#include "dataplane/view_engine/references.h"
#include "dataplane/view_engine/view_delays.h"
#include "dataplane/view_engine/view_throttles.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {
namespace {

constexpr std::size_t kSourcesABatch = 1024;

bool maps_retained(const LiveView& live) {
  return live.view != nullptr && live.view->options().retain.value_or(true);
}

}  // namespace

Progress ViewRescans::advance(ViewRescan& rescan) {
  if (!std::exchange(rescan.has_begun, true)) {
    if (rescan.purpose == Purpose::changes) rescan.left = views_.take_changed();
    std::sort(rescan.left.rbegin(), rescan.left.rend());
  }
  if (*rescan.is_waiting || references_.is_restoring()) return Progress::waiting;
  if (rescan.left.empty()) return Progress::done;

  // Only a rescan of changes keeps its views from being changed or forgotten meanwhile.
  LiveView* const live = views_.find(rescan.left.back());
  SWITCHYARD_ASSERT(live != nullptr || rescan.purpose != Purpose::changes);
  if (rescan.purpose == Purpose::changes &&
      !(delays_.prune_some(*live) && throttles_.drop_some(*live)))
    return Progress::working;

  *rescan.is_waiting = true;
  const AckToken token = runtime_.aggregators.open_for(
      {}, [is_waiting = rescan.is_waiting](mqtt::Fault) { *is_waiting = false; });
  if (live != nullptr && !rescan.is_scanning)
    rescan.is_scanning = withdraw_some(rescan, *live, token);
  if (live == nullptr || (rescan.is_scanning && scan_some(rescan, *live, token))) {
    rescan.left.pop_back();
    rescan.is_scanning = false;
    rescan.next_source.clear();
    rescan.key = 0;
    rescan.cursor = {};
  }
  runtime_.acks.report(token, {});
  return Progress::working;
}

bool ViewRescans::is_left_behind(const ViewRescan& rescan, const LiveView& live, Bytes topic,
                                 const MappedSource& source) const {
  const bool has_value = !retained_.payload_of(topic).empty();
  if (rescan.purpose == Purpose::orphans) return !has_value && !source.is_of_events;
  // An earlier edition mapped it, and the scan will not reach it.
  return source.edition != live.edition && !(has_value && maps_retained(live) &&
                                             std::ranges::any_of(live.view->keys(), [&](Bytes key) {
                                               return matcher::matches({key}, topic);
                                             }));
}

bool ViewRescans::withdraw_some(ViewRescan& rescan, const LiveView& live, const AckToken& token) {
  if (rescan.purpose == Purpose::rights) return true;
  auto at = live.sources.lower_bound(Bytes(rescan.next_source));
  for (std::size_t count = 0; at != live.sources.end() && count < kSourcesABatch; ++at) {
    count += 1 + at->first.size() / kKiB;
    if (is_left_behind(rescan, live, at->first, at->second))
      views_.rescan(live, retained_.removal_of(at->first), token);
  }
  if (at != live.sources.end()) rescan.next_source = at->first;
  return at == live.sources.end();
}

bool ViewRescans::scan_some(ViewRescan& rescan, const LiveView& live, const AckToken& token) {
  if (rescan.purpose == Purpose::orphans || !maps_retained(live) ||
      rescan.key >= live.view->keys().size())
    return true;
  const std::vector<std::string>& keys = live.view->keys();
  retained_.scan_messages({keys[rescan.key]}, rescan.cursor, [&](const Message& message) {
    const Bytes topic = message.fields_at(runtime_.now).topic;
    if (rescan.purpose == Purpose::changes ||
        authors_.has_other_rights(views_.author_of(topic), *rescan.earlier))
      views_.rescan(live, message, token);
  });
  if (rescan.cursor.filter == 0) return false;
  rescan.cursor = {};
  return ++rescan.key == keys.size();
}

}  // namespace switchyard
