// A JSON Schema, compiled so that a shard checks a payload without allocating. Immutable once it is
// compiled; any thread, with a Validator of its own.
#pragma once

#include <memory>
#include <optional>

#include "dataplane/base/result.h"
#include "dataplane/catalog/schema/reason_string.h"

namespace switchyard::catalog {

class Schema {
 public:
  struct Rules;

  // What is stored must open even if it could not be written today.
  enum class Origin : std::uint8_t { written, stored };

  // An error starts with the JSON Pointer of the fault, perhaps empty, and a colon. A keyword that
  // asserts something and cannot be enforced is an error.
  static Result<std::shared_ptr<const Schema>> compile(Bytes json, std::size_t readers,
                                                       Origin origin = Origin::written);
  // The work that a payload is allowed. A step is a few nanoseconds.
  static std::size_t most_steps(std::size_t payload_bytes, std::size_t steps_of_a_byte);

  explicit Schema(std::unique_ptr<const Rules> rules);
  ~Schema();

  const Rules& rules() const { return *rules_; }
  std::size_t steps_of_a_byte() const;

 private:
  std::unique_ptr<const Rules> rules_;
};

// It keeps its memory from one payload to the next. One thread, whose number is `reader`.
class Validator {
 public:
  // The reader number of any thread but a shard's. Such a thread may take longer over a payload.
  static constexpr std::size_t kOffShard = SIZE_MAX;

  struct Outcome {
    bool is_valid = false;
    ReasonString reason;
  };

  explicit Validator(std::size_t reader);
  ~Validator();

  // If not, it adds to `reason` the field at fault and what was expected.
  bool accepts(const Schema& schema, Bytes payload, ReasonString& reason);
  Outcome check(const Schema& schema, Bytes payload) {
    return check_within(schema, payload, SIZE_MAX).value_or(Outcome{});
  }
  // Nothing if it takes more than about so many steps to tell.
  std::optional<Outcome> check_within(const Schema& schema, Bytes payload, std::size_t steps);

  // The work of all its checks so far.
  std::uint64_t steps() const { return steps_; }

 private:
  struct State;

  std::optional<bool> run(const Schema& schema, Bytes payload, std::size_t most_steps,
                          ReasonString& reason);

  std::unique_ptr<State> state_;
  std::uint64_t steps_ = 0;
};

}  // namespace switchyard::catalog
