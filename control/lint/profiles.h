// What the two conventions have in common with `check`, which runs them. Any thread.
#pragma once

#include "control/lint/lint.h"

namespace switchyard::lint {

// One subject, and what has been found in it.
struct Case {
  // Its fix is to write `corrected`, with `advice` after that. If nothing is left, only the advice.
  void correct(Rule rule, std::string message, std::string corrected, std::string_view advice = {});
  void advise(Rule rule, std::string message, std::string fix);

  const Subject* subject;
  std::vector<Finding> findings;
};

void check_hierarchy(std::span<Case> cases, const Options& options);
void check_dotted(std::span<Case> cases, const Options& options);

}  // namespace switchyard::lint
