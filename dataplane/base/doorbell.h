// Wakes a thread that may be asleep, at the cost of one load when it is not.
#pragma once

#include <atomic>

#include "dataplane/base/bytes.h"
#include "dataplane/base/descriptor.h"
#include "dataplane/base/time.h"

namespace switchyard {

// The sleeper arms the bell and then looks for work; a waker publishes work and then rings. All
// four steps are seq_cst, which is the full fence on both sides: one of the two sees the other.
class alignas(kCacheLine) Doorbell {
 public:
  Doorbell();

  // Any thread.
  void ring() {
    if (armed_.load() && armed_.exchange(false)) signal();
  }

  // The sleeper only.
  void arm() { armed_.store(true); }
  void disarm() { armed_.store(false, std::memory_order_relaxed); }
  bool is_armed() const { return armed_.load(); }
  // An eventfd that each ring makes readable anew, for an edge-triggered wait.
  int descriptor() const { return event_.get(); }
  // For a thread with nothing else to wait on.
  void wait(Duration timeout);

 private:
  void signal();

  std::atomic<bool> armed_{false};
  Descriptor event_;
};

}  // namespace switchyard
