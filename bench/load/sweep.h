// Finds the highest rate that a broker sustains. Any thread.
#pragma once

#include <functional>

#include "dataplane/base/result.h"

namespace switchyard::bench {

inline constexpr std::size_t kHighestRate = 100'000'000;

// Doubles the rate until `sustains` says no twice running, and then closes in on the limit.
Result<> sweep(std::size_t first_rate,
               const std::function<Result<bool>(std::size_t rate)>& sustains);

}  // namespace switchyard::bench
