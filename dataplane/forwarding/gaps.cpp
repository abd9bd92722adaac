#include "dataplane/forwarding/gaps.h"

namespace switchyard::cluster {

void Gaps::note_unheard(NodeSet nodes) {
  for (const NodeId node : nodes) unheard_since_.try_emplace(node, runtime_.now);
}

void Gaps::note_heard(NodeId node, bool was_serving) {
  if (const auto since = unheard_since_.extract(node); since && was_serving)
    disconnect(since.mapped());
}

void Gaps::receive(const Caller& caller, const frame::Missed& missed) {
  if (missed.incarnation != peers_.node_state.incarnation) return;
  if (missed.is_passed_on != 0) return disconnect({});
  const frame::Head passed(frame::Missed{missed.incarnation, 1}, 0);
  for (ShardIndex shard = 0; shard < runtime_.fabric.shards(); ++shard) {
    if (shard != runtime_.index)
      runtime_.outbox.send(shard, PeerRecord{PeerRecord::Is::request, caller}, passed.bytes());
  }
  disconnect({});
}

void Gaps::disconnect(Instant subscribed_since) {
  connections_.all().for_each([&](Connection& connection) {
    const Session* const session = connection.session;
    if (session != nullptr && !session->persistent && session->subscriptions.size() != 0 &&
        session->subscribed_at >= subscribed_since)
      connections_.close(connection, CloseCause::session_unavailable,
                         "it may have missed messages from another node");
  });
}

}  // namespace switchyard::cluster
