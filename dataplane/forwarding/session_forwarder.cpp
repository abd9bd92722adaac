#include "dataplane/forwarding/session_forwarder.h"

#include "dataplane/cluster/session_entries.h"

namespace switchyard::cluster {

void SessionForwarder::begin_turn() {
  has_lease_ = peers_.may_lead();
  const std::int64_t lease = peers_.lease();
  if (std::exchange(checked_under_, lease) != lease) unknown_ = all();
  for (PartitionSet left = lease != 0 ? unknown_ : 0; left != 0; left &= left - 1) {
    const int partition = std::countr_zero(left);
    if (peers_.node_state.routes_known_under[partition].load(std::memory_order_acquire) == lease)
      unknown_ &= ~(PartitionSet{1} << partition);
  }
}

// A partition whose filters are not known for sure gets everything, and its leader decides. Without
// its lease this node knows none for sure, since leaders no longer wait for it.
void SessionForwarder::forward(const Run& run, Routes routes, const AckToken& token) {
  PartitionSet wanted = 0;
  for (const matcher::Value value : routes) {
    if (const RouteAddress route(value); route.kind() == RouteKind::partition)
      wanted |= PartitionSet{1} << route.partition();
  }
  const PartitionSet unknown =
      has_lease_ || run.qos() == mqtt::Qos::at_most_once ? unknown_ : all();
  if ((wanted | unknown) == 0) return;
  const bool is_of_this_node =
      !token.publisher.id && is_system_topic(fields_of(run.packets, run.version).topic);
  for (wanted |= is_of_this_node ? 0 : unknown; wanted != 0; wanted &= wanted - 1) {
    const auto partition = static_cast<std::uint8_t>(std::countr_zero(wanted));
    if (is_of_this_node &&
        peers_.metadata().leader_of(ReplicaGroup::of_sessions(partition)) != peers_.self)
      continue;
    runtime_.acks.expect(token);
    send(partition, 0, run, token, {});
  }
}

void SessionForwarder::send(std::uint8_t partition, durable::Recipient group, const Run& run,
                            const AckToken& token, Tried tried) {
  const ReplicaGroup to = ReplicaGroup::of_sessions(partition);
  const bool is_promised =
      token.transaction != 0 || (run.qos() != mqtt::Qos::at_most_once && !token.can_be_refused());
  if (!is_promised && run.qos() == mqtt::Qos::at_most_once && !producers_.reaches_leader(to)) {
    runtime_.stats[DropCause::node_unreachable].add(run.count);
    return runtime_.acks.report(token, kNoRecipient);
  }
  if (!is_promised && run.packets.size() > runtime_.pool.room() + kKiB) {
    runtime_.stats[DropCause::partition_unavailable].add(run.count);
    return runtime_.acks.report(token,
                                {mqtt::Reason::quota_exceeded,
                                 "the broker has no memory for a persistent session's messages"});
  }

  const Session* const publisher =
      token.publisher.shard == runtime_.index ? sessions_.find(token.publisher) : nullptr;
  const Bytes client_id = publisher != nullptr && partition_of(*publisher) == partition &&
                                  publisher->persistent->has_no_local
                              ? publisher->client_id.bytes()
                              : Bytes();
  entry::Messages messages{entry::Messages::kNoWaiter,
                           static_cast<std::uint16_t>(client_id.size()),
                           static_cast<std::uint8_t>(run.count),
                           run.version,
                           token.depth,
                           token.can_be_refused()};
  entry::Context context{
      .group = group, .tried_nodes = tried.nodes.bits(), .tried_partitions = tried.partitions};
  if (token.may_be_repeated()) {
    context.transaction = token.transaction;
    context.settled = transactions_.first_unsettled(token);
  }
  const bool has_context = group != 0 || token.may_be_repeated();
  using durable::record::put_record, durable::record::size_of;
  const Producers::Place place = producers_.extend(
      to, (has_context ? size_of(context) : 0) + size_of(messages, client_id, run.packets),
      run.count, token, is_promised);
  if (token.awaits_results()) messages.waiter = place.waiter;
  put_record(has_context ? put_record(place.bytes, context) : place.bytes, messages, client_id,
             run.packets);
}

}  // namespace switchyard::cluster
