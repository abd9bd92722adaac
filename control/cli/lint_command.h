// `switchyard lint`.
#pragma once

#include <string>
#include <vector>

#include "control/lint/lint.h"

namespace switchyard {

struct LintRequest {
  std::vector<std::string> topics;
  std::vector<std::string> files;  // "-" is standard input.
  std::vector<std::string> subscriptions;
  std::vector<std::string> environments;  // Any replaces the usual ones.
  lint::Options options;
  bool wants_json = false;
};

// The exit code: 0, 1 for a finding that is more than a hint, or 2 when the input cannot be read.
int run_lint(const LintRequest& request);

}  // namespace switchyard
