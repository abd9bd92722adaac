#include "dataplane/catalog/schema/compatibility_prover.h"

#include <fmt/core.h>

#include <bit>

namespace switchyard::catalog::schemas {
namespace {

// How far inside two objects to look for a field that tells them apart.
constexpr std::size_t kLevelsOfATag = 2;

const Rule* rule_with_a_list(const Known& known) {
  const auto found =
      std::ranges::find_if(known.rules, [](const Rule* rule) { return !!rule->list; });
  return found == known.rules.end() ? nullptr : *found;
}

bool has_any(const Known& known, const RuleList& rules) {
  return std::ranges::any_of(rules, [&](const Rule* rule) { return known.has(rule); });
}

Gap gap_of_value(JsonValue value) {
  ReasonString reason;
  write_value(value, reason);
  return {value, std::string((reason << " is now allowed").text())};
}

Gap gap_of_types(const Known& known, Types wanted) {
  ReasonString reason;
  if (wanted == 0) {
    reason << "a value is now allowed where none was";
  } else {
    write_types(wanted, reason << "what was ");
    reason << " may now be ";
    if (known.types == kAnyType) {
      reason << "anything";
    } else {
      write_types(known.types & ~wanted, reason);
    }
  }
  return {known.place("type"), std::string(reason.text())};
}

}  // namespace

ProofResult Prover::prove(const Known& known, const Rule* wanted) {
  constexpr std::size_t kStepsOfAClaim = 4;
  if (depth_ == kDeepestProof) checker_.values().allow(0);
  if (!spend(kStepsOfAClaim + known.rules.size())) return Gap{};
  if (wanted == nullptr || wanted->clauses.empty() || known.types == 0) return std::nullopt;
  const auto [goal, is_new] = goals_.try_emplace({wanted, known.types, known.sorted});
  if (!is_new) return goal->second;

  const std::size_t older = assumed_.size();
  assumed_.push_back(goal);
  ++depth_;
  ProofResult gap = prove_afresh(known, *wanted);
  --depth_;
  if (!gap) return gap;
  // What was proved since may have rested on this claim.
  for (std::size_t at = older + 1; at < assumed_.size(); ++at) goals_.erase(assumed_[at]);
  assumed_.resize(older);
  if (!gap->place) gap->place = known.place();
  return goal->second = gap;
}

ProofResult Prover::prove_afresh(const Known& known, const Rule& wanted) {
  for (const Rule* rule : known.rules) {
    if (are_alike(*rule, wanted)) return std::nullopt;
  }
  if (const Rule* const listing = rule_with_a_list(known)) {
    JsonValue first;
    for (const auto& [hash, value] : listing->listed) {
      const bool is_earlier = !first || value.offset() < first.offset();
      if (is_earlier && fits_all(known, value) && !checker_.fits(wanted, {value})) first = value;
    }
    return first ? ProofResult(gap_of_value(first)) : std::nullopt;
  }
  ProofResult gap = prove_keywords(known, wanted);
  if (!gap) return gap;

  // Each alternative that is still open may prove what they do not prove together.
  for (const Rule* rule : known.rules) {
    for (const RuleList* alternatives : {&rule->any_of, &rule->one_of}) {
      if (!spend(alternatives->size())) return gap;
      if (alternatives->empty() || has_any(known, *alternatives)) continue;
      for (const Rule* alternative : *alternatives) {
        if (ProofResult inner = prove(known.with(alternative), &wanted)) return inner;
      }
      return std::nullopt;
    }
  }
  return gap;
}

ProofResult Prover::prove_keywords(const Known& known, const Rule& wanted) {
  if ((known.types & ~wanted.types) != 0) return gap_of_types(known, wanted.types);
  if (wanted.list) return Gap{known.place(), "values other than those listed are now allowed"};
  ProofResult gap = prove_scalars(known, wanted);
  if (!gap && wanted.reads_objects && (known.types & kObject) != 0)
    gap = prove_object(known, wanted);
  if (!gap && wanted.reads_arrays && (known.types & kArray) != 0) gap = prove_array(known, wanted);
  for (const Rule* part : wanted.all_of) {
    if (!gap) gap = prove(known, part);
  }
  if (!gap && !wanted.any_of.empty()) gap = prove_alternatives(known, wanted, wanted.any_of);
  if (!gap && !wanted.one_of.empty()) gap = prove_alternatives(known, wanted, wanted.one_of);
  if (!gap && wanted.negated != nullptr && !rules_out(known, wanted.negated))
    gap = Gap{known.place("not"), "what \"not\" ruled out may now be allowed"};
  if (!gap && wanted.condition != nullptr) gap = prove_condition(known, wanted);
  return gap;
}

ProofResult Prover::prove_alternatives(const Known& known, const Rule& wanted,
                                       const RuleList& alternatives) {
  const bool is_exclusive = &alternatives == &wanted.one_of;
  RuleList possible;
  for (const Rule* alternative : alternatives) {
    if (!are_disjoint(known, Known::of(alternative), kLevelsOfATag))
      possible.push_back(alternative);
  }
  if (possible.size() == 1) return prove(known, possible[0]);

  Gap gap{known.place(), fmt::format("it may allow what no alternative of the old \"{}\" did",
                                     is_exclusive ? "oneOf" : "anyOf")};
  for (const Rule* chosen : possible) {
    if (prove(known, chosen)) continue;
    if (!is_exclusive || std::ranges::all_of(possible, [&](const Rule* other) {
          return other == chosen || rules_out(known, other);
        }))
      return std::nullopt;
    gap.reason = "it may allow what fitted two alternatives of the old \"oneOf\"";
  }
  // Each type may have an alternative of its own.
  if (std::has_single_bit(known.types)) return gap;
  Known part = known;
  for (Types rest = known.types; rest != 0; rest &= rest - 1) {
    part.types = rest & ~(rest - 1);
    if (ProofResult inner = prove_alternatives(part, wanted, alternatives)) return inner;
  }
  return std::nullopt;
}

ProofResult Prover::prove_condition(const Known& known, const Rule& wanted) {
  Known met = known;
  Known unmet = known;
  bool is_kept = false;
  for (const Rule* rule : known.rules) {
    if (rule->condition == nullptr || !implies(rule->condition, wanted.condition, known.types) ||
        !implies(wanted.condition, rule->condition, known.types))
      continue;
    is_kept = true;
    met.add(rule->condition);
    met.add(rule->then);
    unmet.add(rule->otherwise);
  }
  ProofResult gap = prove(met, wanted.then);
  if (gap && rules_out(known, wanted.condition)) gap.reset();
  if (!gap && prove(known, wanted.condition)) gap = prove(unmet, wanted.otherwise);
  if (!gap || is_kept) return gap;
  return Gap{known.place("if"), "\"if\" is changed or gone, so what it asked for may not hold"};
}

// That no value fits both.
bool Prover::rules_out(const Known& known, const Rule* rule) {
  if (are_disjoint(known, Known::of(rule), kLevelsOfATag)) return true;
  for (const Rule* own : known.rules) {
    if (own->negated != nullptr && implies(rule, own->negated, known.types)) return true;
    if (!spend(own->one_of.size()) || !has_any(known, own->one_of)) continue;
    for (const Rule* rival : own->one_of) {
      if (!known.has(rival) && implies(rule, rival, known.types)) return true;
    }
  }
  return false;
}

bool Prover::are_disjoint(const Known& one, const Known& other, std::size_t levels) {
  if (!spend(1 + one.rules.size() + other.rules.size())) return false;
  const Types shared = one.types & other.types;
  if (shared == 0) return true;
  for (const Known* side : {&one, &other}) {
    if (const Rule* const listing = rule_with_a_list(*side)) {
      return std::ranges::none_of(listing->listed, [&](const Hashed& entry) {
        return fits_all(one, entry.value) && fits_all(other, entry.value);
      });
    }
  }
  if (shared != kObject || levels == 0) return false;
  for (const Known* side : {&one, &other}) {
    for (const Rule* rule : side->rules) {
      for (const NamedField& field : rule->fields) {
        if (!spend(1)) return false;
        if (field.is_required && are_disjoint(known_of_field(one, field.name),
                                              known_of_field(other, field.name), levels - 1))
          return true;
      }
    }
  }
  return false;
}

}  // namespace switchyard::catalog::schemas
