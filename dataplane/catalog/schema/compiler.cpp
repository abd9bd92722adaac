#include "dataplane/catalog/schema/compiler.h"

#include <fmt/core.h>

#include "dataplane/catalog/schema/dialect.h"
#include "dataplane/catalog/schema/vocabulary.h"
#include "dataplane/json/path.h"

namespace switchyard::catalog::schemas {
namespace {

// The rules that `rule` applies to the very value that it is given.
RuleList applied_in_place(const Rule& rule) {
  RuleList parts = {rule.negated, rule.condition, rule.then, rule.otherwise};
  std::erase(parts, nullptr);
  for (const RuleList* list : {&rule.all_of, &rule.any_of, &rule.one_of})
    parts.insert(parts.end(), list->begin(), list->end());
  for (const Dependency& dependency : rule.dependencies) parts.push_back(dependency.rule);
  return parts;
}

}  // namespace

Compiler::Compiler(Schema::Rules& rules, std::size_t readers, Strictness strictness)
    : rules_(rules), readers_(readers), strictness_(strictness), references_(rules.json.root()) {}

Result<> Compiler::run() {
  const JsonValue root = rules_.json.root();
  if (const JsonValue repeat = ValueComparer().repeated_field(root))
    refuse(repeat, "it is there twice");
  if (const JsonValue draft = member_of(root, "$schema")) {
    if (!draft.is_string()) refuse(draft, "it must be a string");
    if (draft.raw().find("draft-03") != Bytes::npos)
      refuse(draft, "draft-03 has keywords that are not enforced; use draft-07");
    is_later_draft_ =
        draft.raw().find("2019-09") != Bytes::npos || draft.raw().find("2020-12") != Bytes::npos;
    ignores_siblings_ = ignores_siblings_of_references(draft.raw());
  }
  if (strictness_ == Strictness::without_siblings) ignores_siblings_ = !is_later_draft_;
  rule_of(root, references_.top());
  // A target may lie where no keyword leads, and bring links of its own.
  for (; !pending_refs_.empty() && !has_failed(); pending_refs_.pop_front())
    follow(pending_refs_.front());
  if (!has_failed()) refuse_loops();
  if (error_) return *error_;
  return {};
}

void Compiler::refuse(JsonValue place, Bytes why) {
  if (error_) return;
  std::string message;
  json::append_path(message, rules_.json.root(), place);
  error_ = Error{message.append(": ").append(why)};
}

Rule& Compiler::add_rule(JsonValue source) {
  if (rules_.all.size() == kMostRules)
    refuse(source, fmt::format("a schema has at most {} subschemas", kMostRules));
  return rules_.all.emplace_back(Rule{.source = source});
}

const Rule* Compiler::rule_of(JsonValue schema, Resource& outer) {
  if (!schema.is_object() && rough_type_of(schema) != kBoolean)
    refuse(schema, "a schema must be an object, true or false");
  if (has_failed()) return nullptr;
  const Rule*& known = by_offset_[schema.offset()];
  if (known != nullptr) return known;
  Rule& rule = add_rule(schema);
  known = &rule;
  if (schema.raw() == "false") {
    rule.types = 0;
    rule.clauses.push_back({"false"});
  }
  if (!schema.is_object()) return &rule;

  // Draft-07 ignores what stands beside a `$ref`, though others may still point at it. Without a
  // named draft, the assertions there count and an `$id` does not.
  const JsonValue reference = member_of(schema, "$ref");
  const bool keeps_base = reference && !is_later_draft_ && schema != rules_.json.root();
  Resource& resource = keeps_base ? outer : identify(schema, outer);
  if (reference) pending_refs_.push_back({&rule, reference, &resource});
  read_keywords(rule, *this, resource, !reference || !ignores_siblings_);
  return &rule;
}

Compiler::Resource& Compiler::identify(JsonValue schema, Resource& outer) {
  Resource* resource = &outer;
  if (const JsonValue id = member_of(schema, "$id")) {
    Result<Resource*> own = Error{"it must be a string"};
    if (id.is_string()) own = references_.identify(schema, id.text(), outer);
    if (own) {
      resource = *own;
    } else {
      refuse(id, own.error().message);
    }
  }
  for (const Bytes keyword : {"$anchor", "$dynamicAnchor"}) {
    if (const JsonValue anchor = member_of(schema, keyword); anchor && anchor.is_string())
      resource->anchors.emplace(anchor.text(), schema);
  }
  return *resource;
}

void Compiler::follow(const PendingRef& pending) {
  if (!pending.reference.is_string()) return refuse(pending.reference, "it must be a string");
  Result<RefResolver::Target> target =
      references_.find(pending.reference.text(), *pending.resource);
  if (!target) return refuse(pending.reference, target.error().message);
  const Rule* const rule = rule_of(target->value, *target->resource);
  pending.rule->all_of.push_back(rule);
  pending.rule->has_combinators = true;
  pending.rule->clauses.push_back({.keyword = "$ref", .rule = rule});
}

// A search with a stack of its own, since a chain of references may be as long as the schema.
void Compiler::refuse_loops() {
  std::map<const Rule*, bool> is_open;
  std::vector<std::pair<const Rule*, RuleList>> stack(1);
  for (const Rule& rule : rules_.all) stack[0].second.push_back(&rule);
  std::ranges::reverse(stack[0].second);
  while (!stack.empty()) {
    auto& [rule, waiting] = stack.back();
    if (waiting.empty()) {
      is_open[rule] = false;
      stack.pop_back();
      continue;
    }
    const Rule* const next = waiting.back();
    waiting.pop_back();
    const auto [entry, is_new] = is_open.emplace(next, true);
    if (is_new) {
      stack.emplace_back(next, applied_in_place(*next));
    } else if (entry->second) {
      return refuse(rule->source, "\"$ref\" leads back here without entering a field or an item");
    }
  }
}

const SchemaRegex* Compiler::regex_of(Bytes pattern, JsonValue place) {
  auto& known = rules_.regexes;
  if (const auto found = known.find(pattern); found != known.end()) return &found->second;
  if (known.size() == kMostPatterns)
    refuse(place, fmt::format("a schema has at most {} different patterns", kMostPatterns));
  if (pattern.size() > kLongestPattern)
    refuse(place, fmt::format("a pattern has at most {} bytes", kLongestPattern));
  if (has_failed()) return nullptr;
  Result<Pattern> compiled = Pattern::compile(as_re2(pattern), Anchoring::anywhere, readers_ + 1);
  if (compiled) return &(known[pattern] = {pattern, std::move(*compiled), readers_});
  refuse(place, compiled.error().message);
  return nullptr;
}

}  // namespace switchyard::catalog::schemas
