#include "dataplane/node/shedding.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

constexpr std::uint64_t kTicksToShed = 200;

}  // namespace

void Shedding::tick() {
  std::vector<NodeId> heirs;
  for (const NodeId node :
       (agent_.switchboard.connected() & agent_.others()) - agent_.chart().draining)
    heirs.push_back(node);
  if (!agent_.is_draining() || !shard_.recovery.is_over() || heirs.empty()) {
    each_tick_ = 0;
    return;
  }
  each_tick_ = std::max(each_tick_, 1 + shard_.stats[Stat::sessions].get() / kTicksToShed);
  std::uint64_t left = each_tick_;
  const auto shed = [&](Session& session) {
    if (access::is_own_user(session.acl.user())) return true;
    if (Connection* const connection = session.open_connection()) {
      shard_.connections.close(*connection, CloseCause::node_draining,
                               "this node is being drained: connect to another");
    } else if (Departures::can_leave(session)) {
      agent_.switchboard.call(heirs[turn_++ % heirs.size()],
                              frame::Adopt{shard_.state_log.describe(session).disconnected_at},
                              session.client_id.bytes());
    }
    return --left != 0;
  };
  while (left != 0) {
    if (!shard_.sessions.visit_some(next_session_, shed)) continue;
    next_session_ = 0;
    break;
  }
}

}  // namespace switchyard::node
