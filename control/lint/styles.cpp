// The rules snake-case and mixed-case-style. Both correct a name to the style of most others.
#include <fmt/core.h>

#include <set>

#include "control/lint/parsed_topic.h"

namespace switchyard::lint {
namespace {

// Not the sentinel _null_. A value with a digit, such as pump_7, is somebody's id.
bool is_snake(const ParsedTopic& topic, std::size_t level) {
  const std::string& text = topic.levels[level];
  if (topic.is_variable(level) || (!topic.is_name(level) && std::ranges::any_of(text, is_digit)))
    return false;
  const std::size_t underscore = text.find('_', text.find_first_not_of('_'));
  return underscore != text.npos && text.find_first_not_of('_', underscore) != text.npos &&
         !words_of(text).empty();
}

// Each different name has one vote for every style that it fits.
Style prevailing_style(std::span<const ParsedTopic> topics, bool allows_snake) {
  std::set<std::string_view> names;
  for (const ParsedTopic& topic : topics) {
    for (std::size_t level = 0; level < topic.levels.size(); ++level) {
      if (topic.is_name(level) && (allows_snake || !is_snake(topic, level)))
        names.insert(topic.levels[level]);
    }
  }
  return std::ranges::max(kStyles, {}, [&](Style style) {
    return std::ranges::count_if(names, [&](std::string_view name) { return fits(name, style); });
  });
}

// Reports the first level for which `is_bad` holds, and rewrites them all.
template <typename IsBad>
void restyle(const ParsedTopic& topic, Rule rule, const std::string& what, Style style,
             IsBad is_bad) {
  Texts levels = topic.levels;
  std::string message;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    if (!is_bad(level)) continue;
    const std::string rewritten = in_style(words_of(levels[level]), style);
    if (rewritten.empty() || rewritten == levels[level]) continue;
    if (message.empty()) message = topic.mention(level) + what;
    levels[level] = rewritten;
  }
  if (!message.empty()) topic.report.correct(rule, message, join(levels, '/'));
}

}  // namespace

void check_styles(std::span<const ParsedTopic> topics, const Options& options) {
  const bool allows_snake = !options.allows(Rule::snake_case);
  const Style style = prevailing_style(topics, allows_snake);
  const std::string what = fmt::format(
      " is not in {} like the other names, and topics are case-sensitive", name_of(style));
  for (const ParsedTopic& topic : topics) {
    restyle(topic, Rule::snake_case, " is in snake_case, which spends a byte on each word",
            style == Style::upper ? Style::kebab : style,
            [&](std::size_t level) { return is_snake(topic, level); });
    const auto is_odd = [&](std::size_t level, Style wanted) {
      return topic.is_name(level) && !fits(topic.levels[level], wanted);
    };
    // A topic that is all in snake_case has had its finding.
    bool is_all_snake = !allows_snake;
    bool has_other_oddity = false;
    for (std::size_t level = 0; level < topic.levels.size(); ++level) {
      is_all_snake &= !is_odd(level, Style::snake);
      has_other_oddity |= is_odd(level, style) && !is_snake(topic, level);
    }
    if (is_all_snake && !has_other_oddity) continue;
    restyle(topic, Rule::mixed_case_style, what, style,
            [&](std::size_t level) { return is_odd(level, style); });
  }
}

}  // namespace switchyard::lint
