#include "dataplane/catalog/schema/compatibility.h"

#include "dataplane/catalog/schema/compatibility_prover.h"
#include "dataplane/json/path.h"

namespace switchyard::catalog {

std::optional<Incompatibility> first_incompatibility(const Schema* before, const Schema* after) {
  if (before == nullptr) return std::nullopt;
  if (after == nullptr)
    return Incompatibility{"", "the schema is removed, so any payload is allowed"};
  const Schema::Rules& old_rules = before->rules();
  const Schema::Rules& new_rules = after->rules();
  if (old_rules.text == new_rules.text) return std::nullopt;

  schemas::Prover prover;
  schemas::ProofResult gap = prover.prove(schemas::Known::of(&new_rules.root()), &old_rules.root());
  if (prover.has_given_up())
    return Incompatibility{
        "", "the schemas are too intricate to compare, so the change may be a break"};
  if (!gap) return std::nullopt;
  Incompatibility found{.reason = std::move(gap->reason)};
  json::append_path(found.pointer, new_rules.json.root(), gap->place);
  return found;
}

}  // namespace switchyard::catalog
