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

Fanout::Fanout(Shard& shard) : shard_(shard), forms_(shard.pool), part_forms_(shard.pool) {}

inline void Fanout::finish(bool taken, const Origin& origin) {
  forms_.end();
  const Outbound::Storing storing = shard_.outbound.take_storing();
  if (!taken || storing != Outbound::Storing::none || origin.awaits_verdicts())
    report(taken, storing, origin);
}

void Fanout::deliver(const Run& run, std::span<const matcher::Value> routes, const Origin& origin) {
  const RouteAddress first(routes[0]);
  if (first.kind() == RouteKind::group) return shard_.groups.distribute(run, first, origin);
  forms_.begin(run);
  if (routes.size() > 1) return finish(deliver_merged(routes, origin), origin);
  // A route may have gone since the match.
  Route* const route = shard_.routes.find(first.id());
  finish(route == nullptr || deliver_to_route(*route, origin), origin);
}

void Fanout::deliver_to_member(const Run& run, RouteId members, const Subscriber& member,
                               const Origin& origin) {
  forms_.begin(run);
  const Offer offer{.terms = terms_of(member, run), .group = members, .is_shared = true};
  finish(shard_.outbound.offer(*member.session, forms_, offer, origin), origin);
}

void Fanout::report(bool taken, Outbound::Storing storing, const Origin& origin) {
  const mqtt::Fault fault =
      taken ? mqtt::Fault{}
            : mqtt::Fault{mqtt::Reason::quota_exceeded, "a subscriber's queue is full"};
  switch (storing) {
    case Outbound::Storing::none: return shard_.acks.report(origin, fault);
    case Outbound::Storing::refused:
      return shard_.acks.report(origin, origin.awaits_verdicts() ? kDiskFault : fault);
    case Outbound::Storing::begun:
      shard_.commits.report_after(origin, fault);
      return shard_.commits.hold_if_congested(origin.publisher);
  }
}

// MQTT-3.8.3-3
inline bool Fanout::wants(const Subscriber& subscriber, const Origin& origin) const {
  return !subscriber.options.no_local() || origin.is_derived() ||
         shard_.address_of(*subscriber.session) != origin.publisher;
}

bool Fanout::deliver_to_route(Route& route, const Origin& origin) {
  bool taken = true;
  for (const Subscriber& subscriber : route.subscribers()) {
    if (!wants(subscriber, origin)) continue;
    const Offer offer{terms_of(subscriber, forms_.run())};
    if (subscriber.is_proven) [[likely]] {
      taken &= shard_.outbound.offer(*subscriber.session, forms_, offer, origin);
    } else {
      taken &= offer_permitted(*subscriber.session, offer, origin);
    }
  }
  return taken;
}

// Each stretch of the run that the client may read is offered as a run of its own.
bool Fanout::offer_permitted(Session& session, const Offer& offer, const Origin& origin) {
  const Run& run = forms_.run();
  bool taken = true;
  Run part{{}, 0, run.version};
  const auto offer_part = [&] {
    if (part.count == 0) return;
    part_forms_.begin(part);
    taken &= shard_.outbound.offer(session, part.count == run.count ? forms_ : part_forms_, offer,
                                   origin);
    part_forms_.end();
    part.count = 0;
  };
  Bytes last_topic;
  bool is_permitted = false;
  for (const RunForms::Item& item : forms_.items()) {
    if (std::exchange(last_topic, item.fields.topic) != item.fields.topic)
      is_permitted = session.permit.on_read(last_topic).allowed;
    if (!is_permitted) {
      offer_part();
    } else {
      part.packets = {part.count++ == 0 ? item.packet.data() : part.packets.data(),
                      item.packet.data() + item.packet.size()};
    }
  }
  offer_part();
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
    if (each.excepted) continue;
    const Offer offer{each.terms, each.more_ids};
    taken &= each.is_proven ? shard_.outbound.offer(*each.session, forms_, offer, origin)
                            : offer_permitted(*each.session, offer, origin);
  }
  return taken;
}

// MQTT-3.3.4-2 and -4: one copy, at the highest QoS, with every identifier.
void Fanout::merge(const Subscriber& subscriber, RouteKind kind) {
  Session& session = *subscriber.session;
  const Terms terms = terms_of(subscriber, forms_.run());
  if (session.merge_place >= merged_.size() || merged_[session.merge_place].session != &session) {
    session.merge_place = static_cast<std::uint32_t>(merged_.size());
    merged_.push_back({&session, terms, kind == RouteKind::exception, subscriber.is_proven});
    return;
  }
  Merged& merged = merged_[session.merge_place];
  merged.excepted |= kind == RouteKind::exception;
  merged.is_proven |= subscriber.is_proven;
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
