#include "dataplane/ownership/node_drain.h"

namespace switchyard::cluster {

namespace {

constexpr std::size_t kTicksToShed = 200;

}  // namespace

bool NodeDrain::shed(Connection& connection) {
  if (connection.arrival.is_own || connection.arrival.is_relayed) return false;
  if (connection.phase == Connection::Phase::relaying) {
    relays_.leave(connection, CloseCause::node_draining);
  } else if (!connection.is_open()) {
    return false;
  } else if (connection.session->persistent) {
    handovers_.close(*connection.session, CloseCause::node_draining);
  } else {
    connections_.close(connection, CloseCause::node_draining, kDrainingDetail);
  }
  return true;
}

void NodeDrain::tick() {
  if (!peers_.is_draining() ||
      ((peers_.connected() & peers_.others()) - peers_.metadata().draining).empty()) {
    each_tick_ = 0;
    return;
  }
  each_tick_ = std::max(each_tick_, 1 + connections_.all().size() / kTicksToShed);
  std::size_t left = each_tick_;
  const auto visit = [&](Connection& connection) { return !shed(connection) || --left != 0; };
  while (left != 0) {
    if (!connections_.all().visit_some(next_connection_, visit)) continue;
    next_connection_ = 0;
    break;
  }
}

}  // namespace switchyard::cluster
