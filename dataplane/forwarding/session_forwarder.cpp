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

// Without its lease a node is sure of no filter, since leaders no longer wait for it.
bool SessionForwarder::forward(const Run& run, Routes routes, const AckToken& token) {
  const bool must_arrive = run.qos() != mqtt::Qos::at_most_once || token.transaction != 0;
  if (must_arrive && !(knows_routes() && is_idle())) [[unlikely]] {
    postpone(run, token);
    return false;
  }
  forward_now(run, routes, token);
  return true;
}

void SessionForwarder::forward_now(const Run& run, Routes routes, const AckToken& token) {
  PartitionSet wanted = 0;
  for (const matcher::Value value : routes) {
    if (const RouteAddress route(value); route.kind() == RouteKind::partition)
      wanted |= PartitionSet{1} << route.partition();
  }
  if (wanted == 0) return;
  const bool is_of_this_node =
      !token.publisher.id && is_system_topic(fields_of(run.packets, run.version).topic);
  for (; wanted != 0; wanted &= wanted - 1) {
    const auto partition = static_cast<std::uint8_t>(std::countr_zero(wanted));
    if (is_of_this_node &&
        peers_.metadata().leader_of(ReplicaGroup::of_sessions(partition)) != peers_.self)
      continue;
    runtime_.acks.expect(token);
    send(partition, 0, run, token, {});
  }
}

// An aggregator takes the results, since a publisher's session may end meanwhile.
void SessionForwarder::postpone(const Run& run, const AckToken& token) {
  runtime_.acks.expect(token);
  const bool needs_aggregator =
      token.awaits_results() && (token.transaction == 0 || token.is_aggregated());
  postponed_.push_back({Buffer(runtime_.pool, run.packets), run.version,
                        needs_aggregator ? runtime_.aggregators.open(token) : token, runtime_.now});
  runtime_.backpressure.hold(held_, token.publisher);
}

void SessionForwarder::resume(const Postponed& postponed) {
  for (Bytes packets = postponed.packets.bytes(); !packets.empty();) {
    const Run one{mqtt::take_frame(packets).packet, 1, postponed.version};
    const Routes routes = runtime_.routes_of(fields_of(one.packets, one.version).topic);
    routes_.assign(routes.begin(), routes.end());
    forward_now(one, routes_, postponed.token);
    std::erase_if(routes_, [](matcher::Value value) {
      return RouteAddress(value).kind() != RouteKind::group;
    });
    router_.route_here(one, routes_, {PublishSource::accepted}, postponed.token);
  }
  runtime_.acks.report(postponed.token, kNoRecipient);
}

// Others have had the message, so its publisher is disconnected rather than refused.
std::size_t SessionForwarder::step() {
  constexpr std::size_t kRunsATurn = 256;
  std::size_t work = 0;
  for (; !is_idle() && work < kRunsATurn; postponed_.pop_front(), ++work) {
    const Postponed& first = postponed_.front();
    if (knows_routes()) {
      resume(first);
    } else if (runtime_.now - first.since >= Producers::kLongestWait &&
               first.token.can_be_refused() && first.token.transaction == 0) {
      runtime_.stats[DropCause::partition_unavailable].add();
      runtime_.acks.report(
          first.token,
          {kInDoubt.reason, "this node has not heard from every session partition for 15 seconds"});
    } else {
      break;
    }
  }
  if (is_idle()) runtime_.backpressure.release(held_);
  return work;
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
