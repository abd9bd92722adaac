// Why a value does not fit a rule. It is cheap to note, since an alternative may yet fit, and is
// put into words only at the end. Any thread.
#pragma once

#include "dataplane/catalog/schema/rules.h"

namespace switchyard::catalog::schemas {

// A value, or the name of a field, which `propertyNames` checks as a string.
struct Instance {
  Bytes text() const { return is_name ? value.key() : value.text(); }

  JsonValue value;
  bool is_name = false;
};

struct Mismatch {
  enum class Kind : std::uint8_t {
    type,
    unlisted,
    bound,
    length,
    pattern,
    missing_field,
    field_count,
    repeated_field,
    item_count,
    repeated_item,
    contained,
    no_alternative,
    two_alternatives,
    negated,
  };

  Kind kind = Kind::type;
  Instance instance;
  const Rule* rule = nullptr;
  std::size_t number = 0;  // What was counted, or which of the rule's bounds.
};

inline constexpr std::size_t kLongestPath = 80;  // In a reason string.

// `path` is room to work in, which grows only a little beyond kLongestPath.
void explain(const Mismatch& mismatch, JsonValue root, std::string& path, ReasonString& reason);
// What follows "the payload" or "the schema".
void explain(json::Fault fault, Bytes text, std::size_t offset, ReasonString& reason);

// Such as: a string or null
void write_types(Types types, ReasonString& reason);
// A scalar, cut short, or what kind of container it is.
void write_value(JsonValue value, ReasonString& reason);

}  // namespace switchyard::catalog::schemas
