#include "dataplane/node/agent.h"

namespace switchyard::node {
namespace {

constexpr Duration kTickPeriod = std::chrono::milliseconds(100);

// Gives a duty a frame's struct, and its tail if the duty takes one.
template <typename Body, typename Duty, typename... From>
auto hand(Duty& duty, Bytes whole, const From&... from) {
  const auto body = frame::body_of<Body>(whole);
  if constexpr (requires { duty.receive(from..., body, whole); }) {
    return duty.receive(from..., body, frame::tail_of<Body>(whole));
  } else {
    return duty.receive(from..., body);
  }
}

}  // namespace

Agent::Agent(Shard& shard, Commons& shared, std::shared_ptr<const Chart> chart)
    : commons(shared), self(shared.self), switchboard(*this, shard), announcements(*this, shard),
      interests(*this, shard), crossings(*this, shard), arrivals(*this, shard),
      repairs(*this, shard), claims(*this, shard), departures(*this, shard),
      adoptions(*this, shard), shedding(*this, shard), producers(*this, shard),
      replicas(*this, shard), scrubber(*this, shard), fetches(*this, shard), seats(*this, shard),
      figures(*this, shard), shard_(shard), chart_(std::move(chart)) {
  shard.runtime.set_timer(timer_, TimerKind::peers, 0, shard.runtime.now + kTickPeriod);
  shard.runtime.set_timer_handler(TimerKind::peers, [this](std::uint32_t) { on_timer(); });
  shard.runtime.inbox.set_handler(record::Kind::peers,
                                  [this](Bytes bytes, ShardIndex) { receive(bytes); });
  shard.runtime.hooks.add({.is_drained = [this] { return is_idle(); }});
  shard.persistence.recovery.hooks.add({.may_serve = [this] { return is_ready(); }});
  shard.persistence.commits.add_observer(
      [this](std::span<const log::Name> grown) { note_grown(grown); });
  shard.network.connections.set_protocol(ProtocolKind::peer, *this);
  shard.routing.forwarding = this;
  shard.streaming.replication = this;
  shard.delivery.ownership = this;
  shard.runtime.tasks.context.add(*this);
}

std::string Agent::name_of(NodeId node) const {
  return chart_->known.contains(node) ? quoted(chart_->members[node].name) : std::to_string(node);
}

// Without its lease, that holds only while every live node says that it cannot reach etcd either.
bool Agent::may_lead() const {
  if (shard_.runtime.clock.now() < commons.lease_until.load(std::memory_order_relaxed)) return true;
  for (const NodeId node : others()) {
    if (switchboard.may_reach_etcd(node)) return false;
  }
  return !commons.reaches_etcd.load(std::memory_order_relaxed);
}

void Agent::install(std::shared_ptr<const Chart> chart) {
  const std::shared_ptr<const Chart> before = std::exchange(chart_, std::move(chart));
  NodeSet newly_live = chart_->live - before->live;
  for (const NodeId node : before->live - NodeSet::of(self)) {
    const bool has_restarted =
        chart_->members[node].incarnation != before->members[node].incarnation;
    if (has_restarted) newly_live.add(node);
    if (has_restarted || !chart_->live.contains(node)) repairs.note_death(node);
  }
  switchboard.note_chart(newly_live);
  replicas.note_chart();
  producers.note_change();
  fetches.review();
  seats.note_chart(*before);
}

void Agent::note_directory() {
  replicas.note_directory();
  producers.note_directory();
}

void Agent::note_connected(NodeId node) {
  announcements.note_connected(node);
  crossings.note_connected(node);
  repairs.note_connected(node);
  claims.note_connected(node);
  producers.note_change(node);
  replicas.note_trunk_changed(node);
}

void Agent::note_disconnected(NodeId node) {
  adoptions.note_disconnected(node);
  replicas.note_trunk_changed(node);
  fetches.review();
  seats.note_disconnected(node);
}

void Agent::note_gone(const Caller& caller) {
  departures.note_gone(caller);
  seats.note_gone(caller);
}

void Agent::take_request(const Caller& caller, Bytes request) {
  using frame::Type;
  switch (frame::type_of(request)) {
    case Type::claim: return hand<frame::Claim>(claims, request, caller);
    case Type::take: return hand<frame::Take>(departures, request, caller);
    case Type::flush: return hand<frame::Flush>(departures, request, caller);
    case Type::flushed: return hand<frame::Flushed>(departures, request, caller);
    case Type::adopt: return hand<frame::Adopt>(adoptions, request, caller);
    case Type::fetch: return hand<frame::Fetch>(fetches, request, caller);
    case Type::join: return hand<frame::Join>(seats, request, caller);
    case Type::leave: return hand<frame::Leave>(seats, request, caller);
    case Type::settle: return hand<frame::Settle>(seats, request, caller);
    case Type::poll: return hand<frame::Poll>(figures, request, caller);
    case Type::append:
    case Type::lead:
    case Type::copy:
    case Type::place: return replicas.take_request(caller, request);
    default: return;
  }
}

const char* Agent::take_answer(NodeId node, Bytes answer) {
  using frame::Type;
  switch (frame::type_of(answer)) {
    case Type::fetched: return hand<frame::Fetched>(fetches, answer, node);
    case Type::synced: hand<frame::Synced>(announcements, answer, node); break;
    case Type::settled: hand<frame::Settled>(crossings, answer, node); break;
    case Type::claimed: hand<frame::Claimed>(claims, answer, node); break;
    case Type::taken: hand<frame::Taken>(adoptions, answer, node); break;
    case Type::appended: hand<frame::Appended>(producers, answer, node); break;
    case Type::following: hand<frame::Following>(replicas, answer, node); break;
    case Type::figures: hand<frame::Figures>(figures, answer, node); break;
    case Type::standing: hand<frame::Standing>(seats, answer); break;
    case Type::lease: hand<frame::Lease>(seats, answer); break;
    default: break;
  }
  return nullptr;
}

void Agent::receive(Bytes record) {
  const auto purpose = load<Purpose>(record.data());
  if (purpose < Purpose::for_group) {
    const auto passed = record::take<Passed>(record);
    return switchboard.receive(passed, record);
  }
  const AckToken token = record::take<Owed>(record).token;
  purpose == Purpose::probe ? interests.receive_probe(token) : arrivals.distribute(record, token);
}

void Agent::on_timer() {
  shard_.runtime.set_timer(timer_, TimerKind::peers, 0, shard_.runtime.now + kTickPeriod);
  if (!started_at_) return;
  switchboard.tick();
  interests.tick();
  crossings.tick();
  arrivals.tick();
  departures.tick();
  adoptions.tick();
  claims.tick();
  shedding.tick();
  producers.tick();
  replicas.tick();
  scrubber.tick();
  fetches.review();
  shard_.streaming.consumers.retry_moved();
  figures.tick();
}

std::size_t Agent::advance() {
  std::size_t work = is_counted_ready_ ? 0 : start();
  work += adoptions.advance();
  work += announcements.advance();
  work += interests.advance();
  work += repairs.advance();
  arrivals.advance();
  producers.advance();
  return work;
}

std::size_t Agent::start() {
  if (!shard_.persistence.recovery.has_restored()) return 0;
  if (!started_at_) {
    started_at_ = shard_.runtime.now;
    switchboard.note_chart(others());
  }
  if (!has_heard_from_all()) return 0;
  is_counted_ready_ = true;
  commons.ready_shards.fetch_add(1);
  for (ShardIndex shard = 0; shard < shard_.runtime.fabric.shards(); ++shard)
    shard_.runtime.fabric.port(shard).doorbell.ring();
  return 1;
}

// A client's first message must find the other nodes' routes, and its first SUBSCRIBE their
// retained messages.
bool Agent::has_heard_from_all() const {
  const bool is_patient = shard_.runtime.now - *started_at_ < Switchboard::kPatience;
  for (const NodeId node : switchboard.awaited()) {
    if (!announcements.is_known_to(node)) return false;
    for (std::uint32_t shard = shard_.runtime.index; shard < chart_->members[node].shards;
         shard += shard_.runtime.fabric.shards()) {
      const std::uint32_t source = source_of({node, static_cast<ShardIndex>(shard)});
      if (!interests.is_ready(source) && (is_patient || switchboard.hosts(source))) return false;
    }
  }
  return true;
}

// A session may leave again so soon that it is still offered what it had on its last node.
bool Agent::diverts(Session& session, RunForms& forms, const Offer& offer) {
  departures.note_offered(session, forms.run(), offer);
  return adoptions.diverts(session, forms, offer);
}

void Agent::note_grown(std::span<const log::Name> logs) {
  for (const log::Name& name : logs) {
    if (name.kind == log::Kind::partition || name.kind == log::Kind::dead)
      replicas.wake(Unit::of(name));
  }
}

bool Agent::serves(const log::Name& name) const {
  const Leader* const leader = replicas.leader_of(Unit::of(name));
  return leader != nullptr && leader->is_established();
}

void Agent::note_stopped(stream::SubscriptionId id) {
  fetches.note_stopped(id);
  seats.note_stopped(id);
}

void Agent::store_cursor(stream::SubscriptionId id, std::string place) {
  replicas.leader_of(Unit::of_subscription(id))->store_cursor(std::move(place));
  replicas.wake(Unit::of_subscription(id));
}

std::uint64_t Agent::last_cursor(stream::SubscriptionId id) const {
  return replicas.leader_of(Unit::of_subscription(id))->last_cursor();
}

std::optional<bool> Agent::has_stored_cursor(stream::SubscriptionId id,
                                             std::uint64_t edition) const {
  const Leader* const leader = replicas.leader_of(Unit::of_subscription(id));
  if (leader == nullptr || leader->epoch() != edition >> 32) return {};
  return leader->has_stored_cursor(edition);
}

}  // namespace switchyard::node
