// Tries to prove that every value which some rules allow is allowed by another rule. What it proves
// is true; what it cannot prove is a gap, true or not. Any thread but a shard's.
#pragma once

#include "dataplane/catalog/schema/checker.h"

namespace switchyard::catalog::schemas {

inline constexpr std::size_t kStepsOfAProof = std::size_t{1} << 21;
inline constexpr std::size_t kDeepestProof = 256;

// What is known of a value: it has one of `types`, and fits all of `rules`, which are of one
// schema.
struct Known {
  // These also take what the rule's `allOf` and `$ref` apply. A null rule adds nothing.
  void add(const Rule* rule);
  Known with(const Rule* rule) const;
  static Known of(const Rule* rule, Types types = kAnyType) { return Known{types}.with(rule); }

  bool has(const Rule* rule) const { return std::ranges::binary_search(sorted, rule); }
  bool requires_field(Bytes name) const;
  // The range that all the rules leave.
  CountRange range(CountRange Rule::*which) const;
  // The keyword in the rule that was added last and has it, or else the likeliest rule for it.
  JsonValue place(Bytes keyword = {}) const;

  Types types = kAnyType;
  RuleList rules;
  RuleList sorted;
};

struct Gap {
  JsonValue place;  // Among the known rules. Null if there are none, until a caller knows better.
  std::string reason;
};
using ProofResult = std::optional<Gap>;  // None is a proof.

class Prover {
 public:
  Prover() { checker_.begin(kStepsOfAProof, Checker::kSpareReader); }

  // That what is known implies `wanted`, which is of the other schema and may be null.
  ProofResult prove(const Known& known, const Rule* wanted);
  // Then any proof is void.
  bool has_given_up() const { return checker_.has_given_up(); }

 private:
  using Goal = std::tuple<const Rule*, Types, RuleList>;
  using Pair = std::pair<const Rule*, const Rule*>;

  bool spend(std::size_t steps) { return checker_.values().spend(steps); }
  bool implies(const Rule* known, const Rule* wanted, Types types = kAnyType) {
    return !prove(Known::of(known, types), wanted);
  }
  bool are_alike(const Rule& one, const Rule& other);
  bool fits_all(const Known& known, JsonValue value);
  // The rules that `rule` applies to a field of that name.
  RuleList rules_of_field(const Rule& rule, Bytes name);
  Known known_of_field(const Known& known, Bytes name);

  // compatibility_prover.cpp: the search, and the combinators.
  ProofResult prove_afresh(const Known& known, const Rule& wanted);
  ProofResult prove_keywords(const Known& known, const Rule& wanted);
  ProofResult prove_alternatives(const Known& known, const Rule& wanted,
                                 const RuleList& alternatives);
  ProofResult prove_condition(const Known& known, const Rule& wanted);
  bool rules_out(const Known& known, const Rule* rule);
  bool are_disjoint(const Known& one, const Known& other, std::size_t levels);

  // compatibility_keywords.cpp: the keywords of one type of value.
  static ProofResult prove_scalars(const Known& known, const Rule& wanted);
  ProofResult prove_array(const Known& known, const Rule& wanted);
  ProofResult prove_contains(const Known& known, const Rule& wanted);
  ProofResult prove_object(const Known& known, const Rule& wanted);
  ProofResult prove_named_fields(const Known& known, const Rule& wanted);
  ProofResult prove_unnamed_fields(const Known& known, const Rule& wanted,
                                   const PatternField* pattern);

  Checker checker_;
  std::size_t depth_ = 0;
  // A goal counts as proved while it is being tried, which is how recursive schemas end. It can
  // meet itself only inside a field or an item, so that is induction on the value's depth.
  std::map<Goal, ProofResult> goals_;
  std::vector<std::map<Goal, ProofResult>::iterator> assumed_;  // Those with no gap, oldest first.
  std::map<Pair, bool> alike_;
};

}  // namespace switchyard::catalog::schemas
