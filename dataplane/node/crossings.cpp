#include "dataplane/node/crossings.h"

#include "dataplane/node/agent.h"

namespace switchyard::node {

namespace {

using frame::Cross;

constexpr mqtt::Fault kRefusedThere{mqtt::Reason::quota_exceeded,
                                    "another node could not take this message"};
constexpr mqtt::Fault kNodeUnreachable{mqtt::Reason::quota_exceeded,
                                       "a node with a persistent subscriber cannot be reached"};

}  // namespace

Crossings::Crossings(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {
  while (ways_.size() <= cluster::kLastNode) ways_.emplace_back(shard.runtime.pool);
}

Crossings::Audience Crossings::audience_of(Routes routes) const {
  Audience audience;
  for (const matcher::Value value : routes) {
    const RouteAddress route(value);
    if (is_for_a_node(route.kind())) audience.all.add(route.node());
    if (route.kind() == RouteKind::durable_node) audience.durable.add(route.node());
    audience.has_retaining_view |= shard_.view_engine.views.retains(route);
  }
  return audience;
}

void Crossings::cross(const Run& run, Routes routes, const Publisher& publisher,
                      const AckToken& token) {
  Audience audience = audience_of(routes);
  // Every node keeps the reference topics of such a view.
  if (audience.has_retaining_view) audience.all = audience.all | agent_.switchboard.awaited();
  if (audience.all.empty() ||
      (!token.publisher.id && is_system_topic(fields_of(run.packets, run.version).topic)))
    return;
  const Cross cross{.flags = static_cast<std::uint8_t>(
                        Cross::kIsLive | (audience.has_retaining_view ? Cross::kIsForViews : 0))};
  for (const NodeId node : audience.all) {
    const bool is_durable = audience.durable.contains(node);
    send_to(node, cross, run, publisher, token,
            run.qos() != mqtt::Qos::at_most_once || is_durable || audience.has_retaining_view ||
                shard_.delivery.authorizer.may_refuse(),
            is_durable);
  }
}

Cross Crossings::stamped(Stamp stamp) const {
  const durable::record::RetainTimestamp portable = shard_.retaining.retained.portable(stamp);
  return {.detail = portable.nanoseconds, .stamper = portable.stamper, .flags = Cross::kIsRetained};
}

// A node that is left out gets the value once its trunk is up again.
void Crossings::spread(const Run& run, Stamp stamp, Routes routes, const Publisher& publisher,
                       const AckToken& token) {
  const Audience audience = audience_of(routes);
  Cross cross = stamped(stamp);
  cross.flags |= Cross::kIsLive;
  for (const NodeId node : audience.all | agent_.switchboard.connected())
    send_to(node, cross, run, publisher, token, true, audience.durable.contains(node));
}

void Crossings::send_value(NodeId node, const Run& run, Stamp stamp) {
  const Author author =
      shard_.view_engine.views.author_of(fields_of(run.packets, run.version).topic);
  send(node, stamped(stamp), author.bytes(), run, {}, false);
}

void Crossings::cross_to_group(NodeId node, const Route& group, const Run& run,
                               const AckToken& token, NodeSet tried) {
  tried.add(agent_.self);
  const bool waits = run.qos() != mqtt::Qos::at_most_once &&
                     agent_.switchboard.awaited(kLongestWait).contains(node);
  if (!agent_.switchboard.reaches(node) && !waits && !tried.contains(node))
    return shard_.delivery.groups.distribute_here(run, group.name(), token,
                                                  tried | NodeSet::of(node));
  send(node, {.detail = tried.bits(), .flags = Cross::kIsForGroup}, group.name(), run, token, true);
}

void Crossings::send_to(NodeId node, Cross cross, const Run& run, const Publisher& publisher,
                        const AckToken& token, bool wants_result, bool must_arrive) {
  if (wants_result) shard_.runtime.acks.expect(token);
  const bool is_mapped = (cross.flags & (Cross::kIsRetained | Cross::kIsForViews)) != 0;
  const Author author = is_mapped ? shard_.routing.authors.of(publisher) : Author();
  send(node, cross, author.bytes(), run,
       wants_result ? token : AckToken{.publisher = token.publisher, .depth = token.depth},
       must_arrive);
}

void Crossings::send(NodeId node, Cross cross, Bytes name, const Run& run, const AckToken& token,
                     bool must_arrive) {
  Way& way = ways_[node];
  cross.number = way.first + way.entries.size();
  cross.serial = run.serial;
  cross.name_size = static_cast<std::uint16_t>(name.size());
  cross.count = static_cast<std::uint8_t>(run.count);
  cross.version = run.version;
  cross.depth = token.depth;
  if (token.awaits_results()) cross.flags |= Cross::kWantsResult;
  const frame::Head head(cross, name.size() + run.packets.size());
  const Entry entry{token, static_cast<std::uint32_t>(frame::size_of(head.bytes())), cross.count,
                    run.qos() != mqtt::Qos::at_most_once || token.awaits_results(), must_arrive};

  const bool is_connected = agent_.switchboard.connected().contains(node);
  const bool waits =
      is_connected || (entry.is_kept && agent_.switchboard.awaited(kLongestWait).contains(node));
  if (!waits || name.size() > UINT16_MAX ||
      (way.bytes > kWindowBytes && entry.size > shard_.runtime.pool.room()))
    return fail(node, entry);
  if (is_connected) agent_.switchboard.to(node).send(cross, name, run.packets);
  if (entry.is_kept) put(put(put(way.kept.extend(entry.size), head.bytes()), name), run.packets);
  way.entries.push(entry);
  way.bytes += entry.size;
  shard_.runtime.stats[Stat::sent_to_nodes].add(run.count);
  if (way.bytes > kWindowBytes) shard_.runtime.backpressure.hold(way.held, token.publisher);
}

// The sessions of a dead node get nothing, so there is no point in the publisher's trying again.
void Crossings::fail(NodeId node, const Entry& entry) {
  shard_.runtime.stats[DropCause::node_unreachable].add(entry.count);
  if (entry.token.awaits_results())
    shard_.runtime.acks.report(entry.token, entry.must_arrive && agent_.chart().live.contains(node)
                                                ? kNodeUnreachable
                                                : mqtt::Fault{});
}

void Crossings::receive(NodeId node, const frame::Settled& settled) {
  Way& way = ways_[node];
  while (!way.entries.empty() && way.first <= settled.through) {
    const Entry entry = way.entries.front();
    const bool is_refused = way.first++ <= settled.refused;
    way.entries.pop();
    way.bytes -= entry.size;
    if (entry.is_kept) way.kept.consume(entry.size);
    if (entry.token.awaits_results())
      shard_.runtime.acks.report(entry.token, is_refused ? kRefusedThere : mqtt::Fault{});
  }
  if (!way.held.empty() && has_room(node)) shard_.runtime.backpressure.release(way.held);
}

// What was not kept, and lies behind the last that was, will never be settled.
void Crossings::note_connected(NodeId node) {
  Way& way = ways_[node];
  for (std::size_t index = 0; index < way.entries.size(); ++index) {
    if (Entry& entry = way.entries[index]; !entry.is_kept)
      way.bytes -= std::exchange(entry.size, 0);
  }
  for (; !way.entries.empty() && !way.entries.front().is_kept; ++way.first) way.entries.pop();
  agent_.switchboard.to(node).send_frames(way.kept.bytes());
  if (has_room(node)) shard_.runtime.backpressure.release(way.held);
}

// A message for a group goes to other members, if there are any.
void Crossings::give_up(NodeId node) {
  Way& way = ways_[node];
  const Buffer kept = std::move(way.kept);
  Bytes frames = kept.bytes();
  for (std::size_t left = way.entries.size(); left > 0; --left) {
    const Entry entry = way.entries.front();
    way.entries.pop();
    way.bytes -= entry.size;
    ++way.first;
    const Bytes whole = frames.substr(0, entry.is_kept ? entry.size : 0);
    frames.remove_prefix(whole.size());
    if (whole.empty() || (frame::body_of<Cross>(whole).flags & Cross::kIsForGroup) == 0) {
      fail(node, entry);
    } else {
      agent_.arrivals.distribute(whole, entry.token, NodeSet::of(node));
    }
  }
  shard_.runtime.backpressure.release(way.held);
}

void Crossings::tick() {
  const NodeSet awaited = agent_.switchboard.awaited(kLongestWait);
  for (NodeId node = 1; node <= cluster::kLastNode; ++node) {
    if (!ways_[node].entries.empty() && !awaited.contains(node)) give_up(node);
  }
}

bool Crossings::is_idle() const {
  return std::ranges::all_of(ways_, [](const Way& way) { return way.kept.empty(); });
}

}  // namespace switchyard::node
