#include "dataplane/connections/module.h"

#include "dataplane/persistence/module.h"

namespace switchyard {

ConnectionModule::ConnectionModule(Runtime& runtime, io::Transport& transport,
                                   PersistenceModule& persistence)
    : connections(runtime, transport, sender), sender(runtime, transport, connections) {
  runtime.tasks.context.add(connections, sender, transport);

  runtime.inbox.set_receiver<record::Handover>(connections);
  runtime.set_timer_handler(TimerKind::accept,
                            [this](std::uint32_t) { connections.resume_accepting(); });
  runtime.set_timer_handler(TimerKind::connection,
                            [this](std::uint32_t index) { connections.on_timer(index); });
  persistence.recovery.hooks.add({.begin_serving = [this] { connections.resume_accepting(); }});
}

}  // namespace switchyard
