// Checks topics and templates against a naming convention. It needs no broker. Any thread.
#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace switchyard::lint {

enum class Profile : std::uint8_t { hierarchy, dotted };
inline constexpr std::array<std::string_view, 2> kProfileNames = {"hierarchy", "dotted"};

enum class Severity : std::uint8_t { hint, warning, error };
inline constexpr std::array<std::string_view, 3> kSeverityNames = {"hint", "warning", "error"};

enum class Rule : std::uint8_t {
  missing_version,
  short_root,
  verb_tense,
  environment_name,
  trace_id,
  special_character,
  snake_case,
  mixed_case_style,
  empty_level,
  too_long,
  cardinality_order,
  dotted_shape,
  kebab_case,
  unknown_environment,
  mixed_patterns,
  subscription_name,
};
// clang-format off
inline constexpr std::array<std::string_view, 16> kRuleNames = {
    "missing-version", "short-root", "verb-tense", "environment-name", "trace-id",
    "special-character", "snake-case", "mixed-case-style", "empty-level", "too-long",
    "cardinality-order",
    "dotted-shape", "kebab-case", "unknown-environment", "mixed-patterns", "subscription-name"};
// clang-format on

constexpr std::string_view name_of(Rule rule) { return kRuleNames[static_cast<std::size_t>(rule)]; }
Severity severity_of(Rule rule);

// A topic, a template, or a subscription: "$sub/NAMESPACE/STREAM/NAME" or "subscriptions/NAME".
struct Subject {
  std::string text;
  // How many values each variable has, where that is known.
  std::map<std::string, std::size_t, std::less<>> values;
};

inline Subject subscription(const std::string& name) { return {"subscriptions/" + name}; }

struct Options {
  static constexpr std::size_t kMostEnvironments = 32;
  static constexpr std::size_t kLongestEnvironment = 32;

  Profile profile = Profile::hierarchy;
  std::bitset<kRuleNames.size()> disabled;
  std::vector<std::string> environments = {"dev", "qa", "staging", "prod"};  // Never empty.

  bool allows(Rule rule) const { return !disabled[static_cast<std::size_t>(rule)]; }
};

struct Finding {
  std::string topic;
  Rule rule;
  std::string message;
  std::string fix;
  std::optional<std::string> corrected;  // The topic as this one rule would have it.
};

// In the order of the subjects, and then of the rules. A rule finds at most one thing in a subject,
// and one that is given twice is checked once. Some rules compare the subjects with each other.
std::vector<Finding> check(std::span<const Subject> subjects, const Options& options);

}  // namespace switchyard::lint
