// Whether one schema may take another's place. Any thread but a shard's.
#pragma once

#include "dataplane/catalog/schema/schema.h"

namespace switchyard::catalog {

struct Incompatibility {
  std::string pointer;  // A JSON Pointer into the new schema, at the place of the break.
  std::string reason;   // Such as: "draught" is no longer required
};

// The first way in which `after` lets a publisher send what a consumer of `before` does not expect.
// Null is no schema, which allows any payload.
std::optional<Incompatibility> first_incompatibility(const Schema* before, const Schema* after);

}  // namespace switchyard::catalog
