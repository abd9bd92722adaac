#include "dataplane/access/explain.h"

#include <fmt/core.h>

#include "dataplane/access/acl_context.h"

namespace switchyard::access {
namespace {

Explanation on_connect(const AclContext& acl, const Question& question) {
  if (question.address && !acl.admits_address(*question.address))
    return {.reason = "the address is in no range of connect.allow"};
  if (!acl.admits_client_id(question.client_id)) {
    return {.rule = acl.profile().client_id_rule,
            .reason = "the client id is not the one that connect.client_id gives"};
  }
  return {.allowed = true, .reason = "no rule of connect refuses it"};
}

Explanation on_topic(AclContext::Decision decision, Bytes section) {
  if (decision.pattern == nullptr)
    return {.reason = fmt::format("no allow filter of {} matches the topic", section)};
  return {.allowed = decision.allowed,
          .rule = decision.pattern->text(),
          .reason = fmt::format("{} filter of {} matches the topic",
                                decision.allowed ? "an allow" : "a deny", section)};
}

Explanation on_filter(const AclContext& acl, const matcher::Filter& filter) {
  if (filter.is_exception()) return {.allowed = true, .reason = "an exception delivers nothing"};
  const matcher::Key key = filter.key();
  if (!key.has_wildcard())
    return on_topic(acl.on_read(key.bytes.substr(0, key.bytes.size() - 1)), "subscribe");
  switch (acl.reach_of(key)) {
    case Reach::none: break;
    case Reach::some:
      return {.allowed = true, .reason = "it delivers only the topics that are permitted"};
    case Reach::all: return {.allowed = true, .reason = "every topic that it matches is permitted"};
  }
  return {.reason = "it matches no topic that is permitted"};
}

Parsed<Explanation> answer(const AclContext& acl, const Question& question) {
  const std::string& topic = question.topic;
  if (question.action == Action::connect) return on_connect(acl, question);
  if (question.action == Action::subscribe) {
    matcher::Filter filter;
    if (const auto error = filter.parse(topic, matcher::Dialect::smart))
      return RuleError{error->column, error->message, "topic"};
    return on_filter(acl, filter);
  }
  if (topic.empty()) return RuleError{1, "the topic is empty", "topic"};
  if (const std::size_t at = topic.find_first_of("+#"); at != std::string::npos)
    return RuleError{at + 1, "a topic has no wildcards", "topic"};
  if (question.action == Action::receive) return on_topic(acl.on_read(topic), "subscribe");
  if (topic == "$SYS" || topic.starts_with("$SYS/"))
    return Explanation{.reason = "clients cannot publish under $SYS"};
  return on_topic(acl.on_publish(topic), "publish");
}

}  // namespace

Parsed<Explanation> explain(const AclSnapshot& acl_snapshot, const Question& question) {
  std::shared_ptr<const User> user =
      question.username ? acl_snapshot.users.find(*question.username) : nullptr;
  const bool is_unknown = question.username && user == nullptr;
  const AclContext acl(acl_snapshot.profile_of(user.get()), user, question.client_id);
  Parsed<Explanation> result = answer(acl, question);
  if (auto* const explanation = std::get_if<Explanation>(&result)) {
    explanation->profile = acl.profile().name;
    if (is_unknown && acl_snapshot.has_had_users)
      *explanation = {.reason = "there is no such user"};
  }
  return result;
}

}  // namespace switchyard::access
