// The logs to which sessions' queues spill when they outgrow their memory. One shard's thread only.
#pragma once

#include "dataplane/backlog/backlog_logs.h"
#include "dataplane/backlog/payload_logs.h"

namespace switchyard {

struct BacklogModule {
  BacklogModule(Runtime& runtime, PersistenceModule& persistence);

  PayloadLogs payload_logs;
  BacklogLogs backlog_logs;
  BacklogReader backlog_reader;
};

}  // namespace switchyard
