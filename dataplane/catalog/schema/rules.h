// What a schema is compiled to. Its texts and values lie in the schema's own copy of its JSON.
// Immutable once it is compiled; any thread.
#pragma once

#include <algorithm>
#include <deque>
#include <map>
#include <vector>

#include "dataplane/catalog/pattern/pattern.h"
#include "dataplane/catalog/schema/schema.h"
#include "dataplane/json/decimal.h"
#include "dataplane/json/json.h"

namespace switchyard::catalog::schemas {

using json::Decimal;
using json::JsonValue;

// Of a schema.
inline constexpr std::size_t kLongestSchema = 256 * kKiB;
inline constexpr std::size_t kMostRules = 8192;
inline constexpr std::size_t kMostFields = 4096;  // That one subschema names.
inline constexpr std::size_t kMostPatterns = 64;  // Different ones.
inline constexpr std::size_t kLongestPattern = 2048;
inline constexpr std::size_t kLongestUri = 2048;
inline constexpr std::size_t kLongestBound = 512;  // As it is written.
inline constexpr std::int64_t kFarthestBoundScale = 1'000'000;

// Of a payload. A step is one subschema applied, one value visited, or a few bytes read.
inline constexpr std::size_t kLongestPayload = 4 * kMiB;
inline constexpr std::size_t kStepsOfAPayload = 65'536;
inline constexpr std::size_t kStepsOfAByte = 64;
inline constexpr std::size_t kMostStepsOnAShard = std::size_t{1} << 24;
inline constexpr std::size_t kMostSteps = std::size_t{1} << 28;
inline constexpr std::size_t kDeepestRules = 1024;

// A set of these. No value has two.
using Types = unsigned;
inline constexpr Types kObject = 1, kArray = 2, kString = 4, kInteger = 8, kFraction = 16,
                       kBoolean = 32, kNull = 64;
inline constexpr Types kNumber = kInteger | kFraction;
inline constexpr Types kAnyType = 127;

struct Rule;
using RuleList = std::vector<const Rule*>;

struct CountRange {
  bool holds(std::size_t count) const { return count >= least && count <= most; }

  std::size_t least = 0;
  std::size_t most = SIZE_MAX;
};

struct Bound {
  enum class Kind : std::uint8_t { at_least, above, at_most, below, multiple };

  bool holds(const Decimal& value) const {
    switch (kind) {
      case Kind::at_least: return value.compare(number) >= 0;
      case Kind::above: return value.compare(number) > 0;
      case Kind::at_most: return value.compare(number) <= 0;
      case Kind::below: return value.compare(number) < 0;
      case Kind::multiple: break;
    }
    return value.is_multiple_of(number);
  }

  Kind kind;
  Decimal number;
  JsonValue source;
};

struct Hashed {
  bool operator<(const Hashed& other) const { return hash < other.hash; }

  std::uint64_t hash;
  JsonValue value;
};

struct SchemaRegex {
  Bytes text;
  Pattern pattern;  // With one copy beyond the readers', for the threads that are no shard's.
  std::size_t readers = 0;
};

struct NamedField {
  // By length first, which settles most comparisons.
  static bool precedes(Bytes one, Bytes other) {
    return one.size() != other.size() ? one.size() < other.size() : one < other;
  }

  Bytes name;
  const Rule* rule = nullptr;  // Null if it is only required.
  bool is_required = false;
};

struct PatternField {
  const SchemaRegex* names;
  const Rule* rule;
};

// What an object must be if it has the field.
struct Dependency {
  Bytes name;
  const Rule* rule;
};

// One thing that a subschema asserts, as it was written. Subschemas with equal clauses are alike.
struct Clause {
  Bytes keyword;
  Bytes text;  // The keyword's value, or the key of `rule`.
  const Rule* rule = nullptr;
};

// One subschema. Wherever a pointer to one is null, anything is allowed.
struct Rule {
  const NamedField* find_field(Bytes name) const {
    const auto found =
        std::ranges::lower_bound(fields, name, NamedField::precedes, &NamedField::name);
    return found != fields.end() && found->name == name ? &*found : nullptr;
  }
  const Rule* item(std::size_t index) const {
    return index < first_items.size() ? first_items[index] : other_items;
  }

  Types types = kAnyType;
  bool reads_objects = false;
  bool reads_arrays = false;
  bool has_combinators = false;
  JsonValue source;

  JsonValue list;              // The `enum` or `const`, if there is one.
  std::vector<Hashed> listed;  // Sorted.
  std::vector<Bound> bounds;
  CountRange length;
  const SchemaRegex* pattern = nullptr;

  std::vector<NamedField> fields;  // Sorted.
  std::size_t required_fields = 0;
  std::vector<PatternField> pattern_fields;
  const Rule* other_fields = nullptr;
  const Rule* names = nullptr;
  CountRange field_count;
  std::vector<Dependency> dependencies;

  RuleList first_items;
  const Rule* other_items = nullptr;
  CountRange item_count;
  bool has_unique_items = false;
  const Rule* contains = nullptr;
  CountRange contained{.least = 1};

  RuleList all_of;  // With the target of its `$ref`.
  RuleList any_of;
  RuleList one_of;
  const Rule* negated = nullptr;
  const Rule* condition = nullptr;
  const Rule* then = nullptr;
  const Rule* otherwise = nullptr;

  std::vector<Clause> clauses;
};

// Null if the object lacks it, and for any other value.
inline JsonValue member_of(JsonValue object, Bytes key) {
  std::size_t effort = 0;
  return object.is_object() ? object.member(key, effort) : JsonValue();
}

}  // namespace switchyard::catalog::schemas

namespace switchyard::catalog {

struct Schema::Rules {
  const schemas::Rule& root() const { return all.front(); }

  std::string text;
  json::Json json;
  std::deque<schemas::Rule> all;
  std::map<Bytes, schemas::SchemaRegex> regexes;
  std::size_t steps_of_a_byte = schemas::kStepsOfAByte;
};

}  // namespace switchyard::catalog
