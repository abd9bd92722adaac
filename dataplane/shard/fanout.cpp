#include "dataplane/shard/fanout.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

// MQTT-3.8.4-8, MQTT-3.3.1-12 and -13.
Terms terms_of(const Subscriber& subscriber, const Run& run) {
  return {subscriber.subscription_id, std::min(run.qos(), subscriber.options.qos()),
          run.retain() && subscriber.options.retain_as_published()};
}

}  // namespace

Fanout::Fanout(Shard& shard) : shard_(shard), forms_(shard.pool) {}

void Fanout::deliver(const Run& run, std::span<const matcher::Value> routes, const Origin& origin) {
  const RouteAddress first(routes[0]);
  if (first.kind() == RouteKind::group) return shard_.groups.distribute(run, first, origin);
  forms_.begin(run);
  if (routes.size() > 1) return finish(deliver_merged(routes, origin), origin);
  // A route may have gone since the match.
  Route* const route = shard_.routes.find(first.id());
  finish(route == nullptr || deliver_to_route(*route, origin), origin);
}

void Fanout::deliver_to_member(const Run& run, Route& members, const Subscriber& member,
                               const Origin& origin) {
  forms_.begin(run);
  const Offer offer{.terms = terms_of(member, run), .group = RouteTable::id_of(members)};
  finish(shard_.outbound.offer(*member.session, forms_, offer, origin), origin);
}

void Fanout::finish(bool taken, const Origin& origin) {
  forms_.end();
  shard_.acks.report(
      origin, taken ? mqtt::Fault{}
                    : mqtt::Fault{mqtt::Reason::quota_exceeded, "a subscriber's queue is full"});
}

// MQTT-3.8.3-3
inline bool Fanout::wants(const Subscriber& subscriber, const Origin& origin) const {
  return !subscriber.options.no_local() ||
         shard_.address_of(*subscriber.session) != origin.publisher;
}

bool Fanout::deliver_to_route(Route& route, const Origin& origin) {
  bool taken = true;
  for (const Subscriber& subscriber : route.subscribers()) {
    if (!wants(subscriber, origin)) continue;
    taken &= shard_.outbound.offer(*subscriber.session, forms_,
                                   {terms_of(subscriber, forms_.run())}, origin);
  }
  return taken;
}

bool Fanout::deliver_merged(std::span<const matcher::Value> routes, const Origin& origin) {
  merged_.clear();
  for (const matcher::Value value : routes) {
    Route* const route = shard_.routes.find(RouteAddress(value).id());
    if (route == nullptr) continue;
    for (const Subscriber& subscriber : route->subscribers()) {
      if (route->kind() == RouteKind::exception || wants(subscriber, origin))
        merge(subscriber, route->kind());
    }
  }
  bool taken = true;
  for (const Merged& each : merged_) {
    if (!each.excepted)
      taken &= shard_.outbound.offer(*each.session, forms_, {each.terms, each.more_ids}, origin);
  }
  return taken;
}

// MQTT-3.3.4-2 and -4: one copy, at the highest QoS, with every identifier.
void Fanout::merge(const Subscriber& subscriber, RouteKind kind) {
  Session& session = *subscriber.session;
  const Terms terms = terms_of(subscriber, forms_.run());
  if (session.merge_place >= merged_.size() || merged_[session.merge_place].session != &session) {
    session.merge_place = static_cast<std::uint32_t>(merged_.size());
    merged_.push_back({&session, terms, kind == RouteKind::exception});
    return;
  }
  Merged& merged = merged_[session.merge_place];
  merged.excepted |= kind == RouteKind::exception;
  merged.terms.qos = std::max(merged.terms.qos, terms.qos);
  merged.terms.retain |= terms.retain;
  if (merged.terms.subscription_id == 0) {
    merged.terms.subscription_id = terms.subscription_id;
  } else if (terms.subscription_id != 0) {
    merged.more_ids += mqtt::Writer()
                           .u8(mqtt::PropertyId::subscription_identifier)
                           .varint(terms.subscription_id)
                           .bytes();
  }
}

}  // namespace switchyard
