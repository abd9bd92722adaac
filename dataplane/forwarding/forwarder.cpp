#include "dataplane/forwarding/forwarder.h"

namespace switchyard::cluster {

namespace {

using frame::Forward;

constexpr mqtt::Fault kRefusedThere{mqtt::Reason::quota_exceeded,
                                    "another node could not take this message"};

}  // namespace

Forwarder::Audience Forwarder::audience_of(Routes routes) const {
  Audience audience;
  for (const matcher::Value value : routes) {
    const RouteAddress route(value);
    if (route.kind() == RouteKind::node) audience.all.add(route.node());
    audience.has_retaining_view |= views_.retains(route);
  }
  return audience;
}

void Forwarder::forward(const Run& run, Routes routes, const Publisher& publisher,
                        const AckToken& token) {
  Audience audience = audience_of(routes);
  const NodeSet subscribed = audience.all;
  // Every node keeps the reference topics of such a view.
  if (audience.has_retaining_view) audience.all = audience.all | peers_.awaited();
  if (audience.all.empty() ||
      (!token.publisher.id && is_system_topic(fields_of(run.packets, run.version).topic)))
    return;
  const Forward header{
      .flags = static_cast<std::uint8_t>(Forward::kIsLive |
                                         (audience.has_retaining_view ? Forward::kIsForViews : 0))};
  for (const NodeId node : audience.all) {
    send_to(node, header, run, publisher, token,
            run.qos() != mqtt::Qos::at_most_once || token.transaction != 0 ||
                audience.has_retaining_view || authorizer_.may_refuse(),
            subscribed.contains(node));
  }
}

Forward Forwarder::stamped(Stamp stamp) const {
  const durable::record::RetainTimestamp portable = retained_.portable(stamp);
  return {
      .detail = portable.nanoseconds, .stamper = portable.stamper, .flags = Forward::kIsRetained};
}

// A node that is left out gets the value once its peer connection is up again.
void Forwarder::forward_retained(const Run& run, Stamp stamp, Routes routes,
                                 const Publisher& publisher, const AckToken& token) {
  const Audience audience = audience_of(routes);
  Forward header = stamped(stamp);
  header.flags |= Forward::kIsLive;
  for (const NodeId node : audience.all | peers_.connected())
    send_to(node, header, run, publisher, token, true, audience.all.contains(node));
}

void Forwarder::send_value(NodeId node, const Run& run, Stamp stamp) {
  const Author author = views_.author_of(fields_of(run.packets, run.version).topic);
  send(node, stamped(stamp), author.bytes(), run, {}, false);
}

void Forwarder::forward_to_group(NodeId node, const Route& group, const Run& run,
                                 const AckToken& token, NodeSet tried) {
  tried.add(peers_.self);
  const bool waits =
      run.qos() != mqtt::Qos::at_most_once && peers_.awaited(kLongestWait).contains(node);
  if (!peers_.reaches(node) && !waits && !tried.contains(node))
    return groups_.distribute_here(run, group.name(), token, tried | NodeSet::of(node));
  send(node, {.detail = tried.bits(), .flags = Forward::kIsForGroup}, group.name(), run, token,
       true);
}

void Forwarder::send_to(NodeId node, Forward header, const Run& run, const Publisher& publisher,
                        const AckToken& token, bool wants_result, bool has_subscribers) {
  if (wants_result) runtime_.acks.expect(token);
  const bool is_mapped = (header.flags & (Forward::kIsRetained | Forward::kIsForViews)) != 0;
  const Author author = is_mapped ? authors_.of(publisher) : Author();
  send(node, header, author.bytes(), run,
       wants_result ? token : AckToken{.publisher = token.publisher, .depth = token.depth},
       has_subscribers);
}

void Forwarder::send(NodeId node, Forward header, Bytes name, const Run& run, const AckToken& token,
                     bool has_subscribers) {
  Destination& destination = destinations_[node];
  header.number = destination.first + destination.entries.size();
  header.transaction = token.may_be_repeated() ? token.transaction : 0;
  header.name_size = static_cast<std::uint16_t>(name.size());
  header.count = static_cast<std::uint8_t>(run.count);
  header.version = run.version;
  header.depth = token.depth;
  if (token.awaits_results()) header.flags |= Forward::kWantsResult;
  const frame::Head head(header, name.size() + run.packets.size());
  const Entry entry{token, static_cast<std::uint32_t>(frame::size_of(head.bytes())), header.count,
                    run.qos() != mqtt::Qos::at_most_once || token.awaits_results(),
                    has_subscribers && run.qos() != mqtt::Qos::at_most_once};

  const bool is_connected = peers_.connected().contains(node);
  const bool waits = is_connected || (entry.is_kept && peers_.awaited(kLongestWait).contains(node));
  if (!waits || name.size() > UINT16_MAX ||
      (destination.bytes > kWindowBytes && entry.size > runtime_.pool.room())) {
    if ((header.flags & Forward::kIsRetained) != 0) ++peers_.node_state.retained.gaps[node];
    return fail(node, entry);
  }
  if (is_connected) peers_.to(node).send(header, name, run.packets);
  if (entry.is_kept)
    put(put(put(destination.kept.extend(entry.size), head.bytes()), name), run.packets);
  destination.entries.push(entry);
  destination.bytes += entry.size;
  runtime_.stats[Stat::sent_to_nodes].add(run.count);
  if (destination.bytes > kWindowBytes)
    runtime_.backpressure.hold(destination.held, token.publisher);
}

// The node's clean sessions are disconnected once it is back, so the publisher need not try again.
void Forwarder::fail(NodeId node, const Entry& entry) {
  runtime_.stats[DropCause::node_unreachable].add(entry.count);
  const bool is_for_memory = peers_.connected().contains(node);
  if (entry.is_owed && !is_for_memory)
    destinations_[node].missed_by = peers_.metadata().members[node].incarnation;
  if (entry.token.awaits_results())
    runtime_.acks.report(entry.token, is_for_memory ? kRefusedThere : mqtt::Fault{});
}

void Forwarder::receive(NodeId node, const frame::ForwardAck& ack) {
  Destination& destination = destinations_[node];
  while (!destination.entries.empty() && destination.first <= ack.through) {
    const Entry entry = destination.entries.front();
    const bool is_refused = destination.first++ <= ack.refused;
    destination.entries.pop();
    destination.bytes -= entry.size;
    if (entry.is_kept) destination.kept.consume(entry.size);
    if (entry.token.awaits_results())
      runtime_.acks.report(entry.token, is_refused ? kRefusedThere : mqtt::Fault{});
  }
  if (!destination.held.empty() && has_room(node)) runtime_.backpressure.release(destination.held);
}

// What was not kept, and lies behind the last that was, will never be settled.
void Forwarder::note_connected(NodeId node) {
  Destination& destination = destinations_[node];
  for (std::size_t index = 0; index < destination.entries.size(); ++index) {
    if (Entry& entry = destination.entries[index]; !entry.is_kept)
      destination.bytes -= std::exchange(entry.size, 0);
  }
  for (; !destination.entries.empty() && !destination.entries.front().is_kept; ++destination.first)
    destination.entries.pop();
  if (const auto incarnation = std::exchange(destination.missed_by, {}))
    peers_.to(node).send(frame::Missed{*incarnation, 0});
  peers_.to(node).send_frames(destination.kept.bytes());
  if (has_room(node)) runtime_.backpressure.release(destination.held);
}

// A message for a group goes to other members, if there are any.
void Forwarder::give_up(NodeId node) {
  Destination& destination = destinations_[node];
  const Buffer kept = std::move(destination.kept);
  Bytes frames = kept.bytes();
  for (std::size_t left = destination.entries.size(); left > 0; --left) {
    const Entry entry = destination.entries.front();
    destination.entries.pop();
    destination.bytes -= entry.size;
    ++destination.first;
    const Bytes whole = frames.substr(0, entry.is_kept ? entry.size : 0);
    frames.remove_prefix(whole.size());
    if (whole.empty() || (frame::body_of<Forward>(whole).flags & Forward::kIsForGroup) == 0) {
      fail(node, entry);
    } else {
      receiver_.receive(GroupForward{entry.token, NodeSet::of(node)}, whole);
    }
  }
  runtime_.backpressure.release(destination.held);
}

void Forwarder::tick() {
  const NodeSet awaited = peers_.awaited(kLongestWait);
  for (NodeId node = 1; node <= kLastNode; ++node) {
    if (!destinations_[node].entries.empty() && !awaited.contains(node)) give_up(node);
  }
}

bool Forwarder::is_idle() const {
  return std::ranges::all_of(
      destinations_, [](const Destination& destination) { return destination.kept.empty(); });
}

}  // namespace switchyard::cluster
