// Declares this module's classes, and those below it, for constructors to take by reference.
#pragma once

#include "dataplane/validation/fwd.h"

namespace switchyard {

class Authors;
class PublishPolicy;
class Router;
struct RoutingModule;
class Sampler;

}  // namespace switchyard
