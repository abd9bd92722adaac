// Hands a run to its routes, whether a client published it or the broker itself.
#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {

void Publisher::publish(const Run& run, const AckToken& token) {
  const Bytes topic = fields_of(run.packets, run.version).topic;
  const Routes routes = routes_of(topic);
  if (is_reference(routes) && shard_.transactions.is_due(token, durable::kViews)) {
    shard_.acks.expect(token);
    return shard_.commits.refuse(token, 1, DropCause::not_authorized, kReferenceFault);
  }
  route(run, routes, token);
  if (run.retain()) retain(run, topic, routes, token);
}

void Publisher::publish_derived(const Run& run, const AckToken& token) {
  route(run, routes_of(fields_of(run.packets, run.version).topic), token);
}

void Publisher::retain(const Run& run, Bytes topic, Routes routes, const AckToken& token) {
  shard_.retained.keep(run, topic, token, routes,
                       std::ranges::any_of(routes, [](matcher::Value value) {
                         return RouteAddress(value).kind() == RouteKind::view;
                       }));
}

void Publisher::route(const Run& run, Routes routes, const AckToken& token) {
  shard_.sampler.count(run, token.is_derived());
  if (!shard_.peers) [[likely]]
    return route_here(run, routes, token);
  shard_.serial = ++last_serial_;
  if (!run.retain()) shard_.peers->cross(run, routes, token);
  // Every node works out the retained reference topics for itself.
  const bool is_for_subscribers_only =
      run.retain() && token.is_derived() && !shard_.peers->is_first();
  own_routes_.clear();
  for (const matcher::Value value : routes) {
    const RouteKind kind = RouteAddress(value).kind();
    if (!is_for_a_node(kind) &&
        !(is_for_subscribers_only && (kind == RouteKind::stream || kind == RouteKind::group)))
      own_routes_.push_back(value);
  }
  route_here(run, own_routes_, token);
}

// Each shard gets one record with all of its routes, so that it can merge overlapping filters.
// A shared group is a recipient of its own, and so is a stream, however many of its filters match.
// All views together are one, so that they share one parse.
void Publisher::route_here(const Run& run, Routes routes, const AckToken& token) {
  if (routes.size() > 1) {
    shard_.pacer.note_routing(run.count, routes.size());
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
                          (next.kind() == head.kind() &&
                           (head.kind() == RouteKind::view || head.kind() == RouteKind::stream)));
      if (!joins && next.value() != head.value()) break;
    }
    if (head.kind() == RouteKind::stream) {
      shard_.stream_line.take(run, routes.first(count), token);
    } else if (head.kind() == RouteKind::view) {
      shard_.views.take(run, routes.first(count), token);
    } else if (head.kind() == RouteKind::watch) {
      shard_.watches.take(run, head.number());
    } else if (head.kind() != RouteKind::exception && head.kind() != RouteKind::event) {
      send(run, routes.first(count), token);
    }
    routes = routes.subspan(count);
  }
}

void Publisher::send(const Run& run, Routes routes, const AckToken& token) {
  shard_.acks.expect(token);
  const ShardIndex to = RouteAddress(routes[0]).shard();
  if (to == shard_.index) return shard_.fanout.deliver(run, routes, token);
  shard_.stats[Stat::publishes_forwarded].add(run.count);
  const record::Publish publish{token, static_cast<std::uint32_t>(routes.size()),
                                static_cast<std::uint16_t>(run.count), run.version, shard_.serial};
  shard_.outbox.forward(to, publish,
                        Bytes(reinterpret_cast<const char*>(routes.data()), routes.size_bytes()),
                        run.packets);
}

Publisher::Routes Publisher::routes_of(Bytes topic) {
  SWITCHYARD_ASSERT(size_ == 0);
  matcher_.match({&topic, 1});
  return matcher_.values(0);
}

bool Publisher::is_excepted(const Session& session, Bytes topic) {
  if (session.exceptions == 0) return false;
  const Routes routes = routes_of(topic);
  return std::any_of(routes.begin(), routes.end(), [&](matcher::Value value) {
    const RouteAddress route(value);
    return route.shard() == shard_.index && route.kind() == RouteKind::exception &&
           shard_.routes.find(route.id()) != nullptr &&
           session.subscriptions.find(route.id().index) != nullptr;
  });
}

}  // namespace switchyard
