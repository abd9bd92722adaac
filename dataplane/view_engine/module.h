// Runs the topic views: maps their sources, and publishes and keeps their reference topics.
// One shard's thread only.
#pragma once

#include "dataplane/view_engine/references.h"
#include "dataplane/view_engine/view_claims.h"
#include "dataplane/view_engine/view_delays.h"
#include "dataplane/view_engine/view_fences.h"
#include "dataplane/view_engine/view_lookups.h"
#include "dataplane/view_engine/view_mapper.h"
#include "dataplane/view_engine/view_queue.h"
#include "dataplane/view_engine/view_throttles.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {

struct ViewModule {
  ViewModule(Runtime& runtime, PersistenceModule& persistence, ValidationModule& validating,
             RoutingModule& routing, RetainedModule& retaining);

  Views views;
  ViewFences view_fences;
  ViewOutput view_output;
  ViewLookups view_lookups;
  ViewMapper view_mapper;
  ViewClaims view_claims;
  ViewQueue view_queue;
  ViewDelays view_delays;
  DelayRecords delay_records;
  ViewThrottles view_throttles;
  ClaimRecords claim_records;
  References references;
  ViewSurveys view_surveys;
};

}  // namespace switchyard
