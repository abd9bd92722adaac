// The failed messages of a subscription that wait out their retry delay. The owning shard's thread
// only.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "dataplane/stream/context.h"
#include "dataplane/stream/pending.h"

namespace switchyard::stream {

// How long a log is left alone after it could not be read.
inline constexpr Duration kPauseAfterDamage = std::chrono::seconds(10);

// Messages with the same number of failures have the same delay, so one queue for each number keeps
// them sorted.
class Backoffs {
 public:
  explicit Backoffs(const Context& context) : context_(context) {}

  // The delay runs from the message's `since`.
  void add_failed(Pending& message) { add(std::min(message.failures, kUnreadable) - 1, message); }
  void add_unreadable(Pending& message) { add(kUnreadable, message); }

  // `release` must take the message off its queue.
  template <typename Release>
  void release_due(Release release) {
    for (std::uint64_t left = used_; left != 0; left &= left - 1) {
      const int level = std::countr_zero(left);
      const Queue& queue = levels_[level];
      const Instant latest = context_.now - delay_of(level);
      while (!queue.empty() && queue.first()->since <= latest) release(*queue.first());
      if (queue.empty()) used_ &= ~(std::uint64_t{1} << level);
    }
  }

  Instant next_due() const {
    Instant next = Instant::max();
    for (std::uint64_t left = used_; left != 0; left &= left - 1) {
      const int level = std::countr_zero(left);
      if (const Pending* const first = levels_[level].first())
        next = std::min(next, first->since + delay_of(level));
    }
    return next;
  }

 private:
  static constexpr std::uint32_t kUnreadable = 40;

  void add(std::uint32_t level, Pending& message) {
    levels_[level].push_back(message);
    used_ |= std::uint64_t{1} << level;
  }
  Duration delay_of(int level) const {
    if (level == kUnreadable) return kPauseAfterDamage;
    const Duration least = context_.subscription->least_retry;
    const Duration most = context_.subscription->most_retry;
    return least.count() > most.count() >> level ? most : Duration(least.count() << level);
  }

  const Context& context_;
  std::array<Queue, kUnreadable + 1> levels_;
  std::uint64_t used_ = 0;  // A bit for each level that may have a message.
};

}  // namespace switchyard::stream
