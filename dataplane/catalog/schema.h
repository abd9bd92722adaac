// A JSON Schema, compiled so that a shard checks a payload without allocating. Immutable once it is
// compiled; any thread, with a Validator of its own.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "dataplane/base/result.h"
#include "dataplane/catalog/complaint.h"

namespace switchyard::catalog {

class Schema {
 public:
  struct Rules;

  // An error starts with the JSON Pointer of the fault, perhaps empty, and a colon. A keyword that
  // asserts something and cannot be enforced is an error.
  static Result<std::shared_ptr<const Schema>> compile(Bytes json, std::size_t readers);

  explicit Schema(std::unique_ptr<const Rules> rules);
  ~Schema();

  const Rules& rules() const { return *rules_; }

 private:
  std::unique_ptr<const Rules> rules_;
};

// It keeps its memory from one payload to the next. One thread, whose number is `reader`.
class Validator {
 public:
  explicit Validator(std::size_t reader);
  ~Validator();

  // If not, it adds to `complaint` the field at fault and what was expected.
  bool accepts(const Schema& schema, Bytes payload, Complaint& complaint);

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace switchyard::catalog
