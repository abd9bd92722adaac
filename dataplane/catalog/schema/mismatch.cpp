#include "dataplane/catalog/schema/mismatch.h"

#include <bitset>

#include "dataplane/json/path.h"

namespace switchyard::catalog::schemas {
namespace {

Bytes missing_field(const Rule& rule, JsonValue object) {
  std::bitset<kMostFields> is_there;
  for (const JsonValue child : object) {
    if (const NamedField* field = rule.find_field(child.key()))
      is_there[field - rule.fields.data()] = true;
  }
  std::size_t at = 0;
  while (!rule.fields[at].is_required || is_there[at]) ++at;
  return rule.fields[at].name;
}

void write_list(const Rule& rule, ReasonString& reason) {
  constexpr std::size_t kShown = 5;
  if (rule.listed.empty()) {
    reason << "allowed";
  } else if (!std::ranges::all_of(rule.listed, &JsonValue::is_scalar, &Hashed::value)) {
    reason << "a value that the schema lists";
  } else if (rule.listed.size() == 1) {
    write_value(rule.listed[0].value, reason);
  } else {
    std::size_t count = 0;
    for (const JsonValue value : rule.list) {
      if (++count <= kShown) write_value(value, reason << (count == 1 ? "one of " : ", "));
    }
    if (count > kShown) reason << " and " << count - kShown << " more";
  }
}

void write_bound(const Bound& bound, ReasonString& reason) {
  constexpr Bytes kPhrases[] = {"is less than ", "is not more than ", "is more than ",
                                "is not less than ", "is not a multiple of "};
  write_value(bound.source, reason << kPhrases[static_cast<std::size_t>(bound.kind)]);
}

ReasonString& write_count(CountRange range, std::size_t count, Bytes noun, ReasonString& reason) {
  const std::size_t limit = count < range.least ? range.least : range.most;
  return reason << (count < range.least ? "has fewer than " : "has more than ") << limit << " "
                << noun << (limit == 1 ? "" : "s");
}

// What follows "which", or the name of an object or an array.
void write_fault(const Mismatch& mismatch, ReasonString& reason) {
  using Kind = Mismatch::Kind;
  const Rule* const rule = mismatch.rule;
  switch (mismatch.kind) {
    case Kind::type: write_types(rule->types, reason << "is not "); break;
    case Kind::unlisted: write_list(*rule, reason << "is not "); break;
    case Kind::bound: write_bound(rule->bounds[mismatch.number], reason); break;
    case Kind::length: write_count(rule->length, mismatch.number, "character", reason); break;
    case Kind::pattern: reason << "is not of the pattern " << rule->pattern->text; break;
    case Kind::missing_field: reason << "is missing"; break;
    case Kind::field_count: write_count(rule->field_count, mismatch.number, "field", reason); break;
    case Kind::repeated_field: reason << "is there twice"; break;
    case Kind::item_count: write_count(rule->item_count, mismatch.number, "item", reason); break;
    case Kind::repeated_item: reason << "repeats an earlier item"; break;
    case Kind::contained:
      write_count(rule->contained, mismatch.number, "item", reason) << " that \"contains\" allows";
      break;
    case Kind::no_alternative: reason << "fits none of the alternatives"; break;
    case Kind::two_alternatives: reason << "fits more than one alternative of \"oneOf\""; break;
    case Kind::negated: reason << "is ruled out by \"not\""; break;
  }
}

}  // namespace

void write_types(Types types, ReasonString& reason) {
  constexpr std::pair<Types, Bytes> kNames[] = {{kObject, "an object"},   {kArray, "an array"},
                                                {kString, "a string"},    {kNumber, "a number"},
                                                {kInteger, "an integer"}, {kFraction, "a fraction"},
                                                {kBoolean, "a boolean"},  {kNull, "null"}};
  if (types == 0) reason << "allowed";
  Bytes joint;
  for (const auto& [type, name] : kNames) {
    if ((types & type) != type) continue;
    types &= ~type;
    reason << (joint.empty() || types != 0 ? joint : " or ") << name;
    joint = ", ";
  }
}

void write_value(JsonValue value, ReasonString& reason) {
  if (value.is_string()) {
    reason.quote(value.text());
  } else if (value.is_scalar()) {
    reason << value.raw().substr(0, ReasonString::kLongestQuote)
           << (value.raw().size() > ReasonString::kLongestQuote ? "..." : "");
  } else {
    reason << (value.is_object() ? "an object" : "an array");
  }
}

void explain(const Mismatch& mismatch, JsonValue root, std::string& path, ReasonString& reason) {
  using Kind = Mismatch::Kind;
  const JsonValue value = mismatch.instance.value;
  path.clear();
  json::append_path(path, root, value, kLongestPath);
  if (mismatch.kind == Kind::missing_field)
    json::append_key(path, missing_field(*mismatch.rule, value), kLongestPath);
  if (mismatch.instance.is_name) reason << "the name of ";
  reason << (path.empty() ? "the payload" : "field ") << path
         << (path.size() < kLongestPath ? " " : "... ");

  const bool shows_value = mismatch.kind == Kind::type
                               ? mismatch.rule->types != 0
                               : value.is_scalar() && mismatch.kind != Kind::repeated_field;
  if (shows_value && !mismatch.instance.is_name) {
    write_value(value, reason << "is ");
    reason << ", which ";
  }
  write_fault(mismatch, reason);
}

void explain(json::Fault fault, Bytes text, std::size_t offset, ReasonString& reason) {
  switch (fault) {
    case json::Fault::bad_text:
      reason << " is not JSON ("
             << (text.find_first_not_of(" \t\r\n") == Bytes::npos ? "it is empty)"
                 : is_utf8(text) ? "a string is not closed, or holds a control character)"
                                 : "it is not UTF-8)");
      break;
    case json::Fault::bad_grammar: reason << " is not JSON (at byte " << offset << ")"; break;
    case json::Fault::too_deep:
      reason << " is more than " << json::kDeepestJson << " levels deep";
      break;
    case json::Fault::no_memory: reason << " does not fit in memory"; break;
  }
}

}  // namespace switchyard::catalog::schemas
