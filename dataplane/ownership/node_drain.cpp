#include "dataplane/ownership/node_drain.h"

#include "dataplane/ownership/session_exports.h"

namespace switchyard::cluster {

namespace {

constexpr std::uint64_t kTicksToShed = 200;

}  // namespace

void NodeDrain::tick() {
  std::vector<NodeId> successors;
  for (const NodeId node : (peers_.connected() & peers_.others()) - peers_.metadata().draining)
    successors.push_back(node);
  if (!peers_.is_draining() || !recovery_.is_over() || successors.empty()) {
    each_tick_ = 0;
    return;
  }
  each_tick_ = std::max(each_tick_, 1 + runtime_.stats[Stat::sessions].get() / kTicksToShed);
  std::uint64_t left = each_tick_;
  const auto shed = [&](Session& session) {
    if (access::is_own_user(session.acl.user())) return true;
    if (Connection* const connection = session.open_connection()) {
      connections_.close(*connection, CloseCause::node_draining,
                         "this node is being drained: connect to another");
    } else if (SessionExports::can_leave(session)) {
      peers_.call(successors[turn_++ % successors.size()],
                  frame::MoveOffer{session_log_.describe(session).disconnected_at},
                  session.client_id.bytes());
    }
    return --left != 0;
  };
  while (left != 0) {
    if (!sessions_.visit_some(next_session_, shed)) continue;
    next_session_ = 0;
    break;
  }
}

}  // namespace switchyard::cluster
