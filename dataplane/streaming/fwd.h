// Declares this module's classes, and those below it, for constructors to take by reference.
#pragma once

#include "dataplane/delivery/fwd.h"

namespace switchyard {

class NamedConsumers;
class NamedFetches;
class NamedSubscriptions;
class Partitions;
class Streams;

}  // namespace switchyard
