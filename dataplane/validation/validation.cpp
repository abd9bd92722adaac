#include "dataplane/validation/validation.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {

using catalog::Enforce;
using mqtt::Reason;

Validation::Validation(Runtime& runtime) : runtime_(runtime), validator_(runtime.index) {}

void Validation::learn(const catalog::Directory& directory,
                       const std::set<catalog::EventId>& governing) {
  std::erase_if(live_, [&](const auto& entry) { return !directory.contains(entry.first); });
  for (auto& [id, live] : live_) {
    // Else its old route would bring it topics that are not under its root.
    SWITCHYARD_ASSERT(!live.event || live.event->topic.root() == directory.at(id)->topic.root());
    if (!governing.contains(id)) live.event = nullptr;
  }
  for (const catalog::EventId id : governing)
    live_.try_emplace(id, LiveEvent{.id = id}).first->second.event = directory.at(id);
  any_ = !governing.empty();
  observer_();
}

void Validation::change_routes() {
  if (runtime_.index != 0) return;
  matcher::Filter filter;
  const auto change = [&](catalog::EventId id, const catalog::Event& event, bool insert) {
    SWITCHYARD_ASSERT(
        !filter.parse(std::string(event.topic.root()) + "/#", matcher::Dialect::mqtt));
    runtime_.outbox.change_route(RouteAddress::numbered(RouteKind::event, id), filter.key(),
                                 insert);
  };
  std::erase_if(routed_, [&](const auto& entry) {
    const auto live = live_.find(entry.first);
    if (live != live_.end() && live->second.event) return false;
    change(entry.first, *entry.second, false);
    return true;
  });
  // A root goes in before the one above it, which would take its topics meanwhile.
  std::vector<const LiveEvent*> added;
  for (const auto& [id, live] : live_) {
    if (live.event && routed_.insert_or_assign(id, live.event).second) added.push_back(&live);
  }
  std::ranges::sort(added, std::greater(),
                    [](const LiveEvent* live) { return live->event->topic.root().size(); });
  for (const LiveEvent* const live : added) change(live->id, *live->event, true);
}

Validation::LiveEvent* Validation::event_of(Routes routes) {
  LiveEvent* best = nullptr;
  for (const matcher::Value value : routes) {
    const RouteAddress route(value);
    if (route.kind() != RouteKind::event) continue;
    const auto found = live_.find(route.number());
    if (found == live_.end() || !found->second.event) continue;
    if (best == nullptr || found->second.event->topic.root() > best->event->topic.root())
      best = &found->second;
  }
  return best != nullptr && best->event->enforce != Enforce::off ? best : nullptr;
}

Validation::LiveEvent* Validation::event_of(Bytes topic) {
  return any_ ? event_of(runtime_.routes_of(topic)) : nullptr;
}

bool Validation::passes(LiveEvent& live, const Run& run, std::span<const Bytes> topics) {
  const catalog::Event& event = *live.event;
  if (event.schema) return false;
  for (const Bytes topic : topics) {
    if (!event.topic.accepts(topic, runtime_.index)) return false;
  }
  live.counts.checked += run.count;
  return true;
}

Reason Validation::examine(const catalog::Event& event, const mqtt::Publish& message,
                           const CheckedPayload* checked) {
  // Whoever may publish there may remove a retained message, also one from before the event.
  if (message.retain && message.payload.empty()) return Reason::success;
  complaint_.clear();
  if (!event.topic.accepts(message.topic, runtime_.index)) {
    event.topic.explain(message.topic, runtime_.index, complaint_);
    return Reason::topic_name_invalid;
  }
  if (!event.schema) return Reason::success;
  const bool is_known = checked != nullptr && checked->schema == event.schema;
  if (is_known) complaint_ << checked->outcome.reason.text();
  const bool is_valid = is_known ? checked->outcome.is_valid
                                 : validator_.accepts(*event.schema, message.payload, complaint_);
  return is_valid ? Reason::success : Reason::payload_format_invalid;
}

mqtt::Fault Validation::check(LiveEvent& live, const mqtt::Publish& message, Bytes client_id,
                              const CheckedPayload* checked) {
  ++live.counts.checked;
  const Reason reason = examine(*live.event, message, checked);
  return reason == Reason::success ? mqtt::Fault{} : note(live, reason, message, client_id);
}

mqtt::Fault Validation::preview(LiveEvent& live, const mqtt::Publish& message, Bytes client_id,
                                const CheckedPayload* checked) {
  if (live.event->enforce != Enforce::reject) return {};
  const Reason reason = examine(*live.event, message, checked);
  if (reason == Reason::success) return {};
  ++live.counts.checked;
  return note(live, reason, message, client_id);
}

mqtt::Fault Validation::note(LiveEvent& live, Reason reason, const mqtt::Publish& message,
                             Bytes client_id) {
  if (live.recent.size() < kViolationsAnEvent) live.recent.emplace_back();
  catalog::Violation& violation = live.recent[live.noted++ % kViolationsAnEvent];
  violation.time = runtime_.wall_of(runtime_.now);
  violation.event = live.id;
  violation.is_of_payload = reason == Reason::payload_format_invalid;
  violation.is_rejected = live.event->enforce == Enforce::reject;
  violation.client_id = client_id.substr(0, kLongestText);
  violation.topic = message.topic.substr(0, kLongestText);
  violation.payload = message.payload.substr(0, kLongestText);
  violation.detail = complaint_.text();
  ++(violation.is_of_payload ? live.counts.bad_payloads : live.counts.bad_topics);
  if (!violation.is_rejected) return {};

  ++live.counts.rejected;
  runtime_.stats[DropCause::rejected].add();
  runtime_.notices.hint([&] {
    return "the event " + quoted(live.event->name) + " rejected a message to " +
           quoted(message.topic) + (client_id.empty() ? "" : " of client " + quoted(client_id)) +
           ": " + violation.detail;
  });
  return {reason, complaint_.c_str()};
}

}  // namespace switchyard
