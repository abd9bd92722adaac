// The one way in for messages: the publish policy, and then the router with its table of sinks.
// One shard's thread only.
#pragma once

#include "dataplane/routing/router.h"
#include "dataplane/routing/sampler.h"

namespace switchyard {

struct RoutingModule {
  RoutingModule(Runtime& runtime, PersistenceModule& persistence, ValidationModule& validating);

  Forwarding* forwarding = nullptr;  // Set by a cluster.
  Sampler sampler;
  Authors authors;
  PublishPolicy policy;
  Router router;
};

}  // namespace switchyard
