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

ViewSurvey ViewSurvey::of_orphans(std::vector<views::ViewId> ids) {
  ViewSurvey survey;
  survey.purpose_ = Purpose::orphans;
  survey.left_ = std::move(ids);
  return survey;
}

ViewSurvey ViewSurvey::of_rights(std::vector<views::ViewId> ids,
                                 std::shared_ptr<const access::AclSnapshot> earlier) {
  ViewSurvey survey;
  survey.purpose_ = Purpose::rights;
  survey.left_ = std::move(ids);
  survey.earlier_ = std::move(earlier);
  return survey;
}

Progress ViewSurvey::operator()(Shard& shard) {
  if (!std::exchange(has_begun_, true)) {
    if (purpose_ == Purpose::changes) left_ = shard.views.take_changed();
    std::sort(left_.rbegin(), left_.rend());
  }
  if (*is_waiting_ || shard.references.is_restoring()) return Progress::waiting;
  if (left_.empty()) return Progress::done;

  // Only a survey of changes keeps its views from being changed or forgotten meanwhile.
  LiveView* const live = shard.views.find(left_.back());
  if (purpose_ == Purpose::changes &&
      !(shard.view_delays.sift_some(*live) && shard.view_throttles.drop_some(*live)))
    return Progress::working;

  *is_waiting_ = true;
  const AckToken token = shard.aggregators.open_for(
      {}, [is_waiting = is_waiting_](mqtt::Fault) { *is_waiting = false; });
  if (live != nullptr && !is_scanning_) is_scanning_ = withdraw_some(shard, *live, token);
  if (live == nullptr || (is_scanning_ && scan_some(shard, *live, token))) {
    left_.pop_back();
    is_scanning_ = false;
    next_source_.clear();
    key_ = 0;
    cursor_ = {};
  }
  shard.acks.report(token, {});
  return Progress::working;
}

bool ViewSurvey::is_left_behind(Shard& shard, const LiveView& live, Bytes topic,
                                const MappedSource& source) const {
  const bool has_value = !shard.retained.payload_of(topic).empty();
  if (purpose_ == Purpose::orphans) return !has_value && !source.is_of_events;
  // An earlier edition mapped it, and the scan will not reach it.
  return source.edition != live.edition && !(has_value && maps_retained(live) &&
                                             std::ranges::any_of(live.view->keys(), [&](Bytes key) {
                                               return matcher::matches({key}, topic);
                                             }));
}

bool ViewSurvey::withdraw_some(Shard& shard, const LiveView& live, const AckToken& token) {
  if (purpose_ == Purpose::rights) return true;
  auto at = live.sources.lower_bound(Bytes(next_source_));
  for (std::size_t count = 0; at != live.sources.end() && count < kSourcesABatch; ++at) {
    count += 1 + at->first.size() / kKiB;
    if (is_left_behind(shard, live, at->first, at->second))
      shard.views.survey(live, shard.retained.removal_of(at->first), token);
  }
  if (at != live.sources.end()) next_source_ = at->first;
  return at == live.sources.end();
}

bool ViewSurvey::scan_some(Shard& shard, const LiveView& live, const AckToken& token) {
  if (purpose_ == Purpose::orphans || !maps_retained(live) || key_ >= live.view->keys().size())
    return true;
  const std::vector<std::string>& keys = live.view->keys();
  shard.retained.scan_messages({keys[key_]}, cursor_, [&](const Message& message) {
    const Bytes topic = fields_of(message.packet_at(shard.now), message.version()).topic;
    if (purpose_ == Purpose::changes ||
        shard.views.authors.has_other_rights(shard.retained.author_of(topic), *earlier_))
      shard.views.survey(live, message, token);
  });
  if (cursor_.filter == 0) return false;
  cursor_ = {};
  return ++key_ == keys.size();
}

}  // namespace switchyard
