// Applies rules to values, within a number of steps and a depth. One thread.
#pragma once

#include "dataplane/catalog/schema/mismatch.h"
#include "dataplane/catalog/schema/values.h"

namespace switchyard::catalog::schemas {

class Checker {
 public:
  // The reader of the copy of each pattern that is no shard's. Any thread may be that reader.
  static constexpr std::size_t kSpareReader = SIZE_MAX;

  // Starts afresh. `reader` is the thread's number for the rules' patterns.
  void begin(std::size_t steps, std::size_t reader) {
    values_.allow(steps);
    reader_ = reader;
    is_too_deep_ = false;
  }

  // Of a value with no repeated key. The answer means nothing once it `has_given_up`.
  bool fits(const Rule& rule, Instance instance);
  bool matches(const SchemaRegex& regex, Bytes text);
  // After a value did not fit.
  const Mismatch& mismatch() const { return mismatch_; }

  bool has_given_up() const { return values_.is_spent(); }
  bool is_too_deep() const { return is_too_deep_; }
  ValueComparer& values() { return values_; }

 private:
  using Kind = Mismatch::Kind;

  bool fail(Kind kind, const Rule& rule, Instance instance, std::size_t number = 0) {
    mismatch_ = {kind, instance, &rule, number};
    return false;
  }

  bool fits_own_keywords(const Rule& rule, Instance instance);
  bool is_listed(const Rule& rule, Instance instance);
  bool fits_number(const Rule& rule, JsonValue number);
  bool fits_string(const Rule& rule, Instance string);
  bool fits_object(const Rule& rule, JsonValue object);
  bool fits_array(const Rule& rule, JsonValue array);
  bool fits_combinators(const Rule& rule, Instance instance);
  bool fits_alternatives(const Rule& rule, const RuleList& alternatives, Instance instance);

  ValueComparer values_;
  std::size_t reader_ = 0;
  std::size_t depth_ = 0;
  bool is_too_deep_ = false;
  Mismatch mismatch_;
};

}  // namespace switchyard::catalog::schemas
