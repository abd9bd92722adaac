#include "dataplane/node/arrivals.h"

#include "dataplane/mqtt/plain.h"
#include "dataplane/node/agent.h"

namespace switchyard::node {

void Arrivals::welcome(const Greeting& guest, const Caller& caller) {
  Source& source = sources_[source_of(guest)];
  if (!source.publisher.id) source.publisher = shard_.runtime.backpressure.open();
  source.caller = caller;
  source.told = 0;
  if (std::exchange(source.incarnation, guest.incarnation) != guest.incarnation) {
    source.last = source.refused = 0;
    for (Awaited& each : source.awaited) each.number = 0;
  }
  make_due(source);
}

void Arrivals::make_due(Source& source) {
  if (!std::exchange(source.is_due, true)) due_.push_back(&source);
}

void Arrivals::receive(const Greeting& guest, Bytes whole) {
  using frame::Cross;
  const auto cross = frame::body_of<Cross>(whole);
  Source& source = sources_.find(source_of(guest))->second;
  if (cross.number <= source.last) return;
  source.last = cross.number;
  source.untold_bytes += whole.size();
  if (source.untold_bytes > Crossings::kWindowBytes / 8) make_due(source);
  shard_.runtime.stats[Stat::received_from_nodes].add(cross.count);

  const Bytes tail = frame::tail_of<Cross>(whole);
  const Run run{tail.substr(cross.name_size), cross.count, cross.version, cross.serial};
  AckToken token{.publisher = source.publisher, .depth = cross.depth};
  if (cross.flags == Cross::kIsLive && cross.depth == 0) [[likely]]
    return add(run, token, {PublishSource::peer}, false);
  route_pending();
  const Author author = shard_.routing.authors.from_bytes(
      (cross.flags & Cross::kIsForGroup) != 0 ? Bytes() : tail.substr(0, cross.name_size));
  if ((cross.flags & Cross::kWantsResult) != 0) {
    Awaited* const awaited = &source.awaited.emplace_back(Awaited{cross.number});
    token = shard_.runtime.aggregators.open_for(token, [awaited](mqtt::Fault fault) {
      *awaited = {awaited->number, true, static_cast<bool>(fault)};
    });
    make_due(source);
  }
  if ((cross.flags & Cross::kIsForGroup) != 0) {
    AckToken each = token;
    each.weight = run.count;
    shard_.runtime.acks.expect(each);
    shard_.runtime.outbox.forward(shard_.runtime.fabric.owner_of(tail.substr(0, cross.name_size)),
                                  Owed{Purpose::for_group, each}, whole);
  }
  if ((cross.flags & Cross::kIsLive) != 0) {
    const Publisher publisher{.source = PublishSource::peer, .author = &author};
    add(run, token, publisher, (cross.flags & Cross::kIsForViews) != 0);
    route_batch(publisher, (cross.flags & Cross::kIsForViews) != 0);
  }
  if ((cross.flags & Cross::kIsRetained) != 0)
    shard_.retaining.retained.keep_foreign(run, {cross.detail, cross.stamper}, author, token);
  shard_.runtime.acks.report(token, {});
}

void Arrivals::add(const Run& run, const AckToken& token, const Publisher& publisher,
                   bool is_for_views) {
  token_ = token;
  const std::size_t most_bytes = shard_.routing.router.most_run_bytes();
  PublishBatch::Entry* last = nullptr;
  for (Bytes packets = run.packets; !packets.empty();) {
    const mqtt::Frame frame = mqtt::take_frame(packets);
    const Bytes topic(frame.body().data() + 2, mqtt::load_u16(frame.body().data()));
    const auto size = static_cast<std::uint32_t>(frame.packet.size());
    const bool is_alone = size >= kLargePacket;
    if (last != nullptr && !is_alone && !last->is_alone &&
        mqtt::is_same_topic(topic, batch_.topics[batch_.size - 1]) &&
        last->try_extend(size, most_bytes))
      continue;
    if (batch_.is_full()) route_batch(publisher, is_for_views);
    serials_[batch_.size] = run.serial;
    last = &batch_.entries[batch_.size];
    batch_.add({nullptr, frame.packet.data(), size, 1, run.version, is_alone}, topic);
  }
}

// Only this node's subscribers get them, and perhaps the views that retain what they give. The node
// that they were published on has seen to streams and groups.
void Arrivals::route_batch(const Publisher& publisher, bool is_for_views) {
  if (batch_.empty()) return;
  AckToken token = token_;
  shard_.routing.router.match(batch_);
  shard_.routing.router.for_each_run(batch_, [&](const MatchedRun& matched, std::size_t first) {
    own_routes_.clear();
    for (const matcher::Value value : matched.routes) {
      const RouteAddress route(value);
      if (route.kind() <= RouteKind::exception || route.kind() == RouteKind::watch ||
          (is_for_views && shard_.view_engine.views.retains(route)))
        own_routes_.push_back(value);
    }
    const auto pass = [&](Run run) {
      run.serial = serials_[first];
      token.weight = run.count;
      shard_.routing.router.route_here(run, own_routes_, publisher, token);
    };
    shard_.routing.policy.screen(publisher, matched, pass,
                                 [&](const mqtt::Publish&, const PublishDecision& decision) {
                                   shard_.runtime.acks.refuse(token.for_one(), decision.fault);
                                 });
  });
}

void Arrivals::distribute(Bytes whole, const AckToken& token, NodeSet also_tried) {
  const auto cross = frame::body_of<frame::Cross>(whole);
  const Bytes tail = frame::tail_of<frame::Cross>(whole);
  shard_.delivery.groups.distribute_here({tail.substr(cross.name_size), cross.count, cross.version},
                                         tail.substr(0, cross.name_size), token,
                                         NodeSet(cross.detail) | also_tried);
}

// A refusal gets a frame of its own, so that the sender blames no other message for it. False
// while there is more to come.
bool Arrivals::report(Source& source) {
  if (shard_.runtime.backpressure.is_held(source.publisher)) return false;
  const auto tell = [&](std::uint64_t through) {
    if (through > source.told)
      agent_.switchboard.answer(source.caller,
                                frame::Settled{source.told = through, source.refused});
  };
  std::deque<Awaited>& awaited = source.awaited;
  for (; !awaited.empty() && awaited.front().is_done; awaited.pop_front()) {
    if (!awaited.front().is_refused || awaited.front().number == 0) continue;
    tell(awaited.front().number - 1);
    tell(source.refused = awaited.front().number);
  }
  tell(awaited.empty() ? source.last : std::max<std::uint64_t>(awaited.front().number, 1) - 1);
  source.untold_bytes = 0;
  return awaited.empty();
}

void Arrivals::tick() {
  for (auto& [number, source] : sources_) {
    if (source.told != source.last) make_due(source);
  }
}

void Arrivals::advance() {
  std::erase_if(due_, [&](Source* source) {
    source->is_due = !report(*source);
    return !source->is_due;
  });
}

}  // namespace switchyard::node
