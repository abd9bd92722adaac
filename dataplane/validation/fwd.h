// Declares this module's classes, and those below it, for constructors to take by reference.
#pragma once

#include "dataplane/persistence/fwd.h"

namespace switchyard {

struct CheckedPayload;
class Quarantine;
struct ValidationModule;

}  // namespace switchyard
