#include "dataplane/catalog/schema/checker.h"

namespace switchyard::catalog::schemas {

bool Checker::fits(const Rule& rule, Instance instance) {
  if (depth_ == kDeepestRules) {
    is_too_deep_ = true;
    values_.allow(0);
  }
  if (!values_.spend(1)) return false;
  ++depth_;
  const bool does_fit = fits_own_keywords(rule, instance) &&
                        (!rule.has_combinators || fits_combinators(rule, instance));
  --depth_;
  return does_fit;
}

inline bool Checker::fits_own_keywords(const Rule& rule, Instance instance) {
  const Types type = instance.is_name ? kString : rough_type_of(instance.value);
  if ((rule.types & type) == 0) return fail(Kind::type, rule, instance);
  if (rule.list && !is_listed(rule, instance)) return fail(Kind::unlisted, rule, instance);
  switch (type) {
    case kNumber: return fits_number(rule, instance.value);
    case kString: return fits_string(rule, instance);
    case kObject: return !rule.reads_objects || fits_object(rule, instance.value);
    case kArray: return !rule.reads_arrays || fits_array(rule, instance.value);
    default: return true;
  }
}

bool Checker::is_listed(const Rule& rule, Instance instance) {
  const Hashed wanted{instance.is_name ? values_.hash(instance.text())
                                       : values_.hash(instance.value)};
  for (auto at = std::lower_bound(rule.listed.begin(), rule.listed.end(), wanted);
       at != rule.listed.end() && at->hash == wanted.hash; ++at) {
    if (instance.is_name ? at->value.is_string() && at->value.text() == instance.text()
                         : values_.are_equal(at->value, instance.value))
      return true;
  }
  return false;
}

bool Checker::matches(const SchemaRegex& regex, Bytes text) {
  constexpr std::size_t kStepsOfAMatch = 4;
  return values_.spend(kStepsOfAMatch + regex.pattern.steps_of(text)) &&
         regex.pattern.matches(text, reader_ == kSpareReader ? regex.readers : reader_);
}

bool Checker::fits_number(const Rule& rule, JsonValue number) {
  const bool must_be_whole = (rule.types & kFraction) == 0;
  if (!must_be_whole && rule.bounds.empty()) return true;
  if (!values_.spend_on_each_byte(number.raw())) return false;
  const Decimal decimal(number.raw());
  if (must_be_whole && !decimal.is_integer()) return fail(Kind::type, rule, {number});
  for (std::size_t at = 0; at < rule.bounds.size(); ++at) {
    // It takes a division for each digit, and for each of up to 64 zeros behind them.
    if (rule.bounds[at].kind == Bound::Kind::multiple &&
        !values_.spend(
            decimal.digits() +
            std::clamp<std::int64_t>(decimal.scale() - rule.bounds[at].number.scale(), 0, 64)))
      return false;
    if (!rule.bounds[at].holds(decimal)) return fail(Kind::bound, rule, {number}, at);
  }
  return true;
}

bool Checker::fits_string(const Rule& rule, Instance string) {
  const Bytes text = string.text();
  // A character has from one to four bytes, so most strings need no counting.
  if (text.size() > rule.length.most || (text.size() + 3) / 4 < rule.length.least) {
    if (!values_.spend_on(text)) return false;
    const std::size_t length =
        std::ranges::count_if(text, [](char byte) { return (byte & 0xc0) != 0x80; });
    if (!rule.length.holds(length)) return fail(Kind::length, rule, string, length);
  }
  return rule.pattern == nullptr || matches(*rule.pattern, text) ||
         fail(Kind::pattern, rule, string);
}

bool Checker::fits_object(const Rule& rule, JsonValue object) {
  std::size_t count = 0;
  std::size_t required = 0;
  for (const JsonValue child : object) {
    if (!values_.spend_on(child.key())) return false;
    ++count;
    const NamedField* const field = rule.find_field(child.key());
    if (field != nullptr && field->is_required) ++required;
    bool is_described = field != nullptr && field->rule != nullptr;
    if (is_described && !fits(*field->rule, {child})) return false;
    for (const PatternField& pattern : rule.pattern_fields) {
      if (!matches(*pattern.names, child.key())) continue;
      is_described = true;
      if (!fits(*pattern.rule, {child})) return false;
    }
    if (!is_described && rule.other_fields != nullptr && !fits(*rule.other_fields, {child}))
      return false;
    if (rule.names != nullptr && !fits(*rule.names, {child, true})) return false;
  }
  if (required != rule.required_fields) return fail(Kind::missing_field, rule, {object});
  if (!rule.field_count.holds(count)) return fail(Kind::field_count, rule, {object}, count);
  for (const Dependency& dependency : rule.dependencies) {
    if (!values_.spend(1)) return false;
    if (values_.member(object, dependency.name) && !fits(*dependency.rule, {object})) return false;
  }
  return true;
}

bool Checker::fits_array(const Rule& rule, JsonValue array) {
  std::size_t count = 0;
  std::size_t contained = 0;
  for (const JsonValue child : array) {
    if (!values_.spend(1)) return false;
    const Rule* const item = rule.item(count++);
    if (item != nullptr && !fits(*item, {child})) return false;
    const bool is_settled = contained >= rule.contained.least && rule.contained.most == SIZE_MAX;
    if (rule.contains != nullptr && !is_settled && fits(*rule.contains, {child})) ++contained;
  }
  if (!rule.item_count.holds(count)) return fail(Kind::item_count, rule, {array}, count);
  if (rule.contains != nullptr && !rule.contained.holds(contained))
    return fail(Kind::contained, rule, {array}, contained);
  const JsonValue repeat = rule.has_unique_items ? values_.repeated_child(array) : JsonValue();
  return !repeat || fail(Kind::repeated_item, rule, {repeat});
}

bool Checker::fits_combinators(const Rule& rule, Instance instance) {
  for (const Rule* part : rule.all_of) {
    if (!fits(*part, instance)) return false;
  }
  if (!rule.any_of.empty() && !fits_alternatives(rule, rule.any_of, instance)) return false;
  if (!rule.one_of.empty() && !fits_alternatives(rule, rule.one_of, instance)) return false;
  if (rule.negated != nullptr && fits(*rule.negated, instance))
    return fail(Kind::negated, rule, instance);
  if (rule.condition == nullptr) return true;
  const Rule* const branch = fits(*rule.condition, instance) ? rule.then : rule.otherwise;
  return branch == nullptr || fits(*branch, instance);
}

bool Checker::fits_alternatives(const Rule& rule, const RuleList& alternatives, Instance instance) {
  bool has_fitted = false;
  // If only one alternative is of the value's type, its mismatch is the one worth telling.
  std::size_t near_misses = 0;
  Mismatch near_miss;
  for (const Rule* alternative : alternatives) {
    if (fits(*alternative, instance)) {
      if (&alternatives == &rule.any_of) return true;
      if (has_fitted) return fail(Kind::two_alternatives, rule, instance);
      has_fitted = true;
    } else if (has_given_up()) {
      return false;
    } else if (mismatch_.kind != Kind::type || mismatch_.instance.value != instance.value) {
      ++near_misses;
      near_miss = mismatch_;
    }
  }
  if (has_fitted) return true;
  if (near_misses != 1) return fail(Kind::no_alternative, rule, instance);
  mismatch_ = near_miss;
  return false;
}

}  // namespace switchyard::catalog::schemas
