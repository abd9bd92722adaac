// Lint's input and output as files and as JSON. Any thread.
#pragma once

#include "control/common/field.h"
#include "control/lint/lint.h"

namespace switchyard::lint {

inline constexpr std::size_t kLongestSubject = 65'535;

// One a line. White space around it, a byte-order mark, blank lines and "# comments" are left out.
// An error starts with the number of the line and a colon.
Result<std::vector<Subject>> read_list(std::string_view bytes, std::size_t most);

struct Request {
  std::vector<Subject> subjects;
  Options options;
};

// {"topics", "subscriptions", "profile", "disable", "environments"}. Throws a Refusal.
Request read_request(const Field& body, std::size_t most_subjects);

Json::Array describe(std::span<const Finding> findings);
// {"findings": [...]}
Json report(std::span<const Finding> findings);

}  // namespace switchyard::lint
