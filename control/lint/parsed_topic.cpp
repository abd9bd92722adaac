#include "control/lint/parsed_topic.h"

#include <fmt/core.h>

#include "control/common/encodings.h"
#include "control/lint/tenses.h"

namespace switchyard::lint {
namespace {

// "b2b" is a name, and "pump7" is not.
bool looks_like_a_value(std::string_view level) {
  return std::ranges::count_if(level, is_digit) > 1 || (!level.empty() && is_digit(level.back()));
}

}  // namespace

std::string as_version(std::string_view level) {
  if (is_version(level) || variable_in(level) == "version") return std::string(level);
  const std::size_t number = std::min(level.size(), level.find_first_of("0123456789"));
  const bool is_meant = is_among(lower_case(level.substr(0, number)),
                                 "v- v_ ver ver- ver_ version version- version_");
  return is_meant && is_digits(level.substr(number)) ? 'v' + std::string(level.substr(number)) : "";
}

ParsedTopic::ParsedTopic(Case& its_case)
    : report(its_case), levels(split(its_case.subject->text, '/')) {
  for (std::size_t level = 0; level < levels.size(); ++level) {
    is_template |= is_variable(level);
    if (!version && !as_version(levels[level]).empty()) version = level;
  }
  const bool must_guess = !version && !is_template;
  for (; root_end < version.value_or(levels.size()) && !is_variable(root_end); ++root_end) {
    if (must_guess && root_end > 0 && looks_like_a_value(levels[root_end])) break;
    if (must_guess && root_end >= kShortestRoot && has_past_tense(levels[root_end - 1])) break;
  }
  while (!version && root_end > 0 && levels[root_end - 1].empty()) --root_end;
}

bool ParsedTopic::is_name(std::size_t level) const {
  if (levels[level].empty() || is_variable(level) || level == version) return false;
  return level < root_end || (is_template && !looks_like_a_value(levels[level]));
}

std::string ParsedTopic::mention(std::size_t level) const {
  return fmt::format("level {}, {},", level + 1, in_quotes(levels[level]));
}

}  // namespace switchyard::lint
