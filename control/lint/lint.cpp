#include "control/lint/lint.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "control/lint/profiles.h"

namespace switchyard::lint {

Severity severity_of(Rule rule) {
  switch (rule) {
    case Rule::verb_tense: return Severity::hint;
    case Rule::special_character:
    case Rule::empty_level:
    case Rule::too_long:
    case Rule::dotted_shape:
    case Rule::subscription_name: return Severity::error;
    default: return Severity::warning;
  }
}

void Case::correct(Rule rule, std::string message, std::string corrected, std::string_view advice) {
  if (corrected.empty())
    return advise(rule, std::move(message), std::string(advice.empty() ? "rename it" : advice));
  std::string fix = fmt::format("write {}{}{}", corrected, advice.empty() ? "" : " and ", advice);
  findings.push_back(
      {subject->text, rule, std::move(message), std::move(fix), std::move(corrected)});
}

void Case::advise(Rule rule, std::string message, std::string fix) {
  findings.push_back({subject->text, rule, std::move(message), std::move(fix)});
}

std::vector<Finding> check(std::span<const Subject> subjects, const Options& options) {
  std::vector<Case> cases;
  std::set<std::string_view> seen;
  for (const Subject& subject : subjects) {
    if (seen.insert(subject.text).second) cases.push_back({&subject});
  }
  (options.profile == Profile::hierarchy ? check_hierarchy : check_dotted)(cases, options);
  std::vector<Finding> findings;
  for (Case& one : cases) {
    std::ranges::sort(one.findings, {}, &Finding::rule);
    for (Finding& finding : one.findings) {
      if (options.allows(finding.rule)) findings.push_back(std::move(finding));
    }
  }
  return findings;
}

}  // namespace switchyard::lint
