#include "dataplane/routing/publish_policy.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {

PublishDecision PublishPolicy::decision_of(PublishRefusal refusal) {
  const char* const detail = refusal == PublishRefusal::reserved_topic
                                 ? "clients cannot publish under $SYS"
                             : refusal == PublishRefusal::not_authorized
                                 ? "the client may not publish to this topic"
                                 : "the topic is a reference topic, which only its view changes";
  return {refusal, {mqtt::Reason::not_authorized, detail}};
}

PublishDecision PublishPolicy::validate(Validation::LiveEvent& event, const Publisher& publisher,
                                        const mqtt::Publish& message) {
  const mqtt::Fault fault =
      validation_.check(event, message, publisher.client_id, publisher.checked);
  return {fault ? PublishRefusal::rejected : PublishRefusal::none, fault, event.event.get()};
}

PublishDecision PublishPolicy::check(const Publisher& publisher, const mqtt::Publish& message) {
  PublishRefusal refusal = check_rights(publisher, message.topic);
  if (refusal != PublishRefusal::none) return decision_of(refusal);
  const Checks checks = checks_of(publisher.source);
  const bool needs_routes =
      (has_views_ && checks.reference_topics) || (validation_.any() && checks.catalog);
  const Routes routes = needs_routes ? runtime_.routes_of(message.topic) : Routes();
  refusal = check_routes(checks, routes);
  if (refusal != PublishRefusal::none) return decision_of(refusal);
  Validation::LiveEvent* const event = event_of(checks, routes);
  return event != nullptr ? validate(*event, publisher, message) : PublishDecision{};
}

PublishDecision PublishPolicy::preview(const Publisher& publisher, const mqtt::Publish& message) {
  Validation::LiveEvent* const event =
      checks_of(publisher.source).catalog ? validation_.event_of(message.topic) : nullptr;
  if (event == nullptr) return {};
  const mqtt::Fault fault =
      validation_.preview(*event, message, publisher.client_id, publisher.checked);
  return {fault ? PublishRefusal::rejected : PublishRefusal::none, fault, event->event.get()};
}

}  // namespace switchyard
