#include "control/links/endpoint_loop.h"

#include <fmt/core.h>

#include <algorithm>

#include "control/links/endpoints/dialled_endpoint.h"
#include "control/links/endpoints/mqtt_endpoint.h"
#include "control/rules/documents.h"

namespace switchyard::links {
namespace {

constexpr Duration kTick = std::chrono::milliseconds(50);
constexpr Duration kLongestSettling = std::chrono::milliseconds(1500);
constexpr Duration kClosingTime = std::chrono::seconds(1);
// Subscriptions are listed at least this often, since a few changes send no signal.
constexpr Duration kSurveyLife = std::chrono::seconds(30);

bool is_link_name(const std::string& name) {
  try {
    check_name(name, {});
    return true;
  } catch (const Refusal&) {
    return false;
  }
}

}  // namespace

EndpointLoop::EndpointLoop(LinkContext& context, LinkStore& store, const LinkSnapshot& snapshot)
    : site_(context, store) {
  site_.endpoints[kLocal] = std::make_unique<MqttEndpoint>(site_);
  const auto is_defined = [&](EndpointId id) {
    return std::ranges::any_of(snapshot.links,
                               [&](const auto& each) { return each.second->id == id; });
  };
  for (const EndpointId id : site_.store.endpoints()) {
    if (auto peer = AcceptedPeer::decode(site_.store.metadata(id, MetaKind::peer)[""])) {
      auto endpoint = std::make_unique<AcceptedEndpoint>(site_, id, std::move(*peer));
      accepted_[id] = endpoint.get();
      site_.endpoints[id] = std::move(endpoint);
    } else if (id != kLocal && !is_defined(id)) {
      context.counts[kLocal].drop(Drop::link_deleted, store.spool(id).stats().messages);
      site_.store.erase_endpoint(id);
    }
  }
  configure(snapshot);
  context.gateway.set_has_links(true);
}

EndpointLoop::~EndpointLoop() {
  site_.context.gateway.set_has_links(false);
  if (has_gate_) site_.context.gateway.set_spool_gate(kLinksClientId, {});
  for (const auto& [id, endpoint] : accepted_) endpoint->close(false);
}

// Work that grows with the number of filters takes at most a tenth of the time.
Instant EndpointLoop::next_allowed_run(Instant began) const {
  const Instant now = site_.context.environment.now();
  return now + std::clamp<Duration>(9 * (now - began), std::chrono::milliseconds(5),
                                    std::chrono::seconds(10));
}

// A link that has changed gets a new endpoint, which keeps the old spool.
void EndpointLoop::configure(const LinkSnapshot& snapshot) {
  std::map<EndpointId, std::shared_ptr<const Link>> links;
  for (const auto& [name, link] : snapshot.links) links[link->id] = link;
  for (const auto& [id, link] : links_) {
    const auto next = links.find(id);
    if (next == links.end() || next->second != link) remove(id, next == links.end());
    if (next != links.end() && next->second->url != link->url)
      MeshEndpoint::forget_far_site(site_.store, id);
  }
  links_ = std::move(links);
  for (const auto& [id, link] : links_) {
    if (site_.endpoints.contains(id)) continue;
    std::unique_ptr<LinkEndpoint> endpoint;
    if (link->mode == Mode::bridge) {
      endpoint = std::make_unique<MqttEndpoint>(site_, link);
    } else {
      endpoint = std::make_unique<DialledEndpoint>(site_, link);
    }
    site_.endpoints[id] = std::move(endpoint);
  }
  refresh_routing();
  configured_refresh_ = site_.refreshes;
}

void EndpointLoop::remove(EndpointId id, bool is_deleted) {
  LinkEndpoint& endpoint = *site_.endpoints.at(id);
  close_gracefully(endpoint.close(is_deleted));
  if (is_deleted) {
    site_.context.counts[kLocal].drop(Drop::link_deleted, endpoint.spool().messages);
    site_.store.erase_endpoint(id);
    site_.watch.request_scan();
  }
  site_.routing.remove(id);
  accepted_.erase(id);
  site_.endpoints.erase(id);
  if (is_deleted) site_.context.counts.erase(id);
}

bool EndpointLoop::forget(const std::string& name) {
  const auto found = std::ranges::find_if(
      accepted_, [&](const auto& each) { return each.second->name() == name; });
  if (found == accepted_.end()) return false;
  remove(found->first, true);
  return true;
}

void EndpointLoop::close_gracefully(std::unique_ptr<LinkConnection> connection) {
  if (connection != nullptr)
    closing_.push_back({std::move(connection), site_.context.environment.now() + kClosingTime});
}

// Closing with bytes unread would send a reset, which can destroy the last packets.
void EndpointLoop::flush_closing() {
  std::erase_if(closing_, [&](const ClosingConnection& closing) {
    try {
      closing.connection->flush();
      std::string ignored;
      closing.connection->receive(ignored);
      return site_.now > closing.deadline;
    } catch (const LinkFailure&) {
      return true;
    }
  });
}

void EndpointLoop::on_tunnel_data(const TunnelPiece& piece) {
  for (const auto& [id, endpoint] : accepted_) {
    if (piece.from.client_id.empty() && endpoint->is_relayed_by(piece.from.node))
      endpoint->on_tunnel_bytes({});
    if (endpoint->has_tunnel(piece.from)) return endpoint->on_tunnel_bytes(piece.bytes);
  }
  if (piece.bytes.empty()) return;
  if (const char* const refusal = accept(piece)) site_.context.nodes.refuse(piece.from, refusal);
}

// Returns why the link is refused, or null.
const char* EndpointLoop::accept(const TunnelPiece& piece) {
  Bytes stream = Bytes(piece.bytes).substr(1);
  std::optional<Hello> hello;
  try {
    if (const auto frame = take_site_frame(stream); frame && frame->type == FrameType::hello)
      hello = Hello::decode(frame->body);
  } catch (const LinkFailure&) {
    hello.reset();
  }
  if (piece.bytes[0] != kFirstPacket || !hello || !stream.empty())
    return "the first packet must be a whole hello";
  if (hello->version != kProtocolVersion) return "this site speaks another version of the protocol";
  if (!is_link_name(hello->name)) return "the link's name is not valid";
  if (hello->site == site_.routing.self())
    return "the link leads back to its own site, or to a copy of its data folder";

  AcceptedPeer peer = AcceptedPeer::of(piece, *hello);
  const EndpointId id = peer.endpoint_id_for(hello->link);
  const std::shared_ptr<const access::AclContext> acl = peer.acl_under(*acl_snapshot_);
  if (acl == nullptr) return "the link's user has been deleted";
  peer.needs_no_grant = !access::may_link(*acl);
  if (peer.needs_no_grant && !(accepted_.contains(id) && accepted_[id]->needs_no_grant()))
    return kNeedsLinkingGrant;
  if (!accepted_.contains(id)) {
    if (accepted_.size() >= AcceptedEndpoint::kMost) return "this site has too many links";
    auto endpoint = std::make_unique<AcceptedEndpoint>(site_, id, peer);
    accepted_[id] = endpoint.get();
    site_.endpoints[id] = std::move(endpoint);
  }
  accepted_[id]->attach(piece.from, std::move(peer), *hello);
  return nullptr;
}

void EndpointLoop::follow_rules() {
  site_.limits = site_.context.gateway.limits();
  std::shared_ptr<const access::AclSnapshot> latest = site_.context.options.acl_snapshot();
  if (latest == acl_snapshot_) return;
  acl_snapshot_ = std::move(latest);
  for (const auto& [id, endpoint] : accepted_) endpoint->follow_rules(*acl_snapshot_);
}

void EndpointLoop::follow_subscriptions() {
  LinkGateway& gateway = site_.context.gateway;
  if (has_survey()) {
    FilterSummary all;
    for (const FilterSummary& part : survey_->found) {
      for (const std::string& key : part.keys()) {
        if (is_valid_key(key)) all.add(key);
      }
    }
    site_.routing.set_own(all.keys());
    survey_.reset();
    next_survey_ = next_allowed_run(survey_began_);
    if (!std::exchange(has_surveyed_, true)) refresh_routing();
  }
  // A bridge's filters are static.
  const auto is_mesh = [](const auto& each) { return each.second->mode == Mode::mesh; };
  if (accepted_.empty() && std::ranges::none_of(links_, is_mesh)) {
    owes_survey_ = false;
    has_surveyed_ = false;
    return;
  }
  // While a survey is due, further changes do not wake this thread.
  if (!owes_survey_ && survey_ == nullptr)
    owes_survey_ =
        gateway.take_route_changes() || !has_surveyed_ || site_.now - survey_began_ > kSurveyLife;
  if (!owes_survey_ || site_.now < next_survey_) return;
  gateway.take_route_changes();
  owes_survey_ = false;
  survey_began_ = site_.now;
  survey_ = gateway.begin_survey();
}

// Interests are sent only after the first survey, or neighbours would think that there are none.
void EndpointLoop::refresh_routing() {
  for (const auto& [id, endpoint] : site_.endpoints) endpoint->update_fullness();
  site_.routing.refresh();
  ++site_.refreshes;
  renew_gate();
  for (const auto& [id, endpoint] : site_.endpoints) {
    if (has_surveyed_ || id == kLocal) endpoint->follow_routing();
  }
}

// The gate runs on a shard, so it shares nothing that changes with this thread.
void EndpointLoop::renew_gate() {
  const std::shared_ptr<Routing> blocked = site_.routing.blocked();
  std::vector<std::pair<std::size_t, AllowDenyList>> narrow;
  for (const auto& [id, endpoint] : site_.endpoints) {
    if (endpoint->largest_message() < kLargestMessage)
      narrow.emplace_back(endpoint->largest_message(), site_.routing.acl(id).outbound);
  }
  const bool is_needed = blocked != nullptr || !narrow.empty();
  if (!std::exchange(has_gate_, is_needed) && !is_needed) return;
  SpoolGate gate = [blocked, narrow = std::move(narrow)](Bytes topic,
                                                         std::size_t size) -> const char* {
    for (const auto& [largest, outbound] : narrow) {
      if (size > largest && outbound.allows(topic))
        return "the message is too large for the broker behind a bridge";
    }
    const bool is_blocked = blocked != nullptr && !blocked->destinations(topic, {}).empty();
    return is_blocked ? "the spool of a link is full" : nullptr;
  };
  site_.context.gateway.set_spool_gate(kLinksClientId, is_needed ? std::move(gate) : SpoolGate());
}

bool EndpointLoop::is_watching() const {
  return !site_.is_stopping && site_.endpoints.at(kLocal)->is_up() &&
         site_.is_in_force(configured_refresh_);
}

bool EndpointLoop::has_news() const {
  return owes_flush_ || (!has_closed_ && has_survey()) || (is_watching() && site_.watch.has_news());
}

void EndpointLoop::flush() {
  owes_flush_ = false;
  for (const auto& [id, endpoint] : site_.endpoints) endpoint->flush();
  flush_closing();
}

Duration EndpointLoop::run_once(const std::vector<TunnelPiece>& pieces) {
  site_.now = site_.context.environment.now();
  site_.wall = site_.context.environment.wall();
  if (owes_flush_) flush();
  if (site_.is_stopping && !has_closed_ && (!awaits_brokers() || site_.now > stop_deadline_)) {
    has_closed_ = true;
    for (const auto& [id, endpoint] : site_.endpoints)
      close_gracefully(endpoint->close(ends_session_));
  }
  if (has_closed_) {
    flush_closing();
    return kTick;
  }
  follow_rules();
  for (const TunnelPiece& piece : pieces) on_tunnel_data(piece);
  for (auto next = accepted_.begin(); next != accepted_.end();) {
    const AcceptedEndpoint& endpoint = *next++->second;
    if (endpoint.removal_reason() == nullptr) continue;
    site_.inform(fmt::format("link {} is removed: {}", endpoint.name(), endpoint.removal_reason()));
    remove(endpoint.id(), true);
  }
  site_.context.gateway.admit_without_grants(std::ranges::any_of(
      accepted_, [](const auto& each) { return each.second->needs_no_grant(); }));
  follow_subscriptions();

  const Instant began = site_.context.environment.now();
  const bool refreshes = site_.routing.is_stale() && began >= next_refresh_;
  if (refreshes) refresh_routing();
  for (const auto& [id, endpoint] : site_.endpoints) endpoint->poll();
  if (refreshes) next_refresh_ = next_allowed_run(began);
  const std::uint64_t scans = site_.watch.scans_done();
  const Instant next_round = is_watching() ? site_.watch.poll() : Instant::max();
  bool has_more = site_.watch.scans_done() != scans;
  for (const auto& [id, endpoint] : site_.endpoints) has_more |= endpoint->pump();
  for (const auto& [id, endpoint] : site_.endpoints) endpoint->update_fullness();

  site_.commit();
  owes_flush_ = site_.store.is_busy();
  if (!owes_flush_) flush();

  has_more |= site_.is_stopping && !awaits_brokers();
  Instant next = has_more ? site_.now : std::min(site_.now + kTick, next_round);
  if (site_.routing.is_stale()) next = std::min(next, next_refresh_);
  if (owes_survey_) next = std::min(next, next_survey_);
  return std::max(next - site_.context.environment.now(), Duration::zero());
}

void EndpointLoop::add_poll_entries(std::vector<pollfd>& entries) const {
  for (const auto& [id, endpoint] : site_.endpoints) entries.push_back(endpoint->poll_entry());
  for (const ClosingConnection& closing : closing_)
    entries.push_back(closing.connection->poll_entry(true));
}

bool EndpointLoop::is_unused() const {
  const LinkEndpoint& local = *site_.endpoints.at(kLocal);
  return site_.endpoints.size() == 1 && local.is_up() && local.spool().messages == 0;
}

// What an MQTT broker has not acknowledged would reach its subscribers again after the restart.
bool EndpointLoop::awaits_brokers() const {
  return std::ranges::any_of(site_.endpoints, [&](const auto& each) {
    const auto link = links_.find(each.first);
    const bool is_mqtt =
        each.first == kLocal || (link != links_.end() && link->second->mode == Mode::bridge);
    return is_mqtt && each.second->awaits_acknowledgements();
  });
}

void EndpointLoop::stop() {
  if (site_.is_stopping) return;
  ends_session_ = is_unused();
  site_.is_stopping = true;
  stop_deadline_ = site_.context.environment.now() + kLongestSettling;
}

std::vector<LinkReport> EndpointLoop::reports() const {
  std::vector<LinkReport> all;
  all.reserve(site_.endpoints.size());
  for (const auto& [id, endpoint] : site_.endpoints) {
    all.push_back(endpoint->report());
    all.back().is_in_force = site_.is_in_force(configured_refresh_);
  }
  return all;
}

}  // namespace switchyard::links
