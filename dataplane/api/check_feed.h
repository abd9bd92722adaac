// The payloads that are too costly for the shards to check. One thread, which is not a shard's.
#pragma once

#include <stop_token>

#include "dataplane/shard/fabric.h"

namespace switchyard {

class CheckFeed {
 public:
  explicit CheckFeed(Fabric& fabric) : fabric_(fabric) {}

  // Does the checks that wait, and returns how many there were.
  std::size_t drain() {
    std::vector<Fabric::PayloadCheck> checks;
    fabric_.payload_checks.take_all(checks);
    for (const Fabric::PayloadCheck& check : checks) check(validator_);
    return checks.size();
  }

  void run(const std::stop_token& stop) {
    Doorbell& doorbell = fabric_.checker_doorbell;
    const std::stop_callback wake(stop, [&] {
      is_stopped_.store(true);
      doorbell.ring();
    });
    for (doorbell.arm(); !is_stopped_.load(); doorbell.arm()) {
      if (drain() == 0) doorbell.wait(std::chrono::hours(1));
    }
  }

 private:
  Fabric& fabric_;
  std::atomic<bool> is_stopped_{false};  // Seq_cst, as the doorbell needs.
  catalog::Validator validator_{catalog::Validator::kOffShard};
};

}  // namespace switchyard
