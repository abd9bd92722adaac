// The retransmission timeout of RFC 6298. One shard's thread only.
#pragma once

#include <algorithm>
#include <cstdint>

#include "dataplane/base/time.h"

namespace switchyard::tcp {

class RoundTrip {
 public:
  // The RFC's least is a second. Like Linux, we allow the variation this much instead.
  static constexpr Duration kLeastMargin = std::chrono::milliseconds(200);
  static constexpr Duration kLongestTimeout = std::chrono::seconds(60);

  void measure(Duration sample) {
    const auto time = static_cast<std::int32_t>(
        std::clamp<Duration>(sample, Microseconds(1), kLongestTimeout) / Microseconds(1));
    if (smoothed_us_ == 0) {
      smoothed_us_ = time;
      variation_us_ = time / 2;
    } else {
      variation_us_ += (std::abs(smoothed_us_ - time) - variation_us_) / 4;
      smoothed_us_ += (time - smoothed_us_) / 8;
    }
    doublings_ = 0;
  }

  // It stays doubled until the next measurement.
  void back_off() { doublings_ = std::min<std::uint8_t>(doublings_ + 1, kMostDoublings); }
  bool is_backed_off() const { return doublings_ != 0; }
  // RFC 6298 5.7: three seconds, after a handshake that gave no measurement.
  void restart_cautiously() { *this = {}, first_seconds_ = 3; }

  Duration timeout(unsigned more_doublings = 0) const {
    const Duration base =
        smoothed_us_ == 0 ? std::chrono::seconds(first_seconds_)
                          : Microseconds(smoothed_us_) +
                                std::max<Duration>(kLeastMargin, 4 * Microseconds(variation_us_));
    const unsigned doublings = std::min<unsigned>(doublings_ + more_doublings, kMostDoublings);
    return std::min(base * (1 << doublings), kLongestTimeout);
  }

 private:
  using Microseconds = std::chrono::microseconds;

  static constexpr std::uint8_t kMostDoublings = 10;

  std::int32_t smoothed_us_ = 0;  // 0: never measured.
  std::int32_t variation_us_ = 0;
  std::uint8_t doublings_ = 0;
  std::uint8_t first_seconds_ = 1;
};

}  // namespace switchyard::tcp
