// Guesses what a variable is called. Any thread.
#pragma once

#include "control/discovery/summary.h"

namespace switchyard::discovery {

// In camelCase, and fit for a template. `values` are the level's different ones.
std::string name_variable(const Grid& grid, const Family& family, std::size_t level,
                          std::span<const ValueId> values);

}  // namespace switchyard::discovery
