// Verifies and repairs a data folder, whose lock the caller holds. Failures are thrown.
#pragma once

#include "control/storage/progress.h"

namespace switchyard::storage {

struct Checkup {
  std::size_t count(log::Finding::Kind kind) const;
  bool is_sound() const { return count(log::Finding::Kind::damage) == mended; }

  std::vector<log::Finding> findings;  // Their files are whole paths.
  std::size_t mended = 0;              // How many of them a repair has dealt with.
  std::vector<std::string> saved;
  std::size_t files = 0;
  std::uint64_t bytes = 0;
  std::uint64_t frames = 0;
};

// It changes nothing. A backup is also compared with its manifest.
Checkup verify(const std::filesystem::path& folder, const OnProgress& progress);
// Only the log can be repaired.
Checkup repair(const std::filesystem::path& folder, const OnProgress& progress);

}  // namespace switchyard::storage
