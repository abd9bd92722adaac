#include "bench/report/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace switchyard::bench {

void Histogram::record(Duration duration, std::uint64_t times) {
  if (times == 0) return;
  duration = std::max(duration, Duration::zero());
  const auto nanoseconds = static_cast<std::uint64_t>(duration.count());
  const std::size_t dropped_bits = std::bit_width(nanoseconds >> (kPrecisionBits + 1));
  buckets_[(dropped_bits << kPrecisionBits) + (nanoseconds >> dropped_bits)] += times;
  count_ += times;
  max_ = std::max(max_, duration);
}

Duration Histogram::percentile(double percent) const {
  // In millionths, because 99.9 has no exact binary form and would round up to the next rank.
  constexpr std::uint64_t kWhole = 1'000'000;
  const auto share = static_cast<std::uint64_t>(std::llround(percent * (kWhole / 100.0)));
  const std::uint64_t rank = std::max<std::uint64_t>(1, (count_ * share + kWhole - 1) / kWhole);
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < buckets_.size(); ++bucket) {
    seen += buckets_[bucket];
    if (seen < rank) continue;
    const std::size_t dropped_bits = std::max<std::size_t>(bucket >> kPrecisionBits, 1) - 1;
    const std::uint64_t edge =
        ((bucket - (dropped_bits << kPrecisionBits) + 1) << dropped_bits) - 1;
    return std::min(Duration(edge), max_);
  }
  return max_;
}

}  // namespace switchyard::bench
