// The rules of the hierarchy profile that look at one topic at a time.
#include <fmt/core.h>

#include <set>

#include "control/lint/parsed_topic.h"
#include "control/lint/tenses.h"

namespace switchyard::lint {
namespace {

constexpr std::size_t kMostTopicBytes = 250;
constexpr std::size_t kMostTopicLevels = 128;

std::size_t named_root_levels(const ParsedTopic& topic) {
  return topic.root_end -
         std::count(topic.levels.begin(), topic.levels.begin() + topic.root_end, "");
}

void check_version(const ParsedTopic& topic) {
  Texts levels = topic.levels;
  if (topic.version) {
    levels[*topic.version] = as_version(levels[*topic.version]);
    if (levels == topic.levels) return;
    return topic.report.correct(Rule::missing_version,
                                topic.mention(*topic.version) + " is not written as a version",
                                join(levels, '/'));
  }
  const char* const message = "there is no version, so a breaking change has nowhere to go";
  if (levels.size() == 1 && std::ranges::count(levels[0], '.') >= 2) {
    return topic.report.advise(Rule::missing_version, message,
                               "put / between its levels and add v1, or use the dotted profile");
  }
  levels.insert(levels.begin() + topic.root_end, "v1");
  topic.report.correct(Rule::missing_version, message, join(levels, '/'));
}

void check_root(const ParsedTopic& topic) {
  const std::size_t count = named_root_levels(topic);
  if (count >= ParsedTopic::kShortestRoot) return;
  const std::string message =
      fmt::format("the root has {} level{}, and needs a domain, an object type and a verb", count,
                  count == 1 ? "" : "s");
  // The names may all be there, but behind a variable or a version.
  Texts names;
  Texts rest;
  if (topic.version) rest.push_back(topic.levels[*topic.version]);
  for (std::size_t level = 0; level < topic.levels.size(); ++level) {
    if (level != topic.version)
      (topic.is_name(level) ? names : rest).push_back(topic.levels[level]);
  }
  if (names.size() >= ParsedTopic::kShortestRoot) {
    names.insert(names.end(), rest.begin(), rest.end());
    return topic.report.correct(Rule::short_root, message, join(names, '/'));
  }
  if (names.empty()) names.emplace_back("OBJECT");
  if (names.size() == 1 && has_past_tense(names[0])) names.insert(names.begin(), "OBJECT");
  if (!has_past_tense(names.back()) && !past_tense_of(lower_case(names.back())))
    names.emplace_back("VERB");
  while (names.size() < ParsedTopic::kShortestRoot) names.insert(names.begin(), "DOMAIN");
  names.insert(names.end(), rest.begin(), rest.end());
  topic.report.advise(Rule::short_root, message, "fill in " + join(names, '/'));
}

void check_tense(const ParsedTopic& topic) {
  if (named_root_levels(topic) < ParsedTopic::kShortestRoot) return;
  const std::size_t level = topic.root_end - 1;
  const std::string& verb = topic.levels[level];
  if (verb.empty() || has_past_tense(verb)) return;
  const std::string message =
      topic.mention(level) + " is not in the past tense, though an event says what has happened";
  Texts words = words_of(verb);
  for (std::string& word : words) {
    const std::optional<std::string> past = past_tense_of(word);
    if (!past) continue;
    word = *past;
    const Style* const style =
        std::ranges::find_if(kStyles, [&](Style one) { return fits(verb, one); });
    Texts levels = topic.levels;
    levels[level] = in_style(words, style == std::end(kStyles) ? Style::camel : *style);
    return topic.report.correct(Rule::verb_tense, message, join(levels, '/'));
  }
  // Without a version to mark the root's end, this level may be a property.
  if (topic.version || topic.is_template) {
    topic.report.advise(Rule::verb_tense, message,
                        "end the root with a verb such as created, changed or measured");
  }
}

// Reports the first level for which `is_bad` holds, and offers the topic without any of them.
template <typename IsBad>
void remove_levels(const ParsedTopic& topic, Rule rule, const char* what, const char* advice,
                   IsBad is_bad) {
  Texts kept;
  std::optional<std::size_t> first;
  for (std::size_t level = 0; level < topic.levels.size(); ++level) {
    if (!is_bad(level)) {
      kept.push_back(topic.levels[level]);
    } else if (!first) {
      first = level;
    }
  }
  if (!first) return;
  topic.report.correct(rule, topic.mention(*first) + what, join(kept, '/'), advice);
}

// `places` has the levels at which some topic has a code of two letters other than "qa".
void check_environment(const ParsedTopic& topic, const std::set<std::size_t>& places) {
  const char* const what = " names an environment, so code must change when it is promoted";
  const char* const advice = "keep environments apart by broker or by access profile";
  const std::size_t before = topic.report.findings.size();
  remove_levels(topic, Rule::environment_name, what, advice, [&](std::size_t level) {
    const std::string text = lower_case(topic.levels[level]);
    const bool is_qatar = text == "qa" && level >= topic.first_property() && places.contains(level);
    // A factory has a production line, and a school has tests. So these must be a spare level.
    const bool is_spare = level == 0 && topic.root_end > ParsedTopic::kShortestRoot;
    return (is_environment(text) && !is_qatar) || is_among(variable_in(text), "env environment") ||
           (is_spare && is_among(text, "production development test testing stage sandbox"));
  });
  Texts words = words_of(topic.levels[0]);
  if (topic.report.findings.size() != before || !topic.is_name(0) ||
      std::ranges::any_of(topic.levels[0], is_digit) || std::erase_if(words, is_environment) == 0) {
    return;
  }
  Texts levels = topic.levels;
  levels[0] = in_style(words, fits(levels[0], Style::kebab) ? Style::kebab : Style::camel);
  if (words.empty()) levels.erase(levels.begin());
  topic.report.correct(Rule::environment_name, topic.mention(0) + what, join(levels, '/'), advice);
}

// A bare UUID or 16 hexadecimal digits is more often a thing's own id.
bool is_trace_id(std::string_view level) {
  const Texts parts = split(level, '-');
  const std::size_t id = parts.size() == 4 && parts[0] == "00" ? 1 : 0;  // W3C's traceparent.
  if ((id == 1 || parts.size() == 1) && parts[id].size() == 32 && is_hex(parts[id])) return true;
  const Texts words = words_of(level);
  if (words.empty()) return false;
  if (is_among(words[0], "traceid spanid correlationid traceparent")) return true;
  if (!is_among(words[0], "trace span correlation")) return false;
  if (words.size() == 1) return words[0] == "trace" && !variable_in(level).empty();
  return is_among(words[1], "id parent") || (words[1].size() >= 8 && is_hex(words[1]));
}

void check_tracing(const ParsedTopic& topic) {
  const auto labels_next = [&](std::size_t level) {
    if (level + 1 >= topic.levels.size() || level < topic.first_property()) return false;
    return is_among(lower_case(topic.levels[level]), "trace traceid span spanid");
  };
  remove_levels(topic, Rule::trace_id, " is for tracing, which no subscriber can select by",
                "send the id in a user property", [&](std::size_t level) {
                  return is_trace_id(topic.levels[level]) || labels_next(level) ||
                         (level > 0 && labels_next(level - 1));
                });
}

bool is_special(char byte) {
  return static_cast<unsigned char>(byte) <= ' ' || byte == 0x7F ||
         std::string_view("*>!+#").find(byte) != std::string_view::npos;
}

std::string why_special(char byte) {
  if (byte == ' ') return "a space, which is easy to miss and to mistype";
  if (byte == '+' || byte == '#') return fmt::format("{}, which MQTT forbids in a topic", byte);
  if (byte < ' ' || byte == 0x7F) return "a control character";
  return fmt::format("{}, which has a meaning in a filter", byte);
}

// A wildcard stands where a variable should. Elsewhere the words on both sides are joined.
std::string without_special(const std::string& text, std::size_t level) {
  if (is_among(text, "* > + #")) return fmt::format("{{level{}}}", level + 1);
  std::string clean;
  bool starts_word = false;
  for (const char byte : text) {
    const bool is_hump = starts_word && byte >= 'a' && byte <= 'z';
    if (!is_special(byte)) clean += is_hump ? static_cast<char>(byte - 32) : byte;
    starts_word = is_special(byte) && !clean.empty() && is_alphanumeric(clean.back());
  }
  return clean.empty() ? "_null_" : clean;
}

void check_characters(const ParsedTopic& topic) {
  std::string message;
  Texts levels = topic.levels;
  for (std::size_t level = 0; level < levels.size(); ++level) {
    const auto found = std::ranges::find_if(levels[level], is_special);
    if (found == levels[level].end()) continue;
    if (message.empty()) message = topic.mention(level) + " has " + why_special(*found);
    levels[level] = without_special(levels[level], level);
  }
  if (!message.empty()) topic.report.correct(Rule::special_character, message, join(levels, '/'));
}

// Among the properties a gap is a missing value. Anywhere else it is a stray slash.
void check_gaps(const ParsedTopic& topic) {
  const auto gap = std::ranges::find(topic.levels, "");
  if (gap == topic.levels.end()) return;
  const std::string message = fmt::format("level {} is empty", gap - topic.levels.begin() + 1);
  Texts levels;
  for (std::size_t level = 0; level < topic.levels.size(); ++level) {
    if (!topic.levels[level].empty()) {
      levels.push_back(topic.levels[level]);
    } else if (!levels.empty() && level >= topic.first_property() &&
               level + 1 < topic.levels.size()) {
      levels.emplace_back("_null_");
    }
  }
  if (levels.empty()) return topic.report.advise(Rule::empty_level, message, "name its levels");
  const bool ends_in_gap = topic.levels.back().empty();
  topic.report.correct(Rule::empty_level, message, join(levels, '/'),
                       ends_in_gap ? "end it with _null_ if a value is missing there" : "");
}

void check_length(const ParsedTopic& topic) {
  const char* const fix = "move what no subscriber selects by into the payload";
  if (topic.levels.size() > kMostTopicLevels) {
    return topic.report.advise(
        Rule::too_long,
        fmt::format("it has {} levels, and the most is {}", topic.levels.size(), kMostTopicLevels),
        fix);
  }
  std::size_t bytes = topic.levels.size() - 1;
  std::size_t longest = 0;
  const auto size_of = [&](std::size_t at) {
    return topic.is_variable(at) ? 1 : topic.levels[at].size();
  };
  for (std::size_t level = 0; level < topic.levels.size(); ++level) {
    bytes += size_of(level);
    if (size_of(level) > size_of(longest)) longest = level;
  }
  if (bytes <= kMostTopicBytes) return;
  topic.report.advise(Rule::too_long,
                      fmt::format("it has {}{} bytes, and the most is {}",
                                  topic.is_template ? "at least " : "", bytes, kMostTopicBytes),
                      fmt::format("shorten level {}, which has {} bytes, or {}", longest + 1,
                                  size_of(longest), fix));
}

}  // namespace

void check_hierarchy(std::span<Case> cases, const Options& options) {
  std::vector<ParsedTopic> topics;
  std::set<std::size_t> places_of_codes;
  for (Case& one : cases) {
    if (one.subject->text.starts_with("$SYS/") || one.subject->text.starts_with("$sub/")) continue;
    const ParsedTopic& topic = topics.emplace_back(one);
    for (std::size_t level = topic.first_property(); level < topic.levels.size(); ++level) {
      const std::string& text = topic.levels[level];
      if (text.size() == 2 && std::ranges::all_of(text, is_letter) && !is_environment(text))
        places_of_codes.insert(level);
    }
  }
  for (const ParsedTopic& topic : topics) {
    for (const auto rule : {check_version, check_root, check_tense, check_tracing, check_characters,
                            check_gaps, check_length}) {
      rule(topic);
    }
    check_environment(topic, places_of_codes);
  }
  check_styles(topics, options);
  check_cardinalities(topics);
}

}  // namespace switchyard::lint
