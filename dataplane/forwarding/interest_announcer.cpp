#include "dataplane/forwarding/interest_announcer.h"

namespace switchyard::cluster {

namespace {

constexpr std::size_t kRecountAhead = kMiB;
constexpr std::size_t kRecountedATurn = 4096;

static_assert(frame::Origin::kOwn == kNoPartition);

}  // namespace

// This node's own publishers reach a partition as the others' do.
NodeSet InterestAnnouncer::audience() const {
  if (is_own()) return peers_.connected();
  return origin_.epoch != 0 ? peers_.connected() | NodeSet::of(peers_.self) : NodeSet();
}

void InterestAnnouncer::begin(std::uint32_t epoch) {
  origin_.epoch = epoch;
  audiences_ = {};
  for (const NodeId node : audience()) note_connected(node);
}

void InterestAnnouncer::tell(NodeId node, const Route& route, bool is_open) {
  if (route.partition() != origin_.partition) return;
  if (route.kind() == (is_own() ? RouteKind::subscribers : RouteKind::durable)) {
    peers_.call(node, frame::Interest{origin_, is_open}, route.name());
  } else if (route.kind() == (is_own() ? RouteKind::group : RouteKind::members)) {
    peers_.call(
        node,
        frame::Members{origin_, is_own() ? Groups::own_members(route) : route.sharing->counts},
        route.name());
  }
}

void InterestAnnouncer::announce(const Route& route, bool is_open) {
  ++ticket_;
  for (const NodeId node : audience()) {
    if (RouteTable::id_of(route).index < audiences_[node].recount.value_or(UINT32_MAX))
      tell(node, route, is_open);
  }
}

// A partition waits for every live node, however long it takes, since each acknowledges publishes
// by the filters that it knows. A clean session does without a node that is out of reach, and is
// disconnected when that is back.
bool InterestAnnouncer::has_announced(std::uint64_t ticket) const {
  if (ticket == 0 || !recovery_.has_restored()) return true;
  const NodeSet awaited =
      is_own() ? peers_.awaited() : peers_.metadata().live | NodeSet::of(peers_.self);
  for (const NodeId node : awaited) {
    if (audiences_[node].synced >= ticket) continue;
    has_work_ |= ticket > wanted_;
    wanted_ = std::max(wanted_, ticket);
    return false;
  }
  if (is_own()) gaps_.note_unheard(peers_.metadata().known - awaited - NodeSet::of(peers_.self));
  return true;
}

void InterestAnnouncer::note_connected(NodeId node) {
  if (!audience().contains(node)) return;
  audiences_[node] = {.recount = 0};
  peers_.call(node, frame::Recount{origin_});
  has_work_ = true;
}

void InterestAnnouncer::receive(NodeId node, const frame::Synced& synced) {
  Audience& audience = audiences_[node];
  if (synced.origin.epoch != origin_.epoch) return;
  if (is_own() && audience.synced == 0) gaps_.note_heard(node, synced.was_serving != 0);
  audience.synced = std::max(audience.synced, std::min(synced.ticket, audience.asked));
  has_work_ = true;
}

void InterestAnnouncer::sync(NodeId node, bool ends_recount) {
  Audience& audience = audiences_[node];
  audience.asked = ticket_;
  audience.lease = peers_.metadata().leases[node];
  peers_.call(node, frame::Sync{origin_, ticket_, audience.lease, ends_recount});
}

// False while the node has yet to take what it has been sent.
bool InterestAnnouncer::recount_some(NodeId node) {
  const auto has_room = [&] {
    return node == peers_.self ? !runtime_.outbox.is_congested()
                               : peers_.to(node).unsent_bytes() <= kRecountAhead;
  };
  if (!has_room()) return false;
  std::optional<std::uint32_t>& next = audiences_[node].recount;
  std::size_t count = 0;
  const bool is_over = routes_.visit_some(*next, [&](const Route& route) {
    tell(node, route, true);
    return ++count < kRecountedATurn && (route.partition() != origin_.partition || has_room());
  });
  if (is_over) {
    next.reset();
    sync(node, true);
  }
  return true;
}

// A node is asked for one ticket at a time, so that many subscriptions share a round trip.
std::size_t InterestAnnouncer::step() {
  std::size_t work = 0;
  for (const NodeId node : is_held_ ? NodeSet() : audience()) {
    const Audience& audience = audiences_[node];
    if (audience.recount) {
      has_work_ = true;
      work += recount_some(node) ? 1 : 0;
    } else if ((audience.asked == audience.synced && audience.asked < wanted_) ||
               (!is_own() && audience.lease != peers_.metadata().leases[node])) {
      sync(node, false);
    }
  }
  return work;
}

Announcers::Announcers(Runtime& runtime, Recovery& recovery, RouteTable& routes, PeerRpc& peers,
                       Gaps& gaps) {
  const auto add = [&](std::uint32_t partition) {
    all_.try_emplace(partition, runtime, recovery, routes, peers, gaps, partition, has_work_);
  };
  add(kNoPartition);
  for (std::uint32_t partition = runtime.index; partition < peers.metadata().session_partitions;
       partition += runtime.fabric.shards())
    add(partition);
}

void Announcers::note_connected(NodeId node) {
  for (auto& [partition, announcer] : all_) announcer.note_connected(node);
}

void Announcers::receive(NodeId node, const frame::Synced& synced) {
  if (const auto found = all_.find(synced.origin.partition); found != all_.end())
    found->second.receive(node, synced);
}

std::size_t Announcers::advance() {
  if (!std::exchange(has_work_, false)) return 0;
  std::size_t work = 0;
  for (auto& [partition, announcer] : all_) work += announcer.step();
  return work;
}

}  // namespace switchyard::cluster
