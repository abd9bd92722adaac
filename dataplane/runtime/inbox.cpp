#include "dataplane/runtime/inbox.h"

#include <algorithm>

namespace switchyard {

Inbox::Inbox(Fabric& fabric, ShardIndex index) {
  for (const LaneKind kind : {LaneKind::commands, LaneKind::messages}) {
    for (ShardIndex from = 0; from < fabric.shards(); ++from)
      lanes_.push_back({&fabric.lane(kind, from, index), from});
  }
}

void Inbox::set_handler(record::Kind kind, Handler handler) {
  Handler& slot = handlers_[static_cast<std::size_t>(kind)];
  SWITCHYARD_ASSERT(!slot);
  slot = std::move(handler);
}

std::size_t Inbox::drain() {
  std::size_t work = 0;
  for (const IncomingLane incoming : lanes_) {
    work += incoming.lane->drain([&](Bytes bytes) {
      const Handler& handler =
          handlers_[static_cast<std::size_t>(record::take<record::Kind>(bytes))];
      SWITCHYARD_ASSERT(handler);
      handler(bytes, incoming.shard);
    });
  }
  return work;
}

bool Inbox::has_records() const {
  return std::ranges::any_of(lanes_, [](IncomingLane each) { return each.lane->has_records(); });
}

}  // namespace switchyard
