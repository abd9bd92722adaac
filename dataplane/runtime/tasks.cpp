#include "dataplane/runtime/tasks.h"

#include "dataplane/runtime/runtime.h"

namespace switchyard {

Task until_routed(Task change) {
  return [change = std::move(change),
          ticket = std::optional<Outbox::Ticket>()](Runtime& runtime) mutable {
    if (!ticket) {
      change(runtime.tasks.context);
      ticket = runtime.outbox.last_route_change();
    }
    return runtime.outbox.is_done(*ticket) ? Progress::done : Progress::waiting;
  };
}

std::size_t Tasks::step() {
  mailbox_.take_all(active_);
  std::size_t work = 0;
  std::erase_if(active_, [&](Task& task) {
    const Progress progress = task(context);
    if (progress != Progress::waiting) ++work;
    return progress == Progress::done;
  });
  return work;
}

void Tasks::abandon() {
  mailbox_.close();
  active_.clear();
}

}  // namespace switchyard
