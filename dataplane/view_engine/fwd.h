// Declares this module's classes, and those below it, for constructors to take by reference.
#pragma once

#include "dataplane/retained/fwd.h"

namespace switchyard {

class References;
class ViewDelays;
class ViewFences;
class ViewLog;
class ViewOutput;
class ViewQueue;
class ViewThrottles;
class Views;

}  // namespace switchyard
