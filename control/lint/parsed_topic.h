// A topic or a template, read as Domain/ObjectType/Verb/Version/Properties. Any thread.
#pragma once

#include "control/lint/profiles.h"
#include "control/lint/words.h"

namespace switchyard::lint {

struct ParsedTopic {
  static constexpr std::size_t kShortestRoot = 3;

  explicit ParsedTopic(Case& its_case);

  bool is_variable(std::size_t level) const { return !variable_in(levels[level]).empty(); }
  // Whether a designer chose it. Any other level is a variable, a version or a property's value.
  bool is_name(std::size_t level) const;
  std::size_t first_property() const { return version ? *version + 1 : root_end; }
  // Such as: level 2, "ship",
  std::string mention(std::size_t level) const;

  Case& report;
  Texts levels;
  bool is_template = false;
  std::optional<std::size_t> version;  // It may be misspelt, as "version1".
  // The levels before it come before the version and any variable. Without a version it is a guess.
  std::size_t root_end = 0;
};

// "v1" for "version1" or "v-1". Empty for a level that is not meant as a version.
std::string as_version(std::string_view level);

// The rules that compare topics with each other.
void check_styles(std::span<const ParsedTopic> topics, const Options& options);
void check_cardinalities(std::span<const ParsedTopic> topics);

}  // namespace switchyard::lint
