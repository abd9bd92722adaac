#include "dataplane/forwarding/interest_announcer.h"

namespace switchyard::cluster {

namespace {

constexpr std::size_t kRecountAhead = kMiB;

}  // namespace

void InterestAnnouncer::tell(PeerConnection& peer, const Route& route, bool is_open) {
  if (route.kind() == RouteKind::group)
    return peer.send(frame::Members{Groups::own_members(route)}, route.name());
  if (is_for_subscribers(route.kind()))
    peer.send(frame::Interest{is_open, route.kind() == RouteKind::durable}, route.name());
}

void InterestAnnouncer::announce(const Route& route, bool is_open) {
  ++ticket_;
  for (const NodeId node : peers_.connected()) {
    if (RouteTable::id_of(route).index < audiences_[node].recount.value_or(UINT32_MAX))
      tell(peers_.to(node), route, is_open);
  }
}

bool InterestAnnouncer::has_announced(std::uint64_t ticket) const {
  if (ticket == 0 || !recovery_.has_restored()) return true;
  for (const NodeId node : peers_.awaited()) {
    if (audiences_[node].synced >= ticket) continue;
    has_work_ |= ticket > wanted_;
    wanted_ = std::max(wanted_, ticket);
    return false;
  }
  return true;
}

void InterestAnnouncer::note_connected(NodeId node) {
  audiences_[node] = {.recount = 0};
  peers_.to(node).send(frame::Recount{});
  has_work_ = true;
}

void InterestAnnouncer::receive(NodeId node, const frame::Synced& synced) {
  audiences_[node].synced = std::min(synced.ticket, audiences_[node].asked);
  has_work_ = true;
}

// One `Sync` is out at a time, since their answers could overtake each other.
std::size_t InterestAnnouncer::advance() {
  if (!std::exchange(has_work_, false)) return 0;
  std::size_t work = 0;
  for (const NodeId node : peers_.connected()) {
    Audience& audience = audiences_[node];
    PeerConnection& peer = peers_.to(node);
    if (!audience.recount) {
      if (audience.asked == audience.synced && audience.asked < wanted_)
        peer.send(frame::Sync{audience.asked = ticket_, 0});
      continue;
    }
    has_work_ = true;
    if (peer.unsent_bytes() > kRecountAhead) continue;
    ++work;
    const bool is_over = routes_.visit_some(*audience.recount, [&](const Route& route) {
      tell(peer, route, true);
      return peer.unsent_bytes() <= kRecountAhead;
    });
    if (!is_over) continue;
    audience.recount.reset();
    peer.send(frame::Sync{audience.asked = ticket_, 1});
  }
  return work;
}

}  // namespace switchyard::cluster
