// How long something took, each time. One thread writes it and any thread reads it.
#pragma once

#include <algorithm>
#include <bit>

#include "dataplane/base/counter.h"
#include "dataplane/base/time.h"

namespace switchyard {

class Histogram {
 public:
  // From 1 µs, doubling to about 8 s. One more bucket has all above the last.
  static constexpr std::size_t kBounds = 24;
  static constexpr Duration bound(std::size_t bucket) { return Duration(1000) * (1 << bucket); }

  void add(Duration time) {
    const auto nanoseconds = static_cast<std::uint64_t>(std::max<Duration::rep>(time.count(), 1));
    counts_[std::min<std::size_t>(std::bit_width((nanoseconds - 1) / 1000), kBounds)].add();
    nanoseconds_.add(nanoseconds);
  }

  // Of several. A bucket has the times above the bound before it, and up to its own.
  struct Sum {
    void add(const Histogram& more) {
      for (std::size_t at = 0; at < counts.size(); ++at) counts[at] += more.counts_[at].get();
      time += more.time();
    }

    std::array<std::uint64_t, kBounds + 1> counts{};
    Duration time{};
  };

  Duration time() const { return Duration(nanoseconds_.get()); }

 private:
  Counter nanoseconds_;
  std::array<Counter, kBounds + 1> counts_;
};

}  // namespace switchyard
