// Monotonic time, and the clock that tests replace. Any thread.
#pragma once

#include <chrono>

namespace switchyard {

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// For what is stored or shown, since an `Instant` means nothing after a restart.
using WallTime = std::chrono::sys_time<std::chrono::milliseconds>;

inline WallTime wall_time_now() {
  return std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
}

class Clock {
 public:
  virtual ~Clock() = default;
  virtual Instant now() const = 0;
  // A clock that is not the machine's own counts from 1970.
  virtual WallTime wall() const {
    return WallTime(std::chrono::floor<WallTime::duration>(now().time_since_epoch()));
  }
};

class SteadyClock final : public Clock {
 public:
  Instant now() const override { return std::chrono::steady_clock::now(); }
  WallTime wall() const override { return wall_time_now(); }
};

}  // namespace switchyard
