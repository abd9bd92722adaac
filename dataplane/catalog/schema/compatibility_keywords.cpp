// Proofs of the keywords that concern one type of value.
#include <fmt/core.h>

#include "dataplane/catalog/schema/compatibility_prover.h"

namespace switchyard::catalog::schemas {
namespace {

std::string in_quotes(Bytes text) { return std::string(ReasonString().quote(text).text()); }

bool is_as_tight(const Bound& known, const Bound& wanted) {
  using enum Bound::Kind;
  if (known.kind == multiple || wanted.kind == multiple)
    return known.kind == wanted.kind && wanted.holds(known.number);
  const auto is_lower = [](Bound::Kind kind) { return kind == at_least || kind == above; };
  return is_lower(known.kind) == is_lower(wanted.kind) &&
         (wanted.holds(known.number) ||
          (known.kind == wanted.kind && known.number == wanted.number));
}

Gap gap_of_limit(const Known& known, Bytes keyword, Bytes was) {
  return {known.place(keyword),
          fmt::format("\"{}\" was {}, and is now looser or gone", keyword, was)};
}

ProofResult prove_range(const Known& known, CountRange range, CountRange wanted, Bytes least,
                        Bytes most) {
  if (range.least < wanted.least) return gap_of_limit(known, least, std::to_string(wanted.least));
  if (range.most > wanted.most) return gap_of_limit(known, most, std::to_string(wanted.most));
  return std::nullopt;
}

const Rule* rule_of_pattern(const Rule& rule, Bytes text) {
  for (const PatternField& pattern : rule.pattern_fields) {
    if (pattern.names->text == text) return pattern.rule;
  }
  return nullptr;
}

}  // namespace

ProofResult Prover::prove_scalars(const Known& known, const Rule& wanted) {
  for (const Bound& bound : wanted.bounds) {
    bool holds = (known.types & kNumber) == 0 ||
                 (bound.kind == Bound::Kind::multiple && (known.types & kFraction) == 0 &&
                  bound.holds(Decimal("1")));
    for (const Rule* rule : known.rules) {
      for (const Bound& own : rule->bounds) holds = holds || is_as_tight(own, bound);
    }
    if (!holds) return gap_of_limit(known, bound.source.key(), bound.source.raw());
  }
  if ((known.types & kString) == 0) return std::nullopt;
  if (wanted.pattern != nullptr && std::ranges::none_of(known.rules, [&](const Rule* rule) {
        return rule->pattern != nullptr && rule->pattern->text == wanted.pattern->text;
      })) {
    return Gap{known.place("pattern"),
               fmt::format("the pattern {} is changed or gone, so other strings may be allowed",
                           in_quotes(wanted.pattern->text))};
  }
  return prove_range(known, known.range(&Rule::length), wanted.length, "minLength", "maxLength");
}

ProofResult Prover::prove_array(const Known& known, const Rule& wanted) {
  CountRange count = known.range(&Rule::item_count);
  std::size_t places = wanted.first_items.size();
  for (const Rule* rule : known.rules) places = std::max(places, rule->first_items.size());
  // The place after the last stands for all that follow.
  for (std::size_t index = 0; index <= places && index < count.most; ++index) {
    Known item;
    for (const Rule* rule : known.rules) item.add(rule->item(index));
    if (item.types == 0) count.most = index;
    spend(known.rules.size());
    ProofResult gap = prove(item, wanted.item(index));
    if (gap && item.rules.empty())
      return Gap{known.place("items"), fmt::format("item {} may now be anything", index)};
    if (gap) return gap;
  }
  if (ProofResult gap = prove_range(known, count, wanted.item_count, "minItems", "maxItems"))
    return gap;
  if (wanted.has_unique_items && count.most > 1 &&
      std::ranges::none_of(known.rules, &Rule::has_unique_items))
    return Gap{known.place("uniqueItems"), "items may now repeat"};
  return wanted.contains == nullptr ? std::nullopt : prove_contains(known, wanted);
}

ProofResult Prover::prove_contains(const Known& known, const Rule& wanted) {
  CountRange count{.most = known.range(&Rule::item_count).most};
  for (const Rule* rule : known.rules) {
    if (rule->contains == nullptr) continue;
    if (implies(rule->contains, wanted.contains))
      count.least = std::max(count.least, rule->contained.least);
    if (count.most > wanted.contained.most && implies(wanted.contains, rule->contains))
      count.most = std::min(count.most, rule->contained.most);
  }
  if (count.least >= wanted.contained.least && count.most <= wanted.contained.most)
    return std::nullopt;
  return Gap{known.place("contains"), "what \"contains\" asked for may no longer hold"};
}

ProofResult Prover::prove_object(const Known& known, const Rule& wanted) {
  for (const NamedField& field : wanted.fields) {
    if (!spend(known.rules.size())) return Gap{};
    if (field.is_required && !known.requires_field(field.name))
      return Gap{known.place("required"), in_quotes(field.name) + " is no longer required"};
  }
  ProofResult gap = prove_named_fields(known, wanted);
  for (const PatternField& pattern : wanted.pattern_fields) {
    if (!gap) gap = prove_unnamed_fields(known, wanted, &pattern);
  }
  if (!gap) gap = prove_unnamed_fields(known, wanted, nullptr);
  if (gap) return gap;

  CountRange count = known.range(&Rule::field_count);
  Known name{kString};
  for (const Rule* rule : known.rules) {
    count.least = std::max(count.least, rule->required_fields);
    name.add(rule->names);
  }
  if (prove(name, wanted.names))
    return Gap{known.place("propertyNames"), "fields may now have names that they could not"};
  for (const Dependency& dependency : wanted.dependencies) {
    if (known_of_field(known, dependency.name).types == 0) continue;
    Known present = known;
    present.types = kObject;
    for (const Rule* rule : known.rules) {
      spend(rule->dependencies.size());
      for (const Dependency& own : rule->dependencies) {
        if (own.name == dependency.name) present.add(own.rule);
      }
    }
    if (const ProofResult inner = prove(present, dependency.rule)) {
      ReasonString reason;
      (reason << "where ").quote(dependency.name) << " is present, " << inner->reason;
      return Gap{inner->place, std::string(reason.text())};
    }
  }
  return prove_range(known, count, wanted.field_count, "minProperties", "maxProperties");
}

ProofResult Prover::prove_named_fields(const Known& known, const Rule& wanted) {
  std::set<Bytes> names;
  for (const Rule* rule : known.rules) {
    if (!spend(rule->fields.size())) return Gap{};
    for (const NamedField& field : rule->fields) names.insert(field.name);
  }
  for (const NamedField& field : wanted.fields) names.insert(field.name);
  for (const Bytes name : names) {
    const Known field = known_of_field(known, name);
    for (const Rule* rule : rules_of_field(wanted, name)) {
      ProofResult gap = prove(field, rule);
      if (!gap) continue;
      if (rule->types == 0) {
        gap->reason = in_quotes(name) + " is now allowed, and the old schema forbade it";
      } else if (field.rules.empty()) {
        *gap = {known.place("properties"),
                in_quotes(name) + " is no longer described, so it may be anything"};
      }
      return gap;
    }
  }
  return std::nullopt;
}

// Of the fields that neither side names: those that match `pattern`, or else none of `wanted`'s.
ProofResult Prover::prove_unnamed_fields(const Known& known, const Rule& wanted,
                                         const PatternField* pattern) {
  const Rule* const goal = pattern != nullptr ? pattern->rule : wanted.other_fields;
  if (goal == nullptr) return std::nullopt;
  Known field;
  RuleList unsure;  // The field fits one of these.
  for (const Rule* rule : known.rules) {
    spend(1 + rule->pattern_fields.size());
    if (const Rule* same = pattern ? rule_of_pattern(*rule, pattern->names->text) : nullptr) {
      field.add(same);
      continue;
    }
    RuleList possible = {rule->other_fields};
    for (const PatternField& own : rule->pattern_fields) {
      if (pattern != nullptr || rule_of_pattern(wanted, own.names->text) == nullptr)
        possible.push_back(own.rule);
    }
    if (possible.size() == 1) {
      field.add(possible[0]);
    } else if (rule->other_fields != nullptr) {
      unsure = std::move(possible);
    }
  }
  if (unsure.empty()) unsure.push_back(nullptr);
  for (const Rule* rule : unsure) {
    ProofResult gap = prove(field.with(rule), goal);
    if (!gap) continue;
    if (!gap->place || goal->types == 0) {
      gap->reason = pattern != nullptr ? "fields that match " + in_quotes(pattern->names->text) +
                                             " may now be what they could not"
                    : goal->types == 0 ? "fields that were not listed are now allowed"
                                       : "fields that are not listed may now be anything";
    }
    return gap;
  }
  return std::nullopt;
}

}  // namespace switchyard::catalog::schemas
