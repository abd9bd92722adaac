#include "dataplane/view_engine/view_surveys.h"

#include <algorithm>

#include "dataplane/routing/authors.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/view_engine/references.h"
#include "dataplane/view_engine/view_delays.h"
#include "dataplane/view_engine/view_throttles.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {
namespace {

constexpr std::size_t kSourcesABatch = 1024;

bool maps_retained(const LiveView& live) {
  return live.view != nullptr && live.view->manner().retain.value_or(true);
}

}  // namespace

Progress ViewSurveys::advance(ViewSurvey& survey) {
  if (!std::exchange(survey.has_begun, true)) {
    if (survey.purpose == Purpose::changes) survey.left = views_.take_changed();
    std::sort(survey.left.rbegin(), survey.left.rend());
  }
  if (*survey.is_waiting || references_.is_restoring()) return Progress::waiting;
  if (survey.left.empty()) return Progress::done;

  // Only a survey of changes keeps its views from being changed or forgotten meanwhile.
  LiveView* const live = views_.find(survey.left.back());
  if (survey.purpose == Purpose::changes &&
      !(view_delays_.sift_some(*live) && view_throttles_.drop_some(*live)))
    return Progress::working;

  *survey.is_waiting = true;
  const AckToken token = runtime_.aggregators.open_for(
      {}, [is_waiting = survey.is_waiting](mqtt::Fault) { *is_waiting = false; });
  if (live != nullptr && !survey.is_scanning)
    survey.is_scanning = withdraw_some(survey, *live, token);
  if (live == nullptr || (survey.is_scanning && scan_some(survey, *live, token))) {
    survey.left.pop_back();
    survey.is_scanning = false;
    survey.next_source.clear();
    survey.key = 0;
    survey.cursor = {};
  }
  runtime_.acks.report(token, {});
  return Progress::working;
}

bool ViewSurveys::is_left_behind(const ViewSurvey& survey, const LiveView& live, Bytes topic,
                                 const MappedSource& source) const {
  const bool has_value = !retained_.payload_of(topic).empty();
  if (survey.purpose == Purpose::orphans) return !has_value && !source.is_of_events;
  // An earlier edition mapped it, and the scan will not reach it.
  return source.edition != live.edition && !(has_value && maps_retained(live) &&
                                             std::ranges::any_of(live.view->keys(), [&](Bytes key) {
                                               return matcher::matches({key}, topic);
                                             }));
}

bool ViewSurveys::withdraw_some(ViewSurvey& survey, const LiveView& live, const AckToken& token) {
  if (survey.purpose == Purpose::rights) return true;
  auto at = live.sources.lower_bound(Bytes(survey.next_source));
  for (std::size_t count = 0; at != live.sources.end() && count < kSourcesABatch; ++at) {
    count += 1 + at->first.size() / kKiB;
    if (is_left_behind(survey, live, at->first, at->second))
      views_.survey(live, retained_.removal_of(at->first), token);
  }
  if (at != live.sources.end()) survey.next_source = at->first;
  return at == live.sources.end();
}

bool ViewSurveys::scan_some(ViewSurvey& survey, const LiveView& live, const AckToken& token) {
  if (survey.purpose == Purpose::orphans || !maps_retained(live) ||
      survey.key >= live.view->keys().size())
    return true;
  const std::vector<std::string>& keys = live.view->keys();
  retained_.scan_messages({keys[survey.key]}, survey.cursor, [&](const Message& message) {
    const Bytes topic = fields_of(message.packet_at(runtime_.now), message.version()).topic;
    if (survey.purpose == Purpose::changes ||
        authors_.has_other_rights(views_.author_of(topic), *survey.earlier))
      views_.survey(live, message, token);
  });
  if (survey.cursor.filter == 0) return false;
  survey.cursor = {};
  return ++survey.key == keys.size();
}

}  // namespace switchyard
