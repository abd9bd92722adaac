// Slows a client to its profile's rate of publishes, by holding it. One shard's thread only.
#pragma once

#include "dataplane/delivery/fwd.h"
#include "dataplane/session/session.h"

namespace switchyard {

class Throttles {
 public:
  Throttles(Runtime& runtime, Sessions& sessions) : runtime_(runtime), sessions_(sessions) {}

  // Call when a session has a new ACL context.
  void configure(Session& session);
  // Call for each publish of a session that has a throttle.
  void charge(Session& session);
  void release(Session& session);

 private:
  Runtime& runtime_;
  Sessions& sessions_;
};

}  // namespace switchyard
