#include "control/net/thread_pool.h"

#include <utility>

// Null in a build without mimalloc.
extern "C" [[gnu::weak]] void mi_collect(bool force);

namespace switchyard::net {

void trim_thread_heap() {
  if (mi_collect != nullptr) mi_collect(true);
}

ThreadPool::ThreadPool(const char* name, std::size_t most_threads)
    : name_(name), most_threads_(most_threads) {
  threads_.emplace_back([this] { work(); });
}

ThreadPool::~ThreadPool() {
  const std::lock_guard lock(mutex_);
  is_stopping_ = true;
  has_news_.notify_all();
}

void ThreadPool::post(std::function<void()> job) {
  const std::lock_guard lock(mutex_);
  jobs_.push_back(std::move(job));
  has_news_.notify_one();
}

void ThreadPool::work() {
  pthread_setname_np(pthread_self(), name_);
  std::unique_lock lock(mutex_);
  const auto has_news = [&] { return is_stopping_ || !jobs_.empty(); };
  for (;; --busy_) {
    if (!has_news_.wait_for(lock, kIdleBeforeTrim, has_news)) {
      lock.unlock();
      trim_thread_heap();
      lock.lock();
      has_news_.wait(lock, has_news);
    }
    if (jobs_.empty()) return;
    std::function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    try {
      if (++busy_ == threads_.size() && busy_ < most_threads_ && !is_stopping_)
        threads_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {
      // The next job waits for one of the threads that there are.
    }
    lock.unlock();
    std::exchange(job, nullptr)();
    lock.lock();
  }
}

}  // namespace switchyard::net
