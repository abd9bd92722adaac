#include "bench/load/sweep.h"

namespace switchyard::bench {
namespace {

constexpr int kBisections = 3;

}  // namespace

Result<> sweep(std::size_t first_rate,
               const std::function<Result<bool>(std::size_t rate)>& sustains) {
  std::size_t held = 0;
  std::size_t broken = 0;
  std::size_t rate = first_rate;
  for (int bisections = 0; rate != held && rate <= kHighestRate;) {
    Result<bool> holds = sustains(rate);
    // One pause of the machine must not pass for the broker's limit.
    if (holds && !*holds) holds = sustains(rate);
    if (!holds) return holds.error();
    (*holds ? held : broken) = rate;
    if (broken != 0 && (held == 0 || bisections++ == kBisections)) break;
    rate = broken == 0 ? 2 * rate : (held + broken) / 2;
  }
  return {};
}

}  // namespace switchyard::bench
