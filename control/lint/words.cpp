#include "control/lint/words.h"

#include <fmt/format.h>

namespace switchyard::lint {
namespace {

constexpr std::size_t kLongestAcronym = 4;

char to_upper(char byte) {
  return byte >= 'a' && byte <= 'z' ? static_cast<char>(byte - 32) : byte;
}

}  // namespace

bool is_digits(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_digit);
}

bool is_hex(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, is_hex_digit);
}

bool is_among(std::string_view word, std::string_view words) {
  if (word.empty() || word.find(' ') != word.npos) return false;
  for (std::size_t at = words.find(word); at != words.npos; at = words.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

std::string join(std::span<const std::string> parts, char separator) {
  return fmt::format("{}", fmt::join(parts, Bytes(&separator, 1)));
}

Texts words_of(std::string_view level) {
  Texts words;
  std::size_t start = 0;
  for (std::size_t at = 0; at <= level.size(); ++at) {
    const bool is_gap = at == level.size() || !is_alphanumeric(level[at]);
    const bool is_hump =
        !is_gap && at > start && is_upper(level[at]) &&
        (is_lower(level[at - 1]) || (at + 1 < level.size() && is_lower(level[at + 1])));
    if (!is_gap && !is_hump) continue;
    if (at > start) words.push_back(lower_case(level.substr(start, at - start)));
    start = is_gap ? at + 1 : at;
  }
  return words;
}

std::string_view name_of(Style style) {
  constexpr std::string_view kNames[] = {"camelCase", "kebab-case", "PascalCase", "snake_case",
                                         "UPPER_CASE"};
  return kNames[static_cast<std::size_t>(style)];
}

bool fits(std::string_view level, Style style) {
  // Underscores at its ends, as in the sentinel _null_, join nothing.
  const std::string_view text = trimmed(level, "_");
  const bool has_upper = std::ranges::any_of(text, is_upper);
  const bool has_lower = std::ranges::any_of(text, [](char c) { return c >= 'a' && c <= 'z'; });
  const bool has_hyphen = text.find('-') != text.npos;
  const bool has_underscore = text.find('_') != text.npos;
  const bool is_joined = !has_hyphen && !has_underscore;
  if (is_joined && !has_lower && (!has_upper || text.size() <= kLongestAcronym)) return true;
  switch (style) {
    case Style::camel: return is_joined && !is_upper(text[0]);
    case Style::pascal: return is_joined && has_lower && to_upper(text[0]) == text[0];
    case Style::kebab: return !has_upper && !has_underscore;
    case Style::snake: return !has_upper && !has_hyphen;
    default: return !has_lower;
  }
}

std::string in_style(const Texts& words, Style style) {
  std::string text;
  for (std::string word : words) {
    if (style == Style::upper) std::ranges::transform(word, word.begin(), to_upper);
    if (style == Style::pascal || (style == Style::camel && !text.empty())) {
      word[0] = to_upper(word[0]);
    } else if (!text.empty()) {
      text += style == Style::kebab ? '-' : '_';
    }
    text += word;
  }
  return text;
}

bool is_version(std::string_view level) {
  return level.size() > 1 && (level[0] == 'v' || level[0] == 'V') && is_digit(level[1]) &&
         is_digit(level.back()) && level.find_first_not_of("0123456789.", 1) == level.npos;
}

std::string_view variable_in(std::string_view level) {
  const bool is_braced = level.starts_with('{') &&
                         level.find_first_of("{}", 1) == level.size() - 1 && level.ends_with('}');
  return is_braced ? level.substr(1, level.size() - 2) : std::string_view();
}

bool is_environment(std::string_view word) {
  return is_among(lower_case(word), "dev qa staging prod uat preprod nonprod stg prd");
}

}  // namespace switchyard::lint
