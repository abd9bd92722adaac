// Bounds how many requests of one kind are worked on at once, and how many wait for their turn. One
// that waits holds no thread. Any thread.
#pragma once

#include <fmt/core.h>

#include "control/net/thread_pool.h"
#include "dataplane/api/settings.h"

namespace switchyard::net {

class RequestQueue {
 public:
  static constexpr std::size_t kMostAtWork = 32;
  static constexpr std::size_t kMostWaitingBytes = 256 * kMiB;  // Of bodies.

  // `most` counts those at work too. `kind` is a plural for the error, such as "publishes".
  RequestQueue(std::size_t most, const char* kind) : most_(most), kind_(kind) {}

  // Fails if the queue is full. Otherwise the request counts until `finish` is called.
  Result<> submit(std::size_t body_bytes, std::function<void()> work) {
    const std::lock_guard lock(mutex_);
    if (unfinished_ >= most_ ||
        (unfinished_ >= kMostAtWork && waiting_bytes_ + body_bytes > kMostWaitingBytes)) {
      return Error{fmt::format("{} other {} have yet to finish, so nothing was done; try again",
                               unfinished_.load(), kind_)};
    }
    ++unfinished_;
    suspend(body_bytes);
    resume(body_bytes, std::move(work));
    return {};
  }

  // Between these two calls a request waits without a thread, and its body counts as waiting.
  void suspend(std::size_t body_bytes) { waiting_bytes_ += body_bytes; }
  void resume(std::size_t body_bytes, std::function<void()> work) {
    threads_.post([this, body_bytes, work = std::move(work)] {
      waiting_bytes_ -= body_bytes;
      work();
    });
  }
  void finish() { --unfinished_; }

 private:
  const std::size_t most_;
  const char* const kind_;
  std::mutex mutex_;  // Held to admit a request.
  std::atomic<std::size_t> unfinished_{0};
  std::atomic<std::size_t> waiting_bytes_{0};
  ThreadPool threads_{"admin-work", kMostAtWork};
};

}  // namespace switchyard::net
