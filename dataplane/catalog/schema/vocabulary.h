// The names of JSON Schema's keywords. Any thread.
#pragma once

#include "dataplane/base/bytes.h"

namespace switchyard::catalog::schemas {

// Whether the keyword can make a value invalid. `$ref` is left out.
bool is_assertion(Bytes keyword);

// The assertion that an unknown keyword was surely meant to be, as `maxLength` for `max_length` or
// `maxLenght`. Empty if there is none.
Bytes meant_by(Bytes keyword);

// Whether the `$schema` names a draft in which the keywords beside a `$ref` mean nothing.
bool ignores_siblings_of_references(Bytes dialect);

}  // namespace switchyard::catalog::schemas
