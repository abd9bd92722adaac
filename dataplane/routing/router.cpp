#include "dataplane/routing/router.h"

#include <utility>

#include "dataplane/persistence/receipts.h"
#include "dataplane/routing/sampler.h"

namespace switchyard {

namespace {

// A view's retained messages are kept by `References` instead.
bool goes_to_retained_set(const Run& run, const Publisher& publisher) {
  return run.retain() && publisher.source != PublishSource::reference_owner;
}

}  // namespace

Router::Router(Runtime& runtime, Receipts& receipts, Forwarding* const& forwarding,
               Sampler& sampler, PublishPolicy& policy)
    : runtime_(runtime), receipts_(receipts), forwarding_(forwarding), sampler_(sampler),
      policy_(policy), matcher_(runtime.fabric.trie, runtime.index) {}

void Router::set_sink(RouteKind kind, Sink sink) {
  SWITCHYARD_ASSERT(!sink_of(kind));
  sinks_[static_cast<std::size_t>(kind)] = std::move(sink);
}

PublishDecision Router::publish(const Run& run, const Publisher& publisher, const AckToken& token) {
  const mqtt::Publish message = fields_of(run.packets, run.version);
  SWITCHYARD_ASSERT(run.count == 1 && !is_routing_);
  matcher_.match({&message.topic, 1});
  const PublishDecision decision = policy_.check(publisher, message, matcher_.values(0));
  // A transaction that its views had before a restart must reach its other recipients too.
  if (decision.is_refused() && receipts_.is_due(token, durable::kViews)) {
    if (decision.refusal != PublishRefusal::rejected)
      runtime_.stats[DropCause::not_authorized].add();
    return decision;
  }
  is_routing_ = true;
  route(run, matcher_.values(0), publisher, token);
  is_routing_ = false;
  return {};
}

Routes Router::match(const PublishBatch& batch) {
  SWITCHYARD_ASSERT(!is_routing_);
  is_routing_ = true;
  matcher_.match({batch.topics.data(), batch.size});
  // The first message stands for the batch, so that other batches pay nothing for each of theirs.
  if (batch.size > 1 && (batch.entries[0].packets[0] & mqtt::kRetainFlag) != 0)
    prefetch_retained_({batch.topics.data(), batch.size});
  return matcher_.all_values();
}

// Joins the entries from `next` on that can travel together, and moves `next` past them.
Run Router::take_run(const PublishBatch& batch, std::size_t& next) const {
  const PublishBatch::Entry& head = batch.entries[next];
  const Routes routes = matcher_.values(next);
  const std::size_t most_bytes = most_run_bytes();
  std::size_t bytes = head.size;
  std::uint32_t count = head.count;
  for (++next; next < batch.size && !head.is_alone; ++next) {
    const PublishBatch::Entry& entry = batch.entries[next];
    const Routes its_routes = matcher_.values(next);
    const bool same_routes =
        its_routes.size() == routes.size() &&
        std::mismatch(routes.begin(), routes.end(), its_routes.begin()).first == routes.end();
    if (!same_routes || entry.is_alone || entry.packets != head.packets + bytes ||
        entry.sender != head.sender || entry.version != head.version ||
        entry.packets[0] != head.packets[0] || bytes + entry.size > most_bytes ||
        count + entry.count > Run::kMaxCount) {
      break;
    }
    bytes += entry.size;
    count += entry.count;
  }
  return {{head.packets, bytes}, count, head.version};
}

void Router::route(const Run& run, Routes routes, const Publisher& publisher,
                   const AckToken& token) {
  sampler_.count(run, token.is_derived());
  if (forwarding_ != nullptr) [[unlikely]]
    return route_in_cluster(run, routes, publisher, token);
  route_here(run, routes, publisher, token);
  if (goes_to_retained_set(run, publisher)) retained_sink_(run, routes, publisher, token);
}

void Router::route_in_cluster(const Run& run, Routes routes, const Publisher& publisher,
                              const AckToken& token) {
  // Every node works out the retained reference topics for itself.
  const bool is_for_subscribers_only = run.retain() && token.is_derived() && !is_first_node();
  const bool is_for_groups =
      !is_for_subscribers_only && forwarding_->forward_to_sessions(run, routes, token);
  if (!run.retain()) forwarding_->forward(run, routes, publisher, token);
  own_routes_.clear();
  for (const matcher::Value value : routes) {
    const RouteKind kind = RouteAddress(value).kind();
    // A persistent session gets its messages through its partition, even on this node.
    if (!is_remote(kind) && kind != RouteKind::durable &&
        (kind != RouteKind::stream || !is_for_subscribers_only) &&
        (kind != RouteKind::group || is_for_groups))
      own_routes_.push_back(value);
  }
  route_here(run, own_routes_, publisher, token);
  if (goes_to_retained_set(run, publisher)) retained_sink_(run, routes, publisher, token);
}

// Each shard gets one record with all of its subscribers' routes, so that it can merge overlapping
// filters. A shared group is a recipient of its own.
void Router::route_here(const Run& run, Routes routes, const Publisher& publisher,
                        const AckToken& token) {
  if (routes.size() > 1) {
    routes_served_ += run.count * routes.size();
    sorted_.assign(routes.begin(), routes.end());
    std::sort(sorted_.begin(), sorted_.end());
    routes = sorted_;
  }
  while (!routes.empty()) {
    const RouteAddress head(routes[0]);
    std::size_t count = 1;
    for (; count < routes.size(); ++count) {
      const RouteAddress next(routes[count]);
      const bool joins = next.shard() == head.shard() &&
                         (next.kind() < RouteKind::group ||
                          (next.kind() == head.kind() && next.kind() != RouteKind::group));
      if (!joins && next.value() != head.value()) break;
    }
    if (const Sink& sink = sink_of(head.kind()); sink && head.kind() <= RouteKind::group) {
      send(run, routes.first(count), publisher, token);
    } else if (sink) {
      sink(run, routes.first(count), publisher, token);
    }
    routes = routes.subspan(count);
  }
}

void Router::send(const Run& run, Routes routes, const Publisher& publisher,
                  const AckToken& token) {
  runtime_.acks.expect(token);
  const RouteAddress head(routes[0]);
  if (head.shard() == runtime_.index) return sink_of(head.kind())(run, routes, publisher, token);
  runtime_.stats[Stat::publishes_forwarded].add(run.count);
  const record::Publish publish{token, static_cast<std::uint32_t>(routes.size()),
                                static_cast<std::uint16_t>(run.count), run.version};
  runtime_.outbox.forward(head.shard(), publish,
                          Bytes(reinterpret_cast<const char*>(routes.data()), routes.size_bytes()),
                          run.packets);
}

void Router::receive(const record::Publish& publish, Bytes bytes) {
  own_routes_.resize(publish.routes);
  for (matcher::Value& value : own_routes_) value = record::take<matcher::Value>(bytes);
  sink_of(RouteAddress(own_routes_[0]).kind())({bytes, publish.count, publish.version}, own_routes_,
                                               {PublishSource::accepted}, publish.token);
}

}  // namespace switchyard
