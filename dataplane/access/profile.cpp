#include "dataplane/access/profile.h"

#include <fmt/core.h>

#include <algorithm>

namespace switchyard::access {
namespace {

using Failure = std::optional<RuleError>;

RuleError in_field(RuleError error, std::string field) {
  error.field = std::move(field);
  return error;
}

RuleError too_long() {
  return {Profile::kLongestRule + 1,
          fmt::format("a rule has at most {} bytes", Profile::kLongestRule)};
}

Failure compile_list(const std::vector<std::string>& texts, Pattern::Effect effect,
                     const std::string& field, std::vector<Pattern>& patterns, Profile& profile) {
  if (texts.size() > Profile::kMostFilters)
    return RuleError{0, fmt::format("a list has at most {} filters", Profile::kMostFilters), field};
  for (const std::string& text : texts) {
    Parsed<Pattern> parsed = text.size() > Profile::kLongestRule
                                 ? too_long()
                                 : Pattern::parse(text, effect, profile.expressions);
    if (profile.expressions.size() > Profile::kMostExpressions) {
      parsed = RuleError{0, fmt::format("a profile has at most {} different expressions",
                                        Profile::kMostExpressions)};
    }
    if (const auto* const error = std::get_if<RuleError>(&parsed))
      return in_field(*error, fmt::format("{}[{}]", field, patterns.size()));
    const Pattern& pattern = patterns.emplace_back(std::get<Pattern>(std::move(parsed)));
    if (effect == Pattern::Effect::deny)
      profile.deepest_denial = std::max(profile.deepest_denial, pattern.levels());
  }
  return {};
}

Failure compile_rules(const TopicRules<std::string>& source, const std::string& field,
                      TopicRules<Pattern>& rules, Profile& profile) {
  rules.unless_client_id_has = source.unless_client_id_has;
  const auto compile_tier = [&](const auto& texts, const std::string& name, auto& tier) {
    const Failure failure =
        compile_list(texts.allow, Pattern::Effect::allow, name + ".allow", tier.allow, profile);
    return failure ? failure
                   : compile_list(texts.deny, Pattern::Effect::deny, name + ".deny", tier.deny,
                                  profile);
  };
  const Failure failure = compile_tier(source.first, field, rules.first);
  return failure ? failure : compile_tier(source.otherwise, field + ".otherwise", rules.otherwise);
}

Failure compile_connect(const ProfileSource& source, Profile& profile) {
  if (source.addresses) {
    std::vector<NetworkRange>& ranges = profile.addresses.emplace();
    if (source.addresses->size() > Profile::kMostFilters) {
      return RuleError{0, fmt::format("a list has at most {} ranges", Profile::kMostFilters),
                       "connect.allow"};
    }
    for (const std::string& text : *source.addresses) {
      Result<NetworkRange> range = NetworkRange::parse(text);
      if (!range)
        return RuleError{0, range.error().message, fmt::format("connect.allow[{}]", ranges.size())};
      ranges.push_back(*range);
    }
  }
  if (!source.client_id) return {};
  Parsed<Template> parsed = source.client_id->size() > Profile::kLongestRule
                                ? too_long()
                                : Template::parse(*source.client_id, Scope::client);
  if (source.client_id->empty()) parsed = RuleError{1, "it is empty, so no client id would do"};
  if (const auto* const error = std::get_if<RuleError>(&parsed))
    return in_field(*error, "connect.client_id");
  profile.client_id = std::get<Template>(std::move(parsed));
  profile.client_id_rule = *source.client_id;
  return {};
}

}  // namespace

ProfileSource ProfileSource::initial() {
  ProfileSource source;
  source.publish.first.allow = {"#"};
  source.subscribe.first.allow = {"#", "$SYS/#", "$sub/#"};
  return source;
}

Parsed<std::shared_ptr<const Profile>> Profile::compile(std::string name,
                                                        const ProfileSource& source) {
  const auto profile = std::make_shared<Profile>();
  profile->name = std::move(name);
  profile->limits = source.limits;
  Failure failure = compile_connect(source, *profile);
  if (!failure) failure = compile_rules(source.publish, "publish", profile->publish, *profile);
  if (!failure)
    failure = compile_rules(source.subscribe, "subscribe", profile->subscribe, *profile);
  if (failure) return *failure;

  const auto& tier = profile->publish.first;
  profile->publishes_freely =
      tier.deny.empty() &&
      std::any_of(tier.allow.begin(), tier.allow.end(),
                  [](const Pattern& each) { return each.text() == "#" || each.text() == ">"; });
  return profile;
}

}  // namespace switchyard::access
