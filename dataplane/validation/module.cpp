#include "dataplane/validation/module.h"

#include "dataplane/persistence/module.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

ValidationModule::ValidationModule(Runtime& runtime, PersistenceModule& persistence)
    : validation(runtime), payload_checks(runtime, validation),
      quarantine(runtime, persistence.commits, persistence.state_log) {
  runtime.tasks.context.add(validation, payload_checks, quarantine);

  persistence.recovery.hooks.add({.install = [this, &events = *runtime.fabric.settings.events] {
    validation.learn(events, catalog::governing(events));
    validation.change_routes();
  }});
}

}  // namespace switchyard
