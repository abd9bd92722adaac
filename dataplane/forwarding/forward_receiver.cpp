#include "dataplane/forwarding/forward_receiver.h"

#include "dataplane/forwarding/forwarder.h"

namespace switchyard::cluster {

void ForwardReceiver::note_accepted(const Caller& caller) {
  const PeerIdentity& inbound = peers_.identity_of(caller);
  Source& source = sources_[source_of(inbound)];
  if (!source.publisher.id) source.publisher = runtime_.backpressure.open();
  source.caller = caller;
  source.told = 0;
  if (std::exchange(source.incarnation, inbound.incarnation) != inbound.incarnation) {
    source.last = source.refused = 0;
    for (Awaited& each : source.awaited) each.number = 0;
  }
  make_due(source);
}

void ForwardReceiver::make_due(Source& source) {
  if (!std::exchange(source.is_due, true)) due_.push_back(&source);
}

void ForwardReceiver::take(const PeerIdentity& inbound, Bytes whole) {
  using frame::Forward;
  const auto forward = frame::body_of<Forward>(whole);
  Source& source = sources_.find(source_of(inbound))->second;
  if (forward.number <= source.last) return;
  source.last = forward.number;
  source.untold_bytes += whole.size();
  if (source.untold_bytes > Forwarder::kWindowBytes / 8) make_due(source);
  runtime_.stats[Stat::received_from_nodes].add(forward.count);

  const Bytes tail = frame::tail_of<Forward>(whole);
  const Run run{tail.substr(forward.name_size), forward.count, forward.version};
  AckToken token{.publisher = source.publisher, .depth = forward.depth};
  if (forward.flags == Forward::kIsLive && forward.depth == 0) [[likely]]
    return add(run, token, {PublishSource::peer}, false);
  route_pending();
  const Author author = authors_.from_bytes(
      (forward.flags & Forward::kIsForGroup) != 0 ? Bytes() : tail.substr(0, forward.name_size));
  if ((forward.flags & Forward::kWantsResult) != 0) {
    Awaited* const awaited = &source.awaited.emplace_back(Awaited{forward.number});
    token = runtime_.aggregators.open_for(token, [awaited](mqtt::Fault fault) {
      *awaited = {awaited->number, true, static_cast<bool>(fault)};
    });
    token.transaction = durable::is_replicated(forward.transaction) ? forward.transaction : 0;
    make_due(source);
  }
  if ((forward.flags & Forward::kIsForGroup) != 0) {
    AckToken each = token;
    each.weight = run.count;
    runtime_.acks.expect(each);
    runtime_.outbox.forward(runtime_.fabric.owner_of(tail.substr(0, forward.name_size)),
                            GroupForward{each, {}}, whole);
  }
  if ((forward.flags & Forward::kIsLive) != 0) {
    const Publisher publisher{.source = PublishSource::peer, .author = &author};
    add(run, token, publisher, (forward.flags & Forward::kIsForViews) != 0);
    route_batch(publisher, (forward.flags & Forward::kIsForViews) != 0);
  }
  if ((forward.flags & Forward::kIsRetained) != 0)
    retained_.keep_foreign(run, {forward.detail, forward.stamper}, author, token,
                           (forward.flags & Forward::kIsLive) == 0);
  runtime_.acks.report(token, {});
}

void ForwardReceiver::add(const Run& run, const AckToken& token, const Publisher& publisher,
                          bool is_for_views) {
  token_ = token;
  batch_.add_run(run, nullptr, router_.most_run_bytes(),
                 [&] { route_batch(publisher, is_for_views); });
}

// Only this node's clean sessions get them, and perhaps the views that retain what they give. The
// node that they were published on has seen to all the rest.
void ForwardReceiver::route_batch(const Publisher& publisher, bool is_for_views) {
  if (batch_.empty()) return;
  AckToken token = token_;
  router_.match(batch_);
  router_.for_each_run(batch_, [&](const MatchedRun& matched, std::size_t /*first*/) {
    own_routes_.clear();
    for (const matcher::Value value : matched.routes) {
      const RouteAddress route(value);
      if (route.kind() == RouteKind::subscribers || route.kind() == RouteKind::exception ||
          route.kind() == RouteKind::watch || (is_for_views && views_.retains(route)))
        own_routes_.push_back(value);
    }
    const auto pass = [&](const Run& run) {
      token.weight = run.count;
      router_.route_here(run, own_routes_, publisher, token);
    };
    policy_.screen(publisher, matched, pass,
                   [&](const mqtt::Publish&, const PublishDecision& decision) {
                     runtime_.acks.refuse(token.for_one(), decision.fault);
                   });
  });
}

void ForwardReceiver::receive(const GroupForward& forwarded, Bytes whole) {
  const auto forward = frame::body_of<frame::Forward>(whole);
  const Bytes tail = frame::tail_of<frame::Forward>(whole);
  groups_.distribute_here({tail.substr(forward.name_size), forward.count, forward.version},
                          tail.substr(0, forward.name_size), forwarded.token,
                          NodeSet(forward.detail) | forwarded.also_tried);
}

// A refusal gets a frame of its own, so that the sender blames no other message for it. False
// while there is more to come.
bool ForwardReceiver::report(Source& source) {
  if (runtime_.backpressure.is_held(source.publisher)) return false;
  const auto tell = [&](std::uint64_t through) {
    if (through > source.told)
      peers_.answer(source.caller, frame::ForwardAck{source.told = through, source.refused});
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

void ForwardReceiver::tick() {
  for (auto& [number, source] : sources_) {
    if (source.told != source.last) make_due(source);
  }
}

void ForwardReceiver::advance() {
  std::erase_if(due_, [&](Source* source) {
    source->is_due = !report(*source);
    return !source->is_due;
  });
}

}  // namespace switchyard::cluster
