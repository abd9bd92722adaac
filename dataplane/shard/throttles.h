// Slows a client to its profile's rate of publishes, by holding it. One shard's thread only.
#pragma once

#include "dataplane/session/session.h"

namespace switchyard {

class Shard;

class Throttles {
 public:
  explicit Throttles(Shard& shard) : shard_(shard) {}

  // Call when a session has a new ACL context.
  void configure(Session& session);
  // Call for each publish of a session that has a throttle.
  void charge(Session& session);
  void release(Session& session);

 private:
  Shard& shard_;
};

}  // namespace switchyard
