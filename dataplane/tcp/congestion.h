// The congestion window of RFC 5681, counted in bytes as RFC 3465 has it. One shard's thread only.
#pragma once

#include <algorithm>
#include <cstdint>

namespace switchyard::tcp {

class Congestion {
 public:
  std::uint32_t window() const { return window_; }

  // RFC 6928: ten segments, or one after a lost SYN.
  void start(std::uint32_t mss, bool lost_syn) {
    window_ = lost_syn ? mss : kInitialSegments * mss;
  }
  // RFC 5681 4.1
  void restart_after_idle(std::uint32_t mss) {
    window_ = std::min(window_, kInitialSegments * mss);
  }

  // A window that was not in use has shown nothing about the path, and does not grow (RFC 7661).
  void grow(std::uint32_t acknowledged, std::uint32_t flight_before, std::uint32_t mss,
            bool after_timeout) {
    if (2 * flight_before < window_) return;
    if (window_ < threshold_) {
      window_ += std::min(acknowledged, after_timeout ? mss : 2 * mss);
    } else if ((credit_ += acknowledged) >= window_) {
      credit_ -= window_;
      window_ += mss;
    }
  }

  // What limited transmit sent beyond the window does not count as in flight.
  void halve(std::uint32_t flight, std::uint32_t mss) {
    window_ = threshold_ = std::max(std::min(flight, window_) / 2, 2 * mss);
    credit_ = 0;
  }
  void collapse(std::uint32_t mss) { window_ = mss; }

 private:
  static constexpr std::uint32_t kInitialSegments = 10;

  std::uint32_t window_ = 0;
  std::uint32_t threshold_ = UINT32_MAX;
  std::uint32_t credit_ = 0;  // Acknowledged since the window last grew by a segment.
};

}  // namespace switchyard::tcp
