// Declares this module's classes, and those below it, for constructors to take by reference.
#pragma once

#include "dataplane/backlog/fwd.h"
#include "dataplane/connections/fwd.h"
#include "dataplane/retained/fwd.h"

namespace switchyard {

class Authorizer;
class Backlogs;
class Cutoffs;
struct DeliveryModule;
class Fanout;
class GroupSearch;
class Groups;
struct Offer;
class Orphans;
class Outbound;
class Overflows;
class RetainedWalks;
class Sessions;
class SubscribeJobs;
class Subscriptions;
class Throttles;
class TransactionalOutbox;

}  // namespace switchyard
