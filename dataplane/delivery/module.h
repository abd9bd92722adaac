// Sessions, their subscriptions and queues, shared groups, and the fan-out to them. One shard's
// thread only.
#pragma once

#include "dataplane/delivery/authorizer.h"
#include "dataplane/delivery/backlogs.h"
#include "dataplane/delivery/cutoffs.h"
#include "dataplane/delivery/fanout.h"
#include "dataplane/delivery/group_search.h"
#include "dataplane/delivery/groups.h"
#include "dataplane/delivery/orphans.h"
#include "dataplane/delivery/retained_walks.h"
#include "dataplane/delivery/session_recovery.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscribe_jobs.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/delivery/throttles.h"
#include "dataplane/delivery/transactional_outbox.h"

namespace switchyard {

struct DeliveryModule {
  DeliveryModule(Runtime& runtime, PersistenceModule& persistence, ValidationModule& validating,
                 RoutingModule& routing, ConnectionModule& network, BacklogModule& backlog);

  StreamConsumers* stream_consumers = nullptr;  // Set by the streaming module.
  SessionOwnership* ownership = nullptr;        // Set by a cluster.
  RouteTable routes;
  Recent recent;
  SessionLog session_log;
  TransactionalOutbox transactions;
  Backlogs backlogs;
  Orphans orphans;
  Authorizer authorizer;
  Throttles throttles;
  Sessions sessions;
  Subscriptions subscriptions;
  SubscribeJobs jobs;
  RetainedWalks walks;
  Groups groups;
  GroupSearch group_search;
  Fanout fanout;
  Overflows overflows;
  Cutoffs cutoffs;
  Outbound outbound;
  SessionRecovery session_recovery;
};

}  // namespace switchyard
