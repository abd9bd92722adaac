#include "dataplane/forwarding/retained_sync.h"

namespace switchyard::cluster {

namespace {

constexpr std::size_t kValuesATurn = 1024;
constexpr Duration kMarkPeriod = std::chrono::seconds(1);

}  // namespace

RetainedSync::RetainedSync(Runtime& runtime, Commits& commits, Retained& retained, PeerRpc& peers,
                           Forwarder& forwarder)
    : runtime_(runtime), retained_(retained), peers_(peers), forwarder_(forwarder),
      horizon_(runtime, commits, retained, peers) {
  peers.set_receiver<frame::RetainedMark>(horizon_);
}

// What this shard could not send meanwhile may belong to any shard, so they all send theirs again.
void RetainedSync::note_connected(NodeId node) {
  ++peers_.node_state.retained.gaps[node];
  resync_if_due(node);
}

void RetainedSync::resync_if_due(NodeId node) {
  const RetainedProgress& progress = peers_.node_state.retained;
  const Covered due{progress.gaps[node].load(), progress.asked_by[node].load()};
  // A node that keeps asking must not keep a walk from its end.
  if (due.gaps == covered_[node].gaps &&
      (due.asked == covered_[node].asked || walks_.contains(node)))
    return;
  covered_[node] = due;
  walks_[node] = {};
}

void RetainedSync::note_metadata(const ClusterMetadata& before) {
  const NodeSet dead =
      before.live - peers_.metadata().live_since(before) - NodeSet::of(peers_.self);
  if (dead.empty()) return;
  for (const NodeId node : dead) departed_[node] = horizon_.now();
  for (const NodeId node : peers_.connected())
    walks_.try_emplace(node, Walk{{}, false}).first->second.from.clear();
}

// A node that has died may also have been passing on the values of one that died before it.
bool RetainedSync::may_be_missed(Stamp stamp) const {
  return departed_[stamp.shard >> 10] >= horizon_.time() &&
         retained_.portable(stamp).nanoseconds >= horizon_.time();
}

void RetainedSync::tick() {
  for (const NodeId node : peers_.connected()) resync_if_due(node);
  if (runtime_.now < next_mark_) return;
  next_mark_ = runtime_.now + kMarkPeriod;
  horizon_.step();
  for (const NodeId node : peers_.connected()) {
    if (!walks_.contains(node)) peers_.to(node).send(horizon_.mark(covered_[node].asked));
  }
}

// True at the end.
bool RetainedSync::step(NodeId node, Walk& walk) {
  std::size_t count = 0;
  return retained_.store().visit_some(
      walk.from, [&](Bytes topic, const Message& message, Stamp stamp) {
        if (walk.is_whole || may_be_missed(stamp)) {
          const bool is_value = message && !message.has_expired(runtime_.now);
          const Message value = is_value ? message : retained_.removal_of(topic);
          forwarder_.send_value(node, {value.packet_at(runtime_.now), 1, value.version()}, stamp);
        }
        return ++count < kValuesATurn && forwarder_.has_room(node);
      });
}

std::size_t RetainedSync::advance() {
  std::size_t work = retained_.forget_some();
  for (auto next = walks_.begin(); next != walks_.end();) {
    const auto each = next++;
    const NodeId node = each->first;
    if (peers_.connected().contains(node)) {
      if (!forwarder_.has_room(node)) continue;
      ++work;
      if (!step(node, each->second)) continue;
      peers_.to(node).send(frame::Ready{});
    }
    walks_.erase(each);
  }
  return work;
}

}  // namespace switchyard::cluster
