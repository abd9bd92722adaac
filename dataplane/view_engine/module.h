// Runs the topic views: maps their sources, and publishes and keeps their reference topics.
// One shard's thread only.
#pragma once

#include "dataplane/view_engine/references.h"
#include "dataplane/view_engine/view_delays.h"
#include "dataplane/view_engine/view_fences.h"
#include "dataplane/view_engine/view_queue.h"
#include "dataplane/view_engine/view_throttles.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {

struct ViewModule {
  ViewModule(Runtime& runtime, PersistenceModule& persistence, ValidationModule& validating,
             RoutingModule& routing, RetainedModule& retaining);

  Views views;
  ViewFences fences;
  ViewOutput output;
  ViewQueue view_queue;
  ViewDelays delays;
  ViewThrottles throttles;
  ViewLog view_log;
  References references;
  ViewRescans rescans;
};

}  // namespace switchyard
