// What is said of a template once its samples are known. Any thread.
#pragma once

#include "control/discovery/fold.h"
#include "control/discovery/grid.h"

namespace switchyard::discovery {

struct Family {
  std::vector<bool> varies;  // For each level.
  std::span<Row> rows;
};

Discovered summarize(const Grid& grid, const Family& family);

}  // namespace switchyard::discovery
