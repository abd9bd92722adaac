#include "dataplane/routing/publish_policy.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {

PublishDecision PublishPolicy::decide(TopicRules rules, const Publisher& publisher,
                                      const mqtt::Publish& message) {
  const auto refuse = [&](const char* detail) {
    return PublishDecision{rules.refusal, {mqtt::Reason::not_authorized, detail}};
  };
  if (rules.refusal == PublishRefusal::reserved_topic)
    return refuse("clients cannot publish under $SYS");
  if (rules.refusal == PublishRefusal::not_authorized)
    return refuse("the client may not publish to this topic");
  if (rules.refusal == PublishRefusal::reference_topic)
    return refuse("the topic is a reference topic, which only its view changes");
  if (rules.event == nullptr) return {};
  const mqtt::Fault fault =
      validation_.check(*rules.event, message, publisher.client_id, publisher.checked);
  return {fault ? PublishRefusal::rejected : PublishRefusal::none, fault, rules.event->event.get()};
}

PublishDecision PublishPolicy::check(const Publisher& publisher, const mqtt::Publish& message,
                                     Routes routes) {
  const PublishRefusal refusal = check_rights(publisher, message.topic);
  return decide(refusal != PublishRefusal::none ? TopicRules{refusal} : look_up(publisher, routes),
                publisher, message);
}

PublishDecision PublishPolicy::check(const Publisher& publisher, const mqtt::Publish& message) {
  return check(publisher, message, runtime_.routes_of(message.topic));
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
