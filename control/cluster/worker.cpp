#include "control/cluster/worker.h"

#include <pthread.h>

namespace switchyard::cluster {

void Worker::start(const char* name, Warn warn, std::function<Duration()> step) {
  thread_ = std::jthread(
      [this, name, warn = std::move(warn), step = std::move(step)](const std::stop_token& stop) {
        pthread_setname_np(pthread_self(), name);
        for (std::string last_trouble; !stop.stop_requested();) {
          Duration rest = std::chrono::milliseconds(250);
          try {
            rest = step();
            last_trouble.clear();
          } catch (const Refusal& refusal) {
            if (std::exchange(last_trouble, refusal.what()) != refusal.what() &&
                refusal.status != Status::unavailable)
              warn(last_trouble);
          }
          std::unique_lock lock(mutex_);
          changed_.wait_for(lock, stop, rest, [&] { return std::exchange(is_nudged_, false); });
        }
      });
}

void Worker::nudge() {
  const std::lock_guard lock(mutex_);
  is_nudged_ = true;
  changed_.notify_one();
}

void Worker::stop() { thread_ = {}; }

}  // namespace switchyard::cluster
