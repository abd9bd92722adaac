// JSON values as a schema sees them: 1.0 is 1, and an object's fields have no order. All work is
// paid for in steps; once they run out, answers mean nothing. One thread.
#pragma once

#include "dataplane/catalog/schema/rules.h"

namespace switchyard::catalog::schemas {

// kNumber for any number, since it costs more to tell which.
inline Types rough_type_of(JsonValue value) {
  switch (value.raw()[0]) {
    case '{': return kObject;
    case '[': return kArray;
    case '"': return kString;
    case 't':
    case 'f': return kBoolean;
    case 'n': return kNull;
    default: return kNumber;
  }
}

inline Types type_of(JsonValue value) {
  if (!value.is_number()) return rough_type_of(value);
  return Decimal(value.raw()).is_integer() ? kInteger : kFraction;
}

class ValueComparer {
 public:
  void allow(std::size_t steps) { steps_ = static_cast<std::int64_t>(steps); }
  bool spend(std::size_t steps) { return (steps_ -= static_cast<std::int64_t>(steps)) >= 0; }
  // For a text that is hashed, compared or counted.
  bool spend_on(Bytes text) { return spend(1 + text.size() / 16); }
  // For one that is read byte by byte.
  bool spend_on_each_byte(Bytes text) { return spend(1 + text.size() / 2); }
  std::int64_t steps_left() const { return steps_; }
  bool is_spent() const { return steps_ < 0; }

  std::uint64_t hash(Bytes text);
  std::uint64_t hash(JsonValue value);
  // Of values with no repeated key.
  bool are_equal(JsonValue one, JsonValue other);
  JsonValue member(JsonValue object, Bytes key);

  // A field, at any depth, that has the key of another in its object. Null if there is none.
  JsonValue repeated_field(JsonValue value);
  // A child with the key of another, or in an array with its value.
  JsonValue repeated_child(JsonValue parent);

 private:
  std::int64_t steps_ = INT64_MAX;
  std::vector<Hashed> sorted_;
};

}  // namespace switchyard::catalog::schemas
