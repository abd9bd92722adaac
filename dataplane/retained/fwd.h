// Declares this module's classes, and those below it, for constructors to take by reference.
#pragma once

#include "dataplane/routing/fwd.h"

namespace switchyard {

class Retained;
struct RetainedModule;

}  // namespace switchyard
