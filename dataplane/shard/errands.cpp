#include "dataplane/shard/errands.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

Task command::change_routes(std::function<void(Shard&)> change) {
  return
      [change = std::move(change), ticket = std::optional<Outbox::Ticket>()](Shard& shard) mutable {
        if (!ticket) {
          change(shard);
          ticket = shard.outbox.last_route_change();
        }
        return shard.outbox.is_done(*ticket) ? Progress::done : Progress::waiting;
      };
}

Tasks::Tasks(Shard& shard) : shard_(shard), mailbox_(shard.fabric.port(shard.index).tasks) {}

std::size_t Tasks::step() {
  mailbox_.take_all(active_);
  std::size_t work = 0;
  std::erase_if(active_, [&](Task& task) {
    const Progress progress = task(shard_);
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
