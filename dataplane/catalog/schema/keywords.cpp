// The keywords of one subschema. Whatever is not named here is an annotation.
#include <fmt/core.h>

#include "dataplane/catalog/schema/compiler.h"
#include "dataplane/catalog/schema/vocabulary.h"

namespace switchyard::catalog::schemas {
namespace {

Types type_named(JsonValue name) {
  constexpr std::pair<Bytes, Types> kTypes[] = {
      {"object", kObject},   {"array", kArray},     {"string", kString}, {"number", kNumber},
      {"integer", kInteger}, {"boolean", kBoolean}, {"null", kNull}};
  for (const auto& [text, type] : kTypes) {
    if (name.is_string() && name.text() == text) return type;
  }
  return 0;
}

// Every assertion is read through `plain` or `child`, which note it as one of the rule's clauses.
class KeywordReader {
 public:
  KeywordReader(Rule& rule, Compiler& compiler, Compiler::Resource& resource)
      : rule_(rule), compiler_(compiler), resource_(resource) {}

  void read_definitions() {
    for (const Bytes keyword : {"definitions", "$defs"}) {
      for (const JsonValue schema : members(keyword)) compiler_.rule_of(schema, resource_);
    }
  }

  void read_assertions() {
    refuse_what_is_not_enforced();
    if (compiler_.is_strict()) refuse_what_would_be_ignored();
    read_type();
    read_list();
    read_bounds();
    read_range("minLength", "maxLength", rule_.length);
    if (const JsonValue pattern = plain("pattern"); pattern && expect(pattern, kString, "a string"))
      rule_.pattern = compiler_.regex_of(pattern.text(), pattern);
    rule_.reads_objects = finds_any(&KeywordReader::read_object);
    rule_.reads_arrays = finds_any(&KeywordReader::read_array);
    rule_.has_combinators = finds_any(&KeywordReader::read_combinators);
  }

 private:
  using Fields = std::map<Bytes, NamedField>;

  JsonValue find(Bytes keyword) const { return member_of(rule_.source, keyword); }

  bool expect(JsonValue value, Types types, Bytes what) {
    if ((type_of(value) & types) != 0) return true;
    compiler_.refuse(value, fmt::format("it must be {}", what));
    return false;
  }

  bool finds_any(void (KeywordReader::*read)()) {
    const std::size_t before = rule_.clauses.size();
    (this->*read)();
    return rule_.clauses.size() != before;
  }

  JsonValue plain(Bytes keyword) {
    const JsonValue value = find(keyword);
    if (value) rule_.clauses.push_back({keyword, value.raw()});
    return value;
  }

  const Rule* child(Bytes keyword, JsonValue schema, Bytes key = {}) {
    const Rule* const rule = compiler_.rule_of(schema, resource_);
    rule_.clauses.push_back({keyword, key, rule});
    return rule;
  }

  const Rule* child(Bytes keyword) {
    const JsonValue schema = find(keyword);
    return schema ? child(keyword, schema) : nullptr;
  }

  RuleList children(Bytes keyword) {
    RuleList rules;
    const JsonValue list = find(keyword);
    if (!list || !expect(list, kArray, "an array of schemas")) return rules;
    for (const JsonValue schema : list) rules.push_back(child(keyword, schema));
    if (rules.empty()) compiler_.refuse(list, "it must hold at least one schema");
    return rules;
  }

  std::vector<JsonValue> members(Bytes keyword) {
    std::vector<JsonValue> values;
    if (const JsonValue object = find(keyword); object && expect(object, kObject, "an object")) {
      for (const JsonValue value : object) values.push_back(value);
    }
    return values;
  }

  void refuse_what_is_not_enforced() {
    for (const Bytes keyword : {"unevaluatedProperties", "unevaluatedItems"}) {
      if (const JsonValue value = find(keyword); value && value.raw() != "true")
        compiler_.refuse(value, "it cannot be enforced; use \"additionalProperties\" or \"items\"");
    }
    for (const Bytes keyword : {"$dynamicRef", "$recursiveRef"}) {
      if (const JsonValue value = find(keyword))
        compiler_.refuse(value, "it cannot be enforced; use \"$ref\"");
    }
  }

  void refuse_what_would_be_ignored() {
    constexpr std::pair<Bytes, Bytes> kOfDraft3[] = {
        {"divisibleBy", "multipleOf"}, {"disallow", "not"}, {"extends", "allOf"}};
    for (const auto& [keyword, successor] : kOfDraft3) {
      if (const JsonValue value = find(keyword))
        compiler_.refuse(value, fmt::format("it is a keyword of draft-03; use \"{}\"", successor));
    }
    if (const JsonValue rest = find("additionalItems"); rest && find("prefixItems"))
      compiler_.refuse(rest, "it has no effect beside \"prefixItems\"; use \"items\"");
    for (const JsonValue value : rule_.source) {
      if (const Bytes meant = meant_by(value.key()); !meant.empty()) {
        compiler_.refuse(value,
                         fmt::format("it is no keyword; write \"{}\", or start it with x-", meant));
      }
    }
  }

  void read_type() {
    const JsonValue type = plain("type");
    if (!type) return;
    const auto add = [&](JsonValue name) {
      rule_.types |= type_named(name);
      if (type_named(name) == 0)
        compiler_.refuse(name, "a type is object, array, string, number, integer, boolean or null");
    };
    rule_.types = 0;
    if (!type.is_array() || type.begin() == type.end()) return add(type);
    for (const JsonValue name : type) add(name);
  }

  void read_list() {
    ValueComparer values;
    if (const JsonValue list = plain("enum"); list && expect(list, kArray, "an array")) {
      rule_.list = list;
      for (const JsonValue value : list) rule_.listed.push_back({values.hash(value), value});
      std::sort(rule_.listed.begin(), rule_.listed.end());
    }
    if (const JsonValue only = plain("const")) {
      const Hashed hashed{values.hash(only), only};
      const auto is_same = [&](const Hashed& entry) {
        return entry.hash == hashed.hash && values.are_equal(entry.value, only);
      };
      rule_.listed.assign(!rule_.list || std::ranges::any_of(rule_.listed, is_same), hashed);
      rule_.list = only;
    }
  }

  void read_bounds() {
    using enum Bound::Kind;
    constexpr std::pair<Bytes, Bound::Kind> kBounds[] = {{"minimum", at_least},
                                                         {"exclusiveMinimum", above},
                                                         {"maximum", at_most},
                                                         {"exclusiveMaximum", below},
                                                         {"multipleOf", multiple}};
    for (const auto& [keyword, kind] : kBounds) {
      const JsonValue value = plain(keyword);
      if (!value || !expect(value, kNumber, "a number")) continue;
      const Decimal number(value.raw());
      if (value.raw().size() > kLongestBound || std::abs(number.scale()) > kFarthestBoundScale)
        compiler_.refuse(value, "it has too many digits, or too large an exponent");
      if (kind == multiple && (number.sign() <= 0 || number.digits() > Decimal::kMostDivisorDigits))
        compiler_.refuse(value,
                         fmt::format("it must be above 0, with at most {} significant digits",
                                     Decimal::kMostDivisorDigits));
      rule_.bounds.push_back({kind, number, value});
    }
  }

  void read_count(Bytes keyword, std::size_t& count) {
    const JsonValue value = plain(keyword);
    if (!value) return;
    if (type_of(value) != kInteger || Decimal(value.raw()).sign() < 0)
      return compiler_.refuse(value, "it must be an integer, 0 or more");
    count = Decimal(value.raw()).as_count();
  }

  void read_range(Bytes least, Bytes most, CountRange& range) {
    read_count(least, range.least);
    read_count(most, range.most);
  }

  // Gives `rule` the fields, and those in `required`, which may be null.
  void set_fields(Rule& rule, Fields fields, JsonValue required) {
    if (required && expect(required, kArray, "an array of names")) {
      for (const JsonValue name : required) {
        if (expect(name, kString, "a string")) fields[name.text()].is_required = true;
      }
    }
    if (fields.size() > kMostFields)
      compiler_.refuse(rule.source, fmt::format("it names more than {} fields", kMostFields));
    for (const auto& [name, field] : fields) {
      rule.fields.push_back({name, field.rule, field.is_required});
      if (field.is_required) ++rule.required_fields;
    }
    std::ranges::sort(rule.fields, NamedField::precedes, &NamedField::name);
  }

  void read_object() {
    Fields fields;
    for (const JsonValue schema : members("properties"))
      fields[schema.key()].rule = child("properties", schema, schema.key());
    set_fields(rule_, std::move(fields), plain("required"));
    for (const JsonValue schema : members("patternProperties")) {
      rule_.pattern_fields.push_back({compiler_.regex_of(schema.key(), schema),
                                      child("patternProperties", schema, schema.key())});
    }
    rule_.other_fields = child("additionalProperties");
    rule_.names = child("propertyNames");
    read_range("minProperties", "maxProperties", rule_.field_count);
    read_dependencies("dependencies", kArray | kObject | kBoolean, "names or a schema");
    read_dependencies("dependentRequired", kArray, "an array of names");
    read_dependencies("dependentSchemas", kObject | kBoolean, "a schema");
  }

  void read_dependencies(Bytes keyword, Types types, Bytes what) {
    for (const JsonValue value : members(keyword)) {
      if (!expect(value, types, what) || compiler_.has_failed()) return;
      if (!value.is_array()) {
        rule_.dependencies.push_back({value.key(), child(keyword, value, value.key())});
        continue;
      }
      Rule& needs = compiler_.add_rule(value);
      needs.reads_objects = true;
      needs.clauses.push_back({"required", value.raw()});
      set_fields(needs, {}, value);
      rule_.dependencies.push_back({value.key(), &needs});
      rule_.clauses.push_back({keyword, value.key(), &needs});
    }
  }

  void read_array() {
    if (const JsonValue items = find("items"); items && items.is_array()) {
      if (find("prefixItems")) compiler_.refuse(items, "beside \"prefixItems\" it is one schema");
      for (const JsonValue schema : items) rule_.first_items.push_back(child("items[]", schema));
      rule_.other_items = child("additionalItems");
    } else {
      rule_.first_items = children("prefixItems");
      rule_.other_items = child("items");
    }
    read_range("minItems", "maxItems", rule_.item_count);
    if (const JsonValue unique = plain("uniqueItems"))
      rule_.has_unique_items = expect(unique, kBoolean, "true or false") && unique.raw() == "true";
    rule_.contains = child("contains");
    read_range("minContains", "maxContains", rule_.contained);
  }

  void read_combinators() {
    rule_.all_of = children("allOf");
    rule_.any_of = children("anyOf");
    rule_.one_of = children("oneOf");
    rule_.negated = child("not");
    rule_.condition = child("if");
    rule_.then = child("then");
    rule_.otherwise = child("else");
  }

  Rule& rule_;
  Compiler& compiler_;
  Compiler::Resource& resource_;
};

}  // namespace

void read_keywords(Rule& rule, Compiler& compiler, Compiler::Resource& resource, bool asserts) {
  KeywordReader reader(rule, compiler, resource);
  if (asserts) reader.read_assertions();
  reader.read_definitions();
}

}  // namespace switchyard::catalog::schemas
