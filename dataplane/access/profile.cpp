#include "dataplane/access/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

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

// Compiles the lists of one profile.
class ListCompiler {
 public:
  ListCompiler(Profile& profile, Profile::Origin origin) : profile_(profile), origin_(origin) {}

  Failure compile_rules(const TopicRules& source, const std::string& field, CompiledRules& rules) {
    for (const char byte : source.unless_client_id_has)
      rules.unless_client_id_has.set(static_cast<unsigned char>(byte));
    const Failure failure = compile_tier(source.first, field, rules.first);
    return failure ? failure
                   : compile_tier(source.otherwise, field + ".otherwise", rules.otherwise);
  }

 private:
  using Effect = Pattern::Effect;

  Failure compile_tier(const TopicRules::Tier& texts, const std::string& field,
                       CompiledRules::Tier& tier) {
    const Failure failure = compile_list(texts.allow, Effect::allow, field + ".allow", tier.allow);
    return failure ? failure : compile_list(texts.deny, Effect::deny, field + ".deny", tier.deny);
  }

  Failure compile_list(const std::vector<std::string>& texts, Effect effect,
                       const std::string& field, PatternList& list) {
    if (texts.size() > Profile::kMostFilters) {
      return RuleError{0, fmt::format("a list has at most {} filters", Profile::kMostFilters),
                       field};
    }
    std::vector<Pattern> patterns;
    for (std::size_t index = 0; index < texts.size(); ++index) {
      if (const Failure failure = add(texts[index], effect, patterns))
        return in_field(*failure, fmt::format("{}[{}]", field, index));
    }
    list = {std::move(patterns), effect};
    if (origin_ == Profile::Origin::stored || list.most_steps(false) <= Profile::kMostSteps)
      return {};
    return RuleError{0,
                     fmt::format("its wildcards overlap so much that one topic could take over {} "
                                 "steps to check; use fewer or shorter filters",
                                 Profile::kMostSteps),
                     field};
  }

  Failure add(const std::string& text, Effect effect, std::vector<Pattern>& patterns) {
    if (text.size() > Profile::kLongestRule) return too_long();
    if (Failure failure = parse(text, effect, patterns)) return failure;
    Failure stray = Pattern::find_stray_space(text);
    if (!stray || origin_ == Profile::Origin::written) return stray;
    // If nothing valid is left without the spaces, there is nothing more to deny.
    if (effect == Effect::deny) parse(Pattern::without_stray_spaces(text), effect, patterns);
    return {};
  }

  Failure parse(Bytes text, Effect effect, std::vector<Pattern>& patterns) {
    std::vector<Expression>& expressions = profile_.expressions;
    Parsed<Pattern> parsed = Pattern::parse(text, effect, expressions);
    if (expressions.size() > Profile::kMostExpressions) {
      return RuleError{0, fmt::format("a profile has at most {} different expressions",
                                      Profile::kMostExpressions)};
    }
    if (const auto* const error = std::get_if<RuleError>(&parsed)) return *error;
    const Pattern& pattern = patterns.emplace_back(std::get<Pattern>(std::move(parsed)));
    if (effect == Effect::deny)
      profile_.deepest_denial = std::max(profile_.deepest_denial, pattern.levels());
    return {};
  }

  Profile& profile_;
  const Profile::Origin origin_;
};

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
                                                        const ProfileSource& source,
                                                        Origin origin) {
  const auto profile = std::make_shared<Profile>();
  profile->name = std::move(name);
  profile->limits = source.limits;
  Failure failure = compile_connect(source, *profile);
  ListCompiler lists(*profile, origin);
  if (!failure) failure = lists.compile_rules(source.publish, "publish", profile->publish);
  if (!failure) failure = lists.compile_rules(source.subscribe, "subscribe", profile->subscribe);
  if (failure) return *failure;

  const auto& tier = profile->publish.first;
  profile->publishes_freely =
      tier.deny.all().empty() && std::ranges::any_of(tier.allow.all(), [](const Pattern& each) {
        return each.text() == "#" || each.text() == ">";
      });
  for (const bool has_failed_value : {false, true}) {
    for (const CompiledRules::Tier* each : {&tier, &std::as_const(profile->publish.otherwise)}) {
      profile->publish_steps[has_failed_value] +=
          each->allow.most_steps(has_failed_value) + each->deny.most_steps(has_failed_value);
    }
  }
  return profile;
}

}  // namespace switchyard::access
