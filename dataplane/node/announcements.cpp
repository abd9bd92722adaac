#include "dataplane/node/announcements.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

constexpr std::size_t kRecountAhead = kMiB;

}  // namespace

void Announcements::tell(Trunk& trunk, const Route& route, bool is_open) {
  if (route.kind() == RouteKind::group)
    return trunk.send(frame::Members{Groups::own_members(route)}, route.name());
  if (is_for_subscribers(route.kind()))
    trunk.send(frame::Want{is_open, route.kind() == RouteKind::durable}, route.name());
}

void Announcements::announce(const Route& route, bool is_open) {
  ++ticket_;
  for (const NodeId node : agent_.switchboard.connected()) {
    if (RouteTable::id_of(route).index < audiences_[node].recount.value_or(UINT32_MAX))
      tell(agent_.switchboard.to(node), route, is_open);
  }
}

bool Announcements::has_announced(std::uint64_t ticket) const {
  if (ticket == 0 || !shard_.recovery.has_restored()) return true;
  for (const NodeId node : agent_.switchboard.awaited()) {
    if (audiences_[node].synced >= ticket) continue;
    has_work_ |= ticket > wanted_;
    wanted_ = std::max(wanted_, ticket);
    return false;
  }
  return true;
}

void Announcements::note_connected(NodeId node) {
  audiences_[node] = {.recount = 0};
  agent_.switchboard.to(node).send(frame::Recount{});
  has_work_ = true;
}

void Announcements::receive(NodeId node, const frame::Synced& synced) {
  audiences_[node].synced = std::min(synced.ticket, audiences_[node].asked);
  has_work_ = true;
}

// One `Sync` is out at a time, since their answers could overtake each other.
std::size_t Announcements::advance() {
  if (!std::exchange(has_work_, false)) return 0;
  std::size_t work = 0;
  for (const NodeId node : agent_.switchboard.connected()) {
    Audience& audience = audiences_[node];
    Trunk& trunk = agent_.switchboard.to(node);
    if (!audience.recount) {
      if (audience.asked == audience.synced && audience.asked < wanted_)
        trunk.send(frame::Sync{audience.asked = ticket_, 0});
      continue;
    }
    has_work_ = true;
    if (trunk.unsent_bytes() > kRecountAhead) continue;
    ++work;
    const bool is_over = shard_.routes.visit_some(*audience.recount, [&](const Route& route) {
      tell(trunk, route, true);
      return trunk.unsent_bytes() <= kRecountAhead;
    });
    if (!is_over) continue;
    audience.recount.reset();
    trunk.send(frame::Sync{audience.asked = ticket_, 1});
  }
  return work;
}

}  // namespace switchyard::node
