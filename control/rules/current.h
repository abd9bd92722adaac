// A registry's present snapshot, and the turn to replace it. Readers never wait for a change. Any
// thread but a shard's.
#pragma once

#include <memory>
#include <mutex>

#include "control/rules/refusal.h"

namespace switchyard {

template <typename Snapshot>
class Current {
 public:
  using Turn = std::unique_lock<std::mutex>;

  std::shared_ptr<const Snapshot> get() const {
    const std::lock_guard lock(snapshot_mutex_);
    return snapshot_;
  }
  void set(std::shared_ptr<const Snapshot> snapshot) {
    const std::lock_guard lock(snapshot_mutex_);
    snapshot_.swap(snapshot);
  }

  // Changes wait for as long as it is held.
  [[nodiscard]] Turn hold() { return Turn(change_mutex_); }
  [[nodiscard]] Turn begin_change() {
    Turn turn = hold();
    if (is_closed_) throw Refusal(Status::unavailable, "the broker is stopping");
    return turn;
  }
  // Waits for the change in hand and refuses later ones, which might be saved and not installed.
  void close() {
    const Turn turn = hold();
    is_closed_ = true;
  }

 private:
  std::mutex change_mutex_;
  bool is_closed_ = false;
  mutable std::mutex snapshot_mutex_;
  std::shared_ptr<const Snapshot> snapshot_ = std::make_shared<Snapshot>();
};

}  // namespace switchyard
