// Runs jobs in order on up to a given number of threads, which start as they are needed. Any
// thread.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace switchyard::net {

// Each thread has a heap, which would otherwise keep the memory of the largest request it has seen.
inline constexpr std::chrono::milliseconds kIdleBeforeTrim{500};
void trim_thread_heap();

class ThreadPool {
 public:
  ThreadPool(const char* name, std::size_t most_threads);
  ~ThreadPool();  // Finishes the jobs first.

  // The caller bounds how many wait. This starts no thread, so a pinned shard may call it.
  void post(std::function<void()> job);

 private:
  void work();

  const char* const name_;
  const std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable has_news_;
  std::deque<std::function<void()>> jobs_;
  std::size_t busy_ = 0;
  bool is_stopping_ = false;
  std::vector<std::jthread> threads_;  // Last, so that they end first.
};

}  // namespace switchyard::net
