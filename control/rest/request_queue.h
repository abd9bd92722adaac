// Bounds how many requests of one kind are worked on at once, and how many wait for their turn. A
// request that is in it needs none of the admin port's seats, so however long it takes, it keeps no
// other client from being heard. Any thread.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

#include "control/common/refusal.h"

namespace switchyard {

class RequestQueue {
 public:
  static constexpr std::size_t kMostAtWork = 32;
  static constexpr std::size_t kMostWaitingBytes = 256 * kMiB;  // Of bodies.

  class Turn {
   public:
    // Throws a Refusal if the queue is full. Otherwise it calls `on_admitted`, and waits.
    Turn(RequestQueue& queue, std::size_t body_bytes, const std::function<void()>& on_admitted);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

   private:
    RequestQueue& queue_;
  };

  // `most` counts those at work too. `kind` is a plural for the refusal, such as "publishes".
  RequestQueue(std::size_t most, const char* kind) : most_(most), kind_(kind) {}

 private:
  const std::size_t most_;
  const char* const kind_;
  std::mutex mutex_;
  std::condition_variable has_moved_;
  std::size_t admitted_ = 0;
  std::size_t finished_ = 0;
  std::size_t waiting_bytes_ = 0;
};

}  // namespace switchyard
