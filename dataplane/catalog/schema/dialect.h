// JSON Schema writes its patterns as ECMA-262 does, and RE2 reads a few things otherwise. Any
// thread.
#pragma once

#include <string>

#include "dataplane/base/bytes.h"

namespace switchyard::catalog::schemas {

// What RE2 cannot do, such as a lookahead, is left for it to refuse.
std::string as_re2(Bytes pattern);

}  // namespace switchyard::catalog::schemas
