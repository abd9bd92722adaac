// Counts durations in buckets that are at most 1/128 of their value wide. One thread.
#pragma once

#include <array>
#include <cstdint>

#include "dataplane/base/time.h"

namespace switchyard::bench {

class Histogram {
 public:
  // A negative duration counts as zero.
  void record(Duration duration, std::uint64_t times = 1);

  std::uint64_t count() const { return count_; }
  Duration max() const { return max_; }
  // The upper edge of the bucket that holds this percentile, so never too low. Zero when empty.
  Duration percentile(double percent) const;

 private:
  static constexpr unsigned kPrecisionBits = 7;

  std::array<std::uint64_t, (64 - kPrecisionBits) << kPrecisionBits> buckets_{};
  std::uint64_t count_ = 0;
  Duration max_{};
};

}  // namespace switchyard::bench
