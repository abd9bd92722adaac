#include "dataplane/runtime/inbox.h"

#include <algorithm>

namespace switchyard {

void Inbox::set_handler(record::Kind kind, Handler handler) {
  Handler& slot = handlers_[static_cast<std::size_t>(kind)];
  SWITCHYARD_ASSERT(!slot);
  slot = std::move(handler);
}

std::size_t Inbox::drain() {
  std::size_t work = 0;
  for (const LaneKind kind : {LaneKind::commands, LaneKind::messages}) {
    senders_[static_cast<std::size_t>(kind)].take([&](std::size_t from) {
      work += fabric_.lane(kind, from, index_).drain([&](Bytes bytes) {
        const Handler& handler =
            handlers_[static_cast<std::size_t>(record::take<record::Kind>(bytes))];
        SWITCHYARD_ASSERT(handler);
        handler(bytes, static_cast<ShardIndex>(from));
      });
    });
  }
  return work;
}

bool Inbox::has_records() const { return std::ranges::any_of(senders_, &FlagSet::any); }

}  // namespace switchyard
