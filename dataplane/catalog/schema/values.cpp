#include "dataplane/catalog/schema/values.h"

#include "dataplane/base/hash.h"

namespace switchyard::catalog::schemas {
namespace {

constexpr std::size_t kStepsOfSorting = 8;  // For each value.

std::uint64_t mix(std::uint64_t one, std::uint64_t other) { return hash_of(bytes_of(one), other); }

// One bit of 64, cheaply.
std::uint64_t bit_of(Bytes key) {
  if (key.empty()) return 1;
  const std::size_t sum = 11 * key.size() + 5 * static_cast<std::size_t>(key[0]) + key.back();
  return std::uint64_t{1} << sum % 64;
}

}  // namespace

// The seed is no secret: a publisher who makes hashes collide only spends its own steps.
std::uint64_t ValueComparer::hash(Bytes text) { return spend_on(text) ? hash_of(text, 0) : 0; }

std::uint64_t ValueComparer::hash(JsonValue value) {
  if (value.is_string()) return hash(value.text());
  if (value.is_number()) return spend_on_each_byte(value.raw()) ? Decimal(value.raw()).hash() : 0;
  std::uint64_t sum = value.raw()[0];
  for (const JsonValue child : value) {
    if (!spend(2)) break;
    sum = value.is_array() ? mix(sum, hash(child)) : sum + mix(hash(child.key()), hash(child));
  }
  return sum;
}

JsonValue ValueComparer::member(JsonValue object, Bytes key) {
  for (const JsonValue child : object) {
    if (!spend_on(child.key())) break;
    if (child.key() == key) return child;
  }
  return {};
}

bool ValueComparer::are_equal(JsonValue one, JsonValue other) {
  if (!spend(1) || rough_type_of(one) != rough_type_of(other)) return false;
  if (one.is_number()) {
    return spend_on_each_byte(one.raw()) && spend_on_each_byte(other.raw()) &&
           Decimal(one.raw()) == Decimal(other.raw());
  }
  if (one.is_scalar()) return spend_on(one.text()) && one.text() == other.text();
  JsonValue beside = other.begin();
  for (const JsonValue child : one) {
    if (beside == other.end()) return false;
    const bool is_in_step =
        one.is_array() || (spend_on(child.key()) && child.key() == beside.key());
    const JsonValue match = is_in_step ? beside : member(other, child.key());
    if (!match || !are_equal(child, match)) return false;
    ++beside;
  }
  return beside == other.end();
}

JsonValue ValueComparer::repeated_child(JsonValue parent) {
  const bool by_key = parent.is_object();
  sorted_.clear();
  for (const JsonValue child : parent) {
    if (!spend(kStepsOfSorting)) return {};
    sorted_.push_back({by_key ? hash(child.key()) : hash(child), child});
  }
  std::sort(sorted_.begin(), sorted_.end());
  for (auto one = sorted_.begin(); one != sorted_.end(); ++one) {
    for (auto other = one + 1; other != sorted_.end() && other->hash == one->hash; ++other) {
      if (by_key ? spend_on(one->value.key()) && one->value.key() == other->value.key()
                 : are_equal(one->value, other->value))
        return one->value.offset() > other->value.offset() ? one->value : other->value;
      if (is_spent()) return {};
    }
  }
  return {};
}

JsonValue ValueComparer::repeated_field(JsonValue value) {
  constexpr std::size_t kFew = 24;  // So many keys are quicker to compare than to sort.
  const bool is_object = value.is_object();
  std::size_t keys = 0;
  std::uint64_t seen = 0;
  for (const JsonValue child : value) {
    if (is_object && ++keys <= kFew) {
      const std::uint64_t bit = bit_of(child.key());
      if ((seen & bit) != 0 && member_of(value, child.key()) != child) return child;
      seen |= bit;
    }
    if (child.is_scalar()) continue;
    if (const JsonValue inner = repeated_field(child)) return inner;
  }
  return keys > kFew ? repeated_child(value) : JsonValue();
}

}  // namespace switchyard::catalog::schemas
