// What a shard does for operators and the links: watches, $SYS, and the tasks that the control
// plane posts. One shard's thread only.
#pragma once

#include "dataplane/admin/system_topics.h"
#include "dataplane/admin/watches.h"

namespace switchyard {

struct AdminModule {
  AdminModule(Runtime& runtime, RoutingModule& routing);

  Watches watches;
  SystemTopics system_topics;
};

}  // namespace switchyard
