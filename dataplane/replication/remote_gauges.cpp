#include "dataplane/replication/remote_gauges.h"

namespace switchyard::cluster {

namespace {

template <typename Gauge, std::size_t kCount>
void add_gauge(std::string& tail, ReplicaGroup group, const Gauge& gauge,
               Counter Gauge::*const (&counters)[kCount]) {
  if (gauge.is_own.get() == 0) return;
  frame::GaugeValues entry{group};
  for (std::size_t index = 0; index < kCount; ++index)
    entry.values.at(index) = (gauge.*counters[index]).get();
  tail += bytes_of(entry);
}

}  // namespace

std::uint32_t RemoteGauges::poll() {
  ++last_token_;
  next_poll_ = runtime_.now + std::chrono::seconds(1);
  for (const NodeId node : peers_.connected())
    peers_.call(node, frame::GaugePoll{last_token_, runtime_.index, runtime_.fabric.shards()});
  return last_token_;
}

bool RemoteGauges::has_answers(std::uint32_t token) const {
  for (const NodeId node : peers_.connected()) {
    if (static_cast<std::int32_t>(answered_[node] - token) < 0) return false;
  }
  return true;
}

void RemoteGauges::tick() {
  if (runtime_.now >= next_poll_ && !named_.directory().streams.empty()) poll();
}

void RemoteGauges::receive(const Caller& caller, const frame::GaugePoll& poll) {
  std::string tail;
  for (const auto& [id, stream] : named_.directory().streams) {
    for (std::uint32_t part = (poll.shard + poll.shards - id % poll.shards) % poll.shards;
         part < stream->partitions(); part += poll.shards)
      add_gauge(tail, {id, part}, *stream->gauges[part], stream::kPartitionFigures);
    for (const auto& [name, subscription] : stream->subscriptions) {
      if (subscription->id % poll.shards == poll.shard)
        add_gauge(tail, ReplicaGroup::of_subscription(subscription->id), *subscription->gauge,
                  stream::kSubscriptionFigures);
    }
  }
  peers_.answer(caller, frame::Gauges{poll.token}, tail);
}

void RemoteGauges::receive(NodeId node, const frame::Gauges& gauges, Bytes tail) {
  answered_[node] = gauges.token;
  while (!tail.empty()) {
    const auto [group, values] = record::take<frame::GaugeValues>(tail);
    if (group.slot() % runtime_.fabric.shards() != runtime_.index ||
        peers_.metadata().leader_of(group) != node)
      continue;
    if (!group.is_subscription()) {
      partitions_.show_foreign(group.id, group.part, values);
    } else if (const stream::Subscription* const subscription = named_.find(group.id)) {
      for (std::size_t index = 0; index < values.size(); ++index)
        (*subscription->gauge.*stream::kSubscriptionFigures[index]).set(values[index]);
    }
  }
}

}  // namespace switchyard::cluster
