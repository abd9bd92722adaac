// The dotted profile: topics are env.service.context-action or env.service.context, and
// subscriptions env.service.module.
#include <fmt/core.h>

#include <set>

#include "control/common/encodings.h"
#include "control/lint/profiles.h"
#include "control/lint/tenses.h"
#include "control/lint/words.h"

namespace switchyard::lint {
namespace {

constexpr std::size_t kParts = 3;

// Each row names one environment.
constexpr std::string_view kSynonyms[] = {"prod production prd live", "dev develop development",
                                          "staging stage stg preprod", "qa test testing uat"};

struct DottedName {
  // It may follow the path that Google Pub/Sub or this broker gives it.
  explicit DottedName(Case& its_case) : report(its_case) {
    const Texts levels = split(report.subject->text, '/');
    const std::size_t kind = levels.size() == 4 && levels[0] == "projects" ? 2 : 0;
    const bool is_ours = levels.size() == 4 && levels[0] == "$sub";
    const bool has_kind =
        levels.size() > kind + 1 && is_among(levels[kind], "topics subscriptions");
    is_subscription = is_ours || (has_kind && levels[kind] == "subscriptions");
    if (is_ours || has_kind)
      path = join(std::span(levels).first(is_ours ? 3 : kind + 1), '/') + '/';
    parts = split(name(), '.');
  }

  std::string_view name() const {
    return std::string_view(report.subject->text).substr(path.size());
  }
  std::string with(const Texts& other_parts) const { return path + join(other_parts, '.'); }
  bool has_its_shape() const {
    return parts.size() == kParts && std::ranges::count(parts, "") == 0 &&
           name().find('/') == std::string_view::npos;
  }

  Case& report;
  std::string path;
  Texts parts;
  bool is_subscription = false;
};

bool is_known_environment(const std::string& part, const Options& options) {
  return !variable_in(part).empty() || std::ranges::count(options.environments, part) != 0;
}

// The known one that it is another spelling of, or nothing.
std::string meant_environment(const std::string& part, const Options& options) {
  const std::string text = lower_case(part);
  for (const std::string& known : options.environments) {
    const auto is_row = [&](auto row) { return is_among(text, row) && is_among(known, row); };
    if (text == known || std::ranges::any_of(kSynonyms, is_row)) return known;
  }
  return {};
}

void check_shape(const DottedName& dotted, const Options& options) {
  const Rule rule = dotted.is_subscription ? Rule::subscription_name : Rule::dotted_shape;
  const std::string message =
      dotted.is_subscription
          ? "a subscription is named env.service.module, after the code that consumes it"
          : "a topic is named env.service.context-action or env.service.context";
  std::string text(dotted.name());
  std::ranges::replace(text, '/', '.');
  Texts parts = split(text, '.');
  std::erase(parts, "");
  const bool has_environment = !parts.empty() && (is_known_environment(parts[0], options) ||
                                                  !meant_environment(parts[0], options).empty());
  if (!has_environment && parts.size() != kParts) parts.insert(parts.begin(), "ENV");
  const bool is_whole = parts.size() >= kParts && parts[0] != "ENV";
  if (parts.size() == 1) parts.emplace_back("SERVICE");
  if (parts.size() == 2) parts.emplace_back(dotted.is_subscription ? "MODULE" : "CONTEXT");
  parts[2] = join(std::span(parts).subspan(2), '-');
  parts.resize(kParts);
  if (is_whole) return dotted.report.correct(rule, message, dotted.with(parts));
  dotted.report.advise(rule, message, "fill in " + dotted.with(parts));
}

bool is_kebab(const std::string& part) {
  const auto is_allowed = [](char byte) { return (byte >= 'a' && byte <= 'z') || is_digit(byte); };
  return std::ranges::all_of(split(part, '-'), [&](const std::string& word) {
    return !variable_in(word).empty() || (!word.empty() && std::ranges::all_of(word, is_allowed));
  });
}

void check_kebab(const DottedName& dotted) {
  const auto is_fine = [](const std::string& part) { return part.empty() || is_kebab(part); };
  const auto bad = std::ranges::find_if_not(dotted.parts, is_fine);
  if (bad == dotted.parts.end() || dotted.name().find('/') != std::string_view::npos) return;
  const std::string message = in_quotes(*bad) + " is not in kebab-case";
  Texts parts = dotted.parts;
  for (std::string& part : parts) {
    if (is_fine(part)) continue;
    const bool has_variable = part.find('{') != part.npos;
    part = in_style(words_of(part), Style::kebab);
    if (has_variable || !is_kebab(part)) {
      return dotted.report.advise(Rule::kebab_case, message,
                                  "use only a-z and 0-9, with a hyphen between words");
    }
  }
  dotted.report.correct(Rule::kebab_case, message, dotted.with(parts));
}

void check_first_part(const DottedName& dotted, const Options& options) {
  if (is_known_environment(dotted.parts[0], options)) return;
  const std::string message = in_quotes(dotted.parts[0]) + " is not a known environment";
  Texts parts = dotted.parts;
  parts[0] = meant_environment(parts[0], options);
  if (!parts[0].empty())
    return dotted.report.correct(Rule::unknown_environment, message, dotted.with(parts));
  dotted.report.advise(Rule::unknown_environment, message,
                       "start it with one of: " + join(options.environments, ' '));
}

// "profile-linked" is an action itself, and not the context of "profile-linked-to-user".
void check_pattern(const DottedName& dotted, const std::set<std::string_view>& topics) {
  const std::string_view name = dotted.name();
  const std::size_t start = name.rfind('.') + 1;
  const std::size_t second_word = name.find('-', start);
  for (std::size_t end = second_word; end != name.npos; end = name.find('-', end + 1)) {
    if (!topics.contains(name.substr(0, end))) continue;
    if (has_past_tense(name.substr(second_word, end - second_word))) return;
    return dotted.report.correct(
        Rule::mixed_patterns,
        fmt::format("the context {} has both a topic of its own and one for an action",
                    in_quotes(name.substr(start, end - start))),
        dotted.path + std::string(name.substr(0, end)),
        fmt::format("send the attribute action={}, or else give each action a topic",
                    name.substr(end + 1)));
  }
}

}  // namespace

void check_dotted(std::span<Case> cases, const Options& options) {
  std::vector<DottedName> names(cases.begin(), cases.end());
  std::set<std::string_view> topics;
  for (const DottedName& dotted : names) {
    if (!dotted.is_subscription) topics.insert(dotted.name());
  }
  for (const DottedName& dotted : names) {
    check_kebab(dotted);
    if (!dotted.has_its_shape()) {
      check_shape(dotted, options);
      continue;
    }
    check_first_part(dotted, options);
    if (!dotted.is_subscription) check_pattern(dotted, topics);
  }
}

}  // namespace switchyard::lint
