// Profiles written out plainly, as the oracle for the compiled ones, and random ones to try it on.
#pragma once

#include <algorithm>
#include <optional>

#include "dataplane/access/acl_snapshot.h"
#include "tests/support/naive_filter.h"

namespace switchyard::testing {

struct Person {
  std::optional<std::string> username;
  std::string client_id;
  std::optional<std::string> site;  // An attribute.
};

// Whether one level of a rule matches. A rule's level is plain, or is one expression, perhaps with
// an "a" before it or a '*' behind it.
inline bool naive_level(std::string rule, const std::string& level, const Person& person,
                        bool is_denial, bool is_first) {
  const bool is_prefix = rule.ends_with('*') || rule == "+";
  if (is_prefix) rule.pop_back();
  const std::pair<std::string, std::optional<std::string>> values[] = {
      {"${username}", person.username},
      {"$client-username", person.username},
      {"${clientId}", person.client_id},
      {"${attr(\"site\")}", person.site}};
  for (const auto& [expression, value] : values) {
    if (!rule.ends_with(expression)) continue;
    if (!value || value->empty() || value->find('/') != std::string::npos) return is_denial;
    if (is_first && !is_denial && rule == expression && value->starts_with('$')) return false;
    rule = rule.substr(0, rule.size() - expression.size()) + *value;
    break;
  }
  if (is_prefix && is_first && level.starts_with('$')) return false;
  return is_prefix ? level.starts_with(rule) : level == rule;
}

inline bool naive_rule(const std::string& rule, const std::string& topic, const Person& person,
                       bool is_denial) {
  const std::vector<std::string> wanted = levels_of(rule);
  const std::vector<std::string> levels = levels_of(topic);
  for (std::size_t at = 0; at < wanted.size(); ++at) {
    if (wanted[at] == "#" || wanted[at] == ">")
      return (at != 0 || !topic.starts_with('$')) && (wanted[at] == "#" || at < levels.size());
    if (at >= levels.size() || !naive_level(wanted[at], levels[at], person, is_denial, at == 0))
      return false;
  }
  return wanted.size() == levels.size();
}

inline bool naive_permits(const access::TopicRules& rules, const std::string& topic,
                          const Person& person) {
  const auto any = [&](const std::vector<std::string>& list, bool is_denial) {
    return std::any_of(list.begin(), list.end(), [&](const std::string& rule) {
      return naive_rule(rule, topic, person, is_denial);
    });
  };
  if (any(rules.first.deny, true)) return false;
  if (any(rules.first.allow, false)) return true;
  return person.client_id.find_first_of(rules.unless_client_id_has) == std::string::npos &&
         !any(rules.otherwise.deny, true) && any(rules.otherwise.allow, false);
}

inline const std::vector<std::string> kHostileNames = {"a", "b",   "#", "+",  "*",
                                                       ">", "a/b", "",  "$a", "a*"};
inline const std::vector<std::string> kTopicLevels = {"a", "b", "ab", "aa", "*",
                                                      ">", "",  "$a", "a*"};

// From one to three levels of those, and sometimes a wildcard for the rest.
inline std::string joined_levels(Random& random, const std::vector<std::string>& levels,
                                 bool may_be_open) {
  std::string text;
  const bool is_open = may_be_open && random.one_in(2);
  for (std::size_t left = random.between(is_open ? 0 : 1, is_open ? 2 : 3); left > 0; --left)
    text += levels[random.below(random.one_in(2) ? 3 : levels.size())] + '/';
  text += random.one_in(2) ? "#" : ">";
  if (!is_open) text.resize(text.size() - 2);
  return text.empty() ? "a" : text;
}

inline std::string near_topic(Random& random) { return joined_levels(random, kTopicLevels, false); }

inline std::string near_filter(Random& random) {
  return joined_levels(random, {"a", "*", "b", "+", "a*", "ab", "", "$a"}, true);
}

inline access::TopicRules random_rules(Random& random) {
  const auto list = [&](std::size_t most) {
    std::vector<std::string> rules(random.below(most + 1));
    for (std::string& rule : rules) {
      rule =
          joined_levels(random,
                        {"a", "*", "${username}", "b", "+", "a*", "", "$a", "${clientId}",
                         "${attr(\"site\")}", "a${username}", "${clientId}*", "$client-username"},
                        true);
    }
    return rules;
  };
  access::TopicRules rules{{list(4), list(2)}};
  if (random.one_in(3)) rules.first.allow.emplace_back("#");
  if (random.one_in(3)) rules.otherwise = {list(3), list(2)};
  if (random.one_in(3)) rules.unless_client_id_has = "+#";
  return rules;
}

inline std::shared_ptr<const access::Profile> compiled(std::string name,
                                                       const access::ProfileSource& source) {
  return std::get<0>(access::Profile::compile(std::move(name), source));
}

}  // namespace switchyard::testing
