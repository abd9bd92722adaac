#include "dataplane/node/repairs.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

constexpr std::size_t kValuesATurn = 1024;

}  // namespace

void Repairs::note_death(NodeId dead) {
  for (const NodeId node : agent_.switchboard.connected() - NodeSet::of(dead)) {
    const bool is_walking = walks_.contains(node);
    walks_[node] =
        is_walking ? Walk{} : Walk{{}, dead, shard_.runtime.now - std::chrono::minutes(5)};
  }
}

// True at the end.
bool Repairs::step(NodeId node, Walk& walk) {
  std::size_t count = 0;
  return shard_.retaining.retained.store().visit_some(
      walk.from, [&](Bytes topic, const Message& message, Stamp stamp) {
        if (walk.stamper == cluster::kNoNode ||
            (stamp.shard >> 10 == walk.stamper && stamp.clock >= walk.since)) {
          const bool is_value = message && !message.has_expired(shard_.runtime.now);
          const Message value = is_value ? message : shard_.retaining.retained.removal_of(topic);
          agent_.crossings.send_value(
              node, {value.packet_at(shard_.runtime.now), 1, value.version()}, stamp);
        }
        return ++count < kValuesATurn && agent_.crossings.has_room(node);
      });
}

std::size_t Repairs::advance() {
  std::size_t work = 0;
  for (auto next = walks_.begin(); next != walks_.end();) {
    const auto each = next++;
    const NodeId node = each->first;
    if (agent_.switchboard.connected().contains(node)) {
      if (!agent_.crossings.has_room(node)) continue;
      ++work;
      if (!step(node, each->second)) continue;
      agent_.switchboard.to(node).send(frame::Ready{});
    }
    walks_.erase(each);
  }
  return work;
}

}  // namespace switchyard::node
