// Bounds the request bodies that are worked on at once, since a parsed one takes up to forty times
// its text. Any thread.
#pragma once

#include <condition_variable>
#include <mutex>

#include "dataplane/api/settings.h"

namespace switchyard::net {

class BodyBudget {
 public:
  static constexpr std::size_t kMostBytes = 4 * kMiB;      // A larger body goes alone.
  static constexpr std::size_t kLargestFree = 256 * kKiB;  // These neither wait nor count.

  class Share {
   public:
    // Waits until there is room.
    Share(BodyBudget& budget, std::size_t bytes)
        : budget_(budget), bytes_(bytes > kLargestFree ? bytes : 0) {
      if (bytes_ == 0) return;
      const std::lock_guard turn(budget_.turnstile_);
      std::unique_lock lock(budget_.mutex_);
      budget_.has_room_.wait(
          lock, [&] { return budget_.taken_ == 0 || budget_.taken_ + bytes_ <= kMostBytes; });
      budget_.taken_ += bytes_;
    }
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      const std::lock_guard lock(budget_.mutex_);
      budget_.taken_ -= bytes_;
      budget_.has_room_.notify_one();
    }

   private:
    BodyBudget& budget_;
    const std::size_t bytes_;
  };

 private:
  std::mutex turnstile_;  // Held by the one that waits, so that smaller bodies cannot starve it.
  std::mutex mutex_;
  std::condition_variable has_room_;
  std::size_t taken_ = 0;
};

}  // namespace switchyard::net
