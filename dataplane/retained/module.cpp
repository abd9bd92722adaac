#include "dataplane/retained/module.h"

#include "dataplane/persistence/module.h"
#include "dataplane/routing/module.h"

namespace switchyard {

RetainedModule::RetainedModule(Runtime& runtime, PersistenceModule& persistence,
                               RoutingModule& routing)
    : retained(runtime, persistence.commits, persistence.state_log, persistence.receipts,
               routing.forwarding, routing.authors) {
  runtime.tasks.context.add(retained);

  routing.router.set_retained_sink(std::bind_front(&Retained::keep, &retained),
                                   std::bind_front(&Retained::prefetch, &retained));
  runtime.inbox.set_receiver<record::Retain>(retained);
  runtime.inbox.set_handler(record::Kind::scan_request,
                            std::bind_front(&Retained::defer_scan, &retained));
  runtime.hooks.add({.each_second = [this] { retained.sweep(); }});
  persistence.recovery.hooks.add({.restore = [this](durable::RecoveredShard& recovered) {
    retained.restore(recovered.state);
  }});
  persistence.snapshots.add_writer(
      [this, next = std::string()](const Snapshots::HasTime& has_time) mutable {
        return retained.write_some(next, has_time);
      });
}

}  // namespace switchyard
