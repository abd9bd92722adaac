// Checks a payload against its schema just before the message is published, so that a costly check
// can be done by another thread while only its publisher waits. One shard's thread only.
#pragma once

#include <deque>
#include <functional>

#include "dataplane/catalog/schema/schema.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/validation/fwd.h"
#include "dataplane/validation/validation.h"

namespace switchyard {

// The work of checking and routing is counted in steps of a few nanoseconds.
inline constexpr std::size_t kStepsATurn = 500'000;
// A batch of publishes cannot be interrupted, so it is cut to have at most this many at worst.
inline constexpr std::size_t kStepsOfABatch = 1'000'000;

class PayloadChecks {
 public:
  // A check on the other thread, from when it is asked for until its message is published.
  struct Check {
    std::shared_ptr<const catalog::Schema> schema;
    std::function<Bytes()> payload;  // Where it is now.
    std::function<void()> on_done;
    std::optional<catalog::Validator::Outcome> outcome;
  };
  using Pending = std::shared_ptr<Check>;  // To drop the last copy is to withdraw the check.

  PayloadChecks(Runtime& runtime, Validation& validation)
      : runtime_(runtime), validation_(validation) {}

  // Nothing if the message must wait. Then leave the payload in place, and ask again later.
  [[nodiscard]] std::optional<CheckedPayload> check_or_queue(Pending& pending,
                                                             const mqtt::Publish& message);
  // The same for a caller that is not paced itself. Together those get one share of a turn.
  [[nodiscard]] std::optional<CheckedPayload> prepare(Pending& pending,
                                                      const mqtt::Publish& message);

  // Gives the next check to the other thread, which has one of this shard's at a time.
  std::size_t advance() {
    const bool has_checked = std::exchange(steps_of_tasks_, 0) != 0;
    return is_busy_ || queue_.empty() ? (has_checked ? 1 : 0) : start_next();
  }

 private:
  std::size_t start_next();

  Runtime& runtime_;
  Validation& validation_;
  std::deque<std::weak_ptr<Check>> queue_;
  std::uint64_t steps_of_tasks_ = 0;  // In this turn.
  bool is_busy_ = false;
};

}  // namespace switchyard
