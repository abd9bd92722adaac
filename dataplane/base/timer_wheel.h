// Timers that cost a constant to set or cancel, and fire at most 17 ms late. One thread.
#pragma once

#include <array>
#include <cstdint>

#include "dataplane/base/time.h"

namespace switchyard {

// Lives inside its owner, and cancels itself when the owner goes.
class Timer {
 public:
  Timer() = default;
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  bool is_set() const { return link_ != nullptr; }
  void cancel();

  // Tell whoever takes an expired timer whose it is.
  std::uint32_t kind = 0;
  std::uint32_t owner = 0;

 private:
  friend class TimerWheel;

  void link_at(Timer*& head);

  Timer** link_ = nullptr;  // The pointer that points to this timer.
  Timer* next_ = nullptr;
  std::int64_t tick_ = 0;
};

// It must outlive its timers.
class TimerWheel {
 public:
  explicit TimerWheel(Instant now) : tick_(tick_at(now)), first_busy_tick_(tick_ + kSlots) {}

  void set(Timer& timer, Instant deadline);

  // Removes and returns one timer whose deadline has passed, or null.
  Timer* take_expired(Instant now) {
    return expired_ == nullptr && now < next_deadline() ? nullptr : advance(now);
  }

  // No timer expires before this.
  Instant next_deadline() const { return Instant(Duration(first_busy_tick_ << kTickShift)); }

 private:
  static constexpr unsigned kTickShift = 24;
  // About 69 s. A longer timer is passed over once in each revolution.
  static constexpr std::int64_t kSlots = 4096;

  static std::int64_t tick_at(Instant instant) {
    return instant.time_since_epoch().count() >> kTickShift;
  }
  Timer*& slot_of(std::int64_t tick) { return slots_[tick % kSlots]; }
  Timer* advance(Instant now);

  std::int64_t tick_;  // Slots up to and including this one have been emptied.
  std::int64_t first_busy_tick_;
  Timer* expired_ = nullptr;
  std::array<Timer*, kSlots> slots_{};
};

}  // namespace switchyard
