#include "dataplane/node/figures.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

template <typename Gauge, std::size_t kCount>
void add_figure(std::string& tail, Unit unit, const Gauge& gauge,
                Counter Gauge::*const (&counters)[kCount]) {
  if (gauge.is_own.get() == 0) return;
  frame::Figure figure{unit};
  for (std::size_t index = 0; index < kCount; ++index)
    figure.values.at(index) = (gauge.*counters[index]).get();
  tail += bytes_of(figure);
}

}  // namespace

std::uint32_t Figures::poll() {
  ++last_token_;
  next_poll_ = shard_.runtime.now + std::chrono::seconds(1);
  for (const NodeId node : agent_.switchboard.connected())
    agent_.switchboard.call(
        node, frame::Poll{last_token_, shard_.runtime.index, shard_.runtime.fabric.shards()});
  return last_token_;
}

bool Figures::has_answers(std::uint32_t token) const {
  for (const NodeId node : agent_.switchboard.connected()) {
    if (static_cast<std::int32_t>(answered_[node] - token) < 0) return false;
  }
  return true;
}

void Figures::tick() {
  if (shard_.runtime.now >= next_poll_ && !shard_.streaming.named.directory().streams.empty())
    poll();
}

void Figures::receive(const Caller& caller, const frame::Poll& poll) {
  std::string tail;
  for (const auto& [id, stream] : shard_.streaming.named.directory().streams) {
    for (std::uint32_t part = (poll.shard + poll.shards - id % poll.shards) % poll.shards;
         part < stream->partitions(); part += poll.shards)
      add_figure(tail, {id, part}, *stream->gauges[part], stream::kPartitionFigures);
    for (const auto& [name, subscription] : stream->subscriptions) {
      if (subscription->id % poll.shards == poll.shard)
        add_figure(tail, Unit::of_subscription(subscription->id), *subscription->gauge,
                   stream::kSubscriptionFigures);
    }
  }
  agent_.switchboard.answer(caller, frame::Figures{poll.token}, tail);
}

void Figures::receive(NodeId node, const frame::Figures& figures, Bytes tail) {
  answered_[node] = figures.token;
  while (!tail.empty()) {
    const auto [unit, values] = record::take<frame::Figure>(tail);
    if (unit.slot() % shard_.runtime.fabric.shards() != shard_.runtime.index ||
        agent_.chart().leader_of(unit) != node)
      continue;
    if (!unit.is_subscription()) {
      shard_.streaming.partitions.show_foreign(unit.id, unit.part, values);
    } else if (const stream::Subscription* const subscription =
                   shard_.streaming.named.find(unit.id)) {
      for (std::size_t index = 0; index < values.size(); ++index)
        (*subscription->gauge.*stream::kSubscriptionFigures[index]).set(values[index]);
    }
  }
}

}  // namespace switchyard::node
