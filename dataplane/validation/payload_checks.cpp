#include "dataplane/validation/payload_checks.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {

std::optional<CheckedPayload> PayloadChecks::check_or_queue(Pending& pending,
                                                            const mqtt::Publish& message) {
  const Validation::LiveEvent* const live = validation_.event_of(message.topic);
  const std::shared_ptr<const catalog::Schema> schema = live ? live->event->schema : nullptr;
  // The event may have changed since the check was asked for.
  if (pending && pending->schema != schema) pending.reset();
  catalog::Validator& validator = validation_.validator();
  if (!schema) return CheckedPayload{};
  const std::optional<catalog::Validator::Outcome> outcome =
      pending ? pending->outcome : validator.check_within(*schema, message.payload, kStepsOfABatch);
  if (outcome) {
    pending.reset();
    return CheckedPayload{schema, *outcome};
  }
  if (!pending) {
    pending =
        std::make_shared<Check>(Check{schema, [payload = message.payload] { return payload; }});
    queue_.push_back(pending);
  }
  return std::nullopt;
}

std::optional<CheckedPayload> PayloadChecks::prepare(Pending& pending,
                                                     const mqtt::Publish& message) {
  if (steps_of_tasks_ >= kStepsATurn) return std::nullopt;
  const std::uint64_t before = validation_.validator().steps();
  std::optional<CheckedPayload> checked = check_or_queue(pending, message);
  steps_of_tasks_ += validation_.validator().steps() - before;
  return checked;
}

std::size_t PayloadChecks::start_next() {
  const Pending check = queue_.front().lock();
  queue_.pop_front();
  if (!check) return 1;
  is_busy_ = true;
  // The other thread only passes `asker` on, so a check is made and destroyed on its shard.
  runtime_.fabric.check_aside([this, &fabric = runtime_.fabric, index = runtime_.index,
                               schema = check->schema, payload = std::string(check->payload()),
                               asker = std::weak_ptr(check)](catalog::Validator& validator) {
    fabric.post(index, [this, asker, outcome = validator.check(*schema, payload)] {
      is_busy_ = false;
      if (const Pending done = asker.lock()) {
        done->outcome = outcome;
        if (done->on_done) done->on_done();
      }
    });
  });
  return 1;
}

}  // namespace switchyard
