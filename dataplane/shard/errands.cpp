#include "dataplane/shard/errands.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

Errand order::change_routes(std::function<void(Shard&)> change) {
  return
      [change = std::move(change), ticket = std::optional<Outbox::Ticket>()](Shard& shard) mutable {
        if (!ticket) {
          change(shard);
          ticket = shard.outbox.last_route_change();
        }
        return shard.outbox.is_done(*ticket) ? Progress::done : Progress::waiting;
      };
}

Errands::Errands(Shard& shard) : shard_(shard), mailbox_(shard.fabric.port(shard.index).errands) {}

std::size_t Errands::step() {
  mailbox_.take_all(active_);
  std::size_t work = 0;
  std::erase_if(active_, [&](Errand& errand) {
    const Progress progress = errand(shard_);
    if (progress != Progress::waiting) ++work;
    return progress == Progress::done;
  });
  return work;
}

void Errands::abandon() {
  mailbox_.close();
  active_.clear();
}

}  // namespace switchyard
