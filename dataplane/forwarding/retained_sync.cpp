#include "dataplane/forwarding/retained_sync.h"

namespace switchyard::cluster {

namespace {

constexpr std::size_t kValuesATurn = 1024;

}  // namespace

void RetainedSync::note_metadata(const ClusterMetadata& before) {
  for (const NodeId dead :
       before.live - peers_.metadata().live_since(before) - NodeSet::of(peers_.self)) {
    for (const NodeId node : peers_.connected() - NodeSet::of(dead)) {
      const bool is_walking = walks_.contains(node);
      walks_[node] = is_walking ? Walk{} : Walk{{}, dead, runtime_.now - std::chrono::minutes(5)};
    }
  }
}

// True at the end.
bool RetainedSync::step(NodeId node, Walk& walk) {
  std::size_t count = 0;
  return retained_.store().visit_some(
      walk.from, [&](Bytes topic, const Message& message, Stamp stamp) {
        if (walk.stamper == kNoNode ||
            (stamp.shard >> 10 == walk.stamper && stamp.clock >= walk.since)) {
          const bool is_value = message && !message.has_expired(runtime_.now);
          const Message value = is_value ? message : retained_.removal_of(topic);
          forwarder_.send_value(node, {value.packet_at(runtime_.now), 1, value.version()}, stamp);
        }
        return ++count < kValuesATurn && forwarder_.has_room(node);
      });
}

std::size_t RetainedSync::advance() {
  std::size_t work = 0;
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
