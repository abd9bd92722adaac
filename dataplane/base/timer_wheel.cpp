#include "dataplane/base/timer_wheel.h"

#include <algorithm>

namespace switchyard {

void Timer::cancel() {
  if (link_ == nullptr) return;
  *link_ = next_;
  if (next_ != nullptr) next_->link_ = link_;
  link_ = nullptr;
}

void Timer::link_at(Timer*& head) {
  cancel();
  next_ = head;
  if (next_ != nullptr) next_->link_ = &next_;
  link_ = &head;
  head = this;
}

void TimerWheel::set(Timer& timer, Instant deadline) {
  timer.tick_ = std::max(tick_at(deadline), tick_) + 1;
  timer.link_at(slot_of(timer.tick_));
  first_busy_tick_ = std::min(first_busy_tick_, timer.tick_);
}

Timer* TimerWheel::advance(Instant now) {
  if (const std::int64_t last = tick_at(now); last >= first_busy_tick_) {
    for (std::int64_t tick = std::max(first_busy_tick_, last - kSlots + 1); tick <= last; ++tick) {
      for (Timer* timer = slot_of(tick); timer != nullptr;) {
        Timer* const next = timer->next_;
        if (timer->tick_ <= last) timer->link_at(expired_);
        timer = next;
      }
    }
    tick_ = last;
    first_busy_tick_ = last + 1;
    while (first_busy_tick_ < last + kSlots && slot_of(first_busy_tick_) == nullptr)
      ++first_busy_tick_;
  }
  Timer* const timer = expired_;
  if (timer != nullptr) timer->cancel();
  return timer;
}

}  // namespace switchyard
