// What is known of a value, and the small questions that a proof asks of rules.
#include "dataplane/catalog/schema/compatibility_prover.h"

namespace switchyard::catalog::schemas {

void Known::add(const Rule* rule) {
  for (RuleList waiting = {rule}; !waiting.empty();) {
    const Rule* const next = waiting.back();
    waiting.pop_back();
    if (next == nullptr || has(next)) continue;
    rules.push_back(next);
    sorted.insert(std::ranges::lower_bound(sorted, next), next);
    types &= next->types;
    waiting.insert(waiting.end(), next->all_of.begin(), next->all_of.end());
  }
}

Known Known::with(const Rule* rule) const {
  Known more = *this;
  more.add(rule);
  return more;
}

bool Known::requires_field(Bytes name) const {
  return std::ranges::any_of(rules, [&](const Rule* rule) {
    const NamedField* const field = rule->find_field(name);
    return field != nullptr && field->is_required;
  });
}

CountRange Known::range(CountRange Rule::*which) const {
  CountRange left;
  for (const Rule* rule : rules)
    left = {std::max(left.least, (rule->*which).least), std::min(left.most, (rule->*which).most)};
  return left;
}

JsonValue Known::place(Bytes keyword) const {
  const auto found = std::find_if(rules.rbegin(), rules.rend(), [&](const Rule* rule) {
    return std::ranges::count(rule->clauses, keyword, &Clause::keyword) != 0;
  });
  if (found == rules.rend()) return rules.empty() ? JsonValue() : rules.back()->source;
  const JsonValue value = member_of((*found)->source, keyword);
  return value ? value : (*found)->source;
}

bool Prover::are_alike(const Rule& one, const Rule& other) {
  const Pair first(&one, &other);
  std::set<Pair> seen = {first};
  for (std::vector<Pair> waiting = {first}; !waiting.empty();) {
    const auto [left, right] = waiting.back();
    waiting.pop_back();
    const auto settled = alike_.find({left, right});
    if (settled != alike_.end() && settled->second) continue;
    const auto is_same = [&](const Clause& mine, const Clause& theirs) {
      if (!checker_.values().spend_on(mine.text)) return false;
      if (mine.keyword != theirs.keyword || mine.text != theirs.text) return false;
      if (mine.rule != nullptr && seen.emplace(mine.rule, theirs.rule).second)
        waiting.emplace_back(mine.rule, theirs.rule);
      return true;
    };
    if (settled != alike_.end() || !std::ranges::equal(left->clauses, right->clauses, is_same))
      return alike_[first] = false;
  }
  for (const Pair& pair : seen) alike_[pair] = true;
  return true;
}

bool Prover::fits_all(const Known& known, JsonValue value) {
  return checker_.values().spend_on_each_byte(value.is_number() ? value.raw() : "") &&
         (type_of(value) & known.types) != 0 &&
         std::ranges::all_of(known.rules,
                             [&](const Rule* rule) { return checker_.fits(*rule, {value}); });
}

RuleList Prover::rules_of_field(const Rule& rule, Bytes name) {
  RuleList rules;
  if (const NamedField* field = rule.find_field(name); field != nullptr && field->rule != nullptr)
    rules.push_back(field->rule);
  for (const PatternField& pattern : rule.pattern_fields) {
    if (checker_.matches(*pattern.names, name)) rules.push_back(pattern.rule);
  }
  if (rules.empty() && rule.other_fields != nullptr) rules.push_back(rule.other_fields);
  return rules;
}

Known Prover::known_of_field(const Known& known, Bytes name) {
  Known inner;
  if (!spend(known.rules.size())) return inner;
  for (const Rule* rule : known.rules) {
    for (const Rule* applied : rules_of_field(*rule, name)) inner.add(applied);
  }
  spend(inner.rules.size());
  return inner;
}

}  // namespace switchyard::catalog::schemas
