// A thread that repeats one step until it is stopped, and logs the Refusals that it meets.
#pragma once

#include <condition_variable>
#include <thread>

#include "control/common/refusal.h"

namespace switchyard::cluster {

// Writes a warning. Any thread.
using Warn = std::function<void(const std::string&)>;

class Worker {
 public:
  ~Worker() { stop(); }

  // `step` gives the time until the next. A refusal is logged once, however often it repeats.
  // That etcd is out of reach is left to the lease to log.
  void start(const char* name, Warn warn, std::function<Duration()> step);
  // Any thread. Another step follows at once.
  void nudge();
  void stop();

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool is_nudged_ = false;
  std::jthread thread_;
};

}  // namespace switchyard::cluster
