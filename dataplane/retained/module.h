// The retained messages whose topics this shard owns. One shard's thread only.
#pragma once

#include "dataplane/retained/retained.h"

namespace switchyard {

struct RetainedModule {
  RetainedModule(Runtime& runtime, PersistenceModule& persistence, RoutingModule& routing);

  Retained retained;
};

}  // namespace switchyard
