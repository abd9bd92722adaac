#include "control/storage/progress.h"

#include <fmt/core.h>

namespace switchyard::storage {

OnProgress progress_printer(const Clock& clock, std::FILE* to) {
  return [&clock, to, last = clock.now()](std::string_view stage, std::uint64_t done,
                                          std::uint64_t total) mutable {
    if (clock.now() - last < std::chrono::seconds(1)) return;
    last = clock.now();
    if (total == 0) return fmt::print(to, "{}\n", stage);
    fmt::print(to, "{}: {} of {} ({}%)\n", stage, rounded_size(done), rounded_size(total),
               100 * done / total);
  };
}

std::string rounded_size(std::uint64_t bytes) {
  if (bytes < kKiB) return fmt::format("{} bytes", bytes);
  double size = static_cast<double>(bytes) / kKiB;
  const char* prefix = "KMGTPE";
  for (; size >= kKiB; size /= kKiB) ++prefix;
  return fmt::format("{:.1f} {}iB", size, *prefix);
}

}  // namespace switchyard::storage
