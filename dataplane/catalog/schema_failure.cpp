#include "dataplane/catalog/schema_failure.h"

#include <bitset>

#include "dataplane/json/path.h"

namespace switchyard::catalog::schemas {
namespace {

Bytes missing_field(const Rule& rule, JsonValue object) {
  std::bitset<kMostFields> is_there;
  for (const JsonValue child : object) {
    if (const Field* field = rule.find_field(child.key()))
      is_there[field - rule.fields.data()] = true;
  }
  std::size_t at = 0;
  while (!rule.fields[at].is_required || is_there[at]) ++at;
  return rule.fields[at].name;
}

void write_list(const Rule& rule, Complaint& complaint) {
  constexpr std::size_t kShown = 5;
  if (rule.listed.empty()) {
    complaint << "allowed";
  } else if (!std::ranges::all_of(rule.listed, &JsonValue::is_scalar, &Hashed::value)) {
    complaint << "a value that the schema lists";
  } else if (rule.listed.size() == 1) {
    write_value(rule.listed[0].value, complaint);
  } else {
    std::size_t count = 0;
    for (const JsonValue value : rule.list) {
      if (++count <= kShown) write_value(value, complaint << (count == 1 ? "one of " : ", "));
    }
    if (count > kShown) complaint << " and " << count - kShown << " more";
  }
}

void write_bound(const Bound& bound, Complaint& complaint) {
  constexpr Bytes kPhrases[] = {"is less than ", "is not more than ", "is more than ",
                                "is not less than ", "is not a multiple of "};
  write_value(bound.source, complaint << kPhrases[static_cast<std::size_t>(bound.kind)]);
}

Complaint& write_count(Range range, std::size_t count, Bytes noun, Complaint& complaint) {
  const std::size_t limit = count < range.least ? range.least : range.most;
  return complaint << (count < range.least ? "has fewer than " : "has more than ") << limit << " "
                   << noun << (limit == 1 ? "" : "s");
}

// What follows "which", or the name of an object or an array.
void write_fault(const Failure& failure, Complaint& complaint) {
  using Kind = Failure::Kind;
  const Rule* const rule = failure.rule;
  switch (failure.kind) {
    case Kind::type: write_types(rule->types, complaint << "is not "); break;
    case Kind::unlisted: write_list(*rule, complaint << "is not "); break;
    case Kind::bound: write_bound(rule->bounds[failure.number], complaint); break;
    case Kind::length: write_count(rule->length, failure.number, "character", complaint); break;
    case Kind::pattern: complaint << "is not of the pattern " << rule->pattern->text; break;
    case Kind::missing_field: complaint << "is missing"; break;
    case Kind::field_count:
      write_count(rule->field_count, failure.number, "field", complaint);
      break;
    case Kind::repeated_field: complaint << "is there twice"; break;
    case Kind::item_count: write_count(rule->item_count, failure.number, "item", complaint); break;
    case Kind::repeated_item: complaint << "repeats an earlier item"; break;
    case Kind::contained:
      write_count(rule->contained, failure.number, "item", complaint)
          << " that \"contains\" allows";
      break;
    case Kind::no_alternative: complaint << "fits none of the alternatives"; break;
    case Kind::two_alternatives: complaint << "fits more than one alternative of \"oneOf\""; break;
    case Kind::negated: complaint << "is ruled out by \"not\""; break;
  }
}

}  // namespace

void write_types(Types types, Complaint& complaint) {
  constexpr std::pair<Types, Bytes> kNames[] = {{kObject, "an object"},   {kArray, "an array"},
                                                {kString, "a string"},    {kNumber, "a number"},
                                                {kInteger, "an integer"}, {kFraction, "a fraction"},
                                                {kBoolean, "a boolean"},  {kNull, "null"}};
  if (types == 0) complaint << "allowed";
  Bytes joint;
  for (const auto& [type, name] : kNames) {
    if ((types & type) != type) continue;
    types &= ~type;
    complaint << (joint.empty() || types != 0 ? joint : " or ") << name;
    joint = ", ";
  }
}

void write_value(JsonValue value, Complaint& complaint) {
  if (value.is_string()) {
    complaint.quote(value.text());
  } else if (value.is_scalar()) {
    complaint << value.raw().substr(0, Complaint::kLongestQuote)
              << (value.raw().size() > Complaint::kLongestQuote ? "..." : "");
  } else {
    complaint << (value.is_object() ? "an object" : "an array");
  }
}

void explain(const Failure& failure, JsonValue root, std::string& path, Complaint& complaint) {
  using Kind = Failure::Kind;
  const JsonValue value = failure.subject.value;
  path.clear();
  json::append_path(path, root, value, kLongestPath);
  if (failure.kind == Kind::missing_field)
    json::append_key(path, missing_field(*failure.rule, value), kLongestPath);
  if (failure.subject.is_name) complaint << "the name of ";
  complaint << (path.empty() ? "the payload" : "field ") << path
            << (path.size() < kLongestPath ? " " : "... ");

  const bool shows_value = failure.kind == Kind::type
                               ? failure.rule->types != 0
                               : value.is_scalar() && failure.kind != Kind::repeated_field;
  if (shows_value && !failure.subject.is_name) {
    write_value(value, complaint << "is ");
    complaint << ", which ";
  }
  write_fault(failure, complaint);
}

void explain(json::Fault fault, Bytes text, std::size_t offset, Complaint& complaint) {
  switch (fault) {
    case json::Fault::bad_text:
      complaint << " is not JSON ("
                << (text.find_first_not_of(" \t\r\n") == Bytes::npos ? "it is empty)"
                    : json::is_utf8(text) ? "a string is not closed, or holds a control character)"
                                          : "it is not UTF-8)");
      break;
    case json::Fault::bad_grammar: complaint << " is not JSON (at byte " << offset << ")"; break;
    case json::Fault::too_deep:
      complaint << " is more than " << json::kDeepestJson << " levels deep";
      break;
    case json::Fault::no_memory: complaint << " does not fit in memory"; break;
  }
}

}  // namespace switchyard::catalog::schemas
