#include "dataplane/backlog/module.h"

#include "dataplane/persistence/module.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

BacklogModule::BacklogModule(Runtime& runtime, PersistenceModule& persistence)
    : payload_logs(runtime, persistence.commits, persistence.state_log, backlog_logs),
      backlog_logs(runtime, persistence.commits, persistence.state_log, payload_logs,
                   backlog_reader),
      backlog_reader(runtime, persistence.commits, persistence.state_log, payload_logs) {
  runtime.hooks.add({.each_second = [this] {
    backlog_reader.sweep();
    payload_logs.sweep();
  }});
  persistence.recovery.hooks.add({.restore = [this](durable::RecoveredShard& recovered) {
    payload_logs.restore(std::exchange(recovered.payload_logs, {}));
  }});
}

}  // namespace switchyard
