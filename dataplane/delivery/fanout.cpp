#include "dataplane/delivery/fanout.h"

#include <algorithm>
#include <span>

#include "dataplane/base/hash.h"
#include "dataplane/delivery/groups.h"
#include "dataplane/persistence/commits.h"

namespace switchyard {
namespace {

// MQTT-3.8.4-8, MQTT-3.3.1-12 and -13.
Terms terms_of(const Subscriber& subscriber, const Run& run) {
  return {subscriber.subscription_id, std::min(run.qos(), subscriber.options.qos()),
          run.retain() && subscriber.options.retain_as_published()};
}

}  // namespace

Fanout::Fanout(Runtime& runtime, Commits& commits, Sender& sender, RouteTable& routes,
               Groups& groups, Outbound& outbound)
    : runtime_(runtime), commits_(commits), sender_(sender), routes_(routes), groups_(groups),
      outbound_(outbound), forms_(runtime.pool), part_forms_(runtime.pool) {}

// False if any subscriber refused.
inline bool Fanout::finish(const Outcome& outcome, const AckToken& token) {
  if (outcome.refusal || outcome.storing != Outbound::Storing::none || token.awaits_results())
    report(outcome, token);
  sender_.flush_if_urgent();
  return !outcome.refusal;
}

inline void Fanout::offer_to_routes(const Run& run, Routes routes, const AckToken& token,
                                    Outcome& outcome) {
  forms_.begin(run);
  if (routes.size() > 1) {
    deliver_merged(routes, token, outcome);
  } else if (Route* const route = routes_.find(RouteAddress(routes[0]).id())) {
    deliver_to_route(*route, token, outcome);
  } else {
    outcome.has_gone = true;  // Since the match.
  }
  forms_.end();
}

// Each leader of a partition publishes its transactions in their order.
bool Fanout::has_had(const AckToken& token) {
  durable::Serial& last = last_transactions_[durable::partition_of(token.transaction)];
  return std::exchange(last, std::max(last, token.transaction)) >= token.transaction;
}

void Fanout::deliver(const Run& run, Routes routes, const AckToken& token) {
  const RouteAddress first(routes[0]);
  if (first.kind() == RouteKind::group) return groups_.distribute(run, first.id(), token);
  Outcome outcome;
  if (!token.may_be_repeated() || !has_had(token)) [[likely]]
    offer_to_routes(run, routes, token, outcome);
  finish(outcome, token);
}

Fanout::Outcome Fanout::offer(const Run& run, Routes routes, const AckToken& token) {
  Outcome outcome;
  offer_to_routes(run, routes, token, outcome);
  sender_.flush_if_urgent();
  return outcome;
}

bool Fanout::deliver_to_member(const Run& run, durable::Recipient group, const Subscriber& member,
                               const AckToken& token) {
  return finish(offer_to_member(run, group, member, token), token);
}

Fanout::Outcome Fanout::offer_to_member(const Run& run, durable::Recipient group,
                                        const Subscriber& member, const AckToken& token) {
  Outcome outcome;
  forms_.begin(run);
  const Offer offer{.terms = terms_of(member, run), .group = group, .is_shared = true};
  outbound_.offer(*member.session, forms_, offer, token, outcome);
  forms_.end();
  return outcome;
}

void Fanout::report(const Outcome& outcome, const AckToken& token) {
  const mqtt::Fault fault = outcome.refusal                         ? outcome.refusal
                            : outcome.has_gone && !outcome.is_taken ? kNoRecipient
                                                                    : mqtt::Fault{};
  if (outcome.storing == Outbound::Storing::synced) {
    commits_.report_after(token, fault);
  } else {
    runtime_.acks.report(token, fault);
  }
  if (outcome.storing != Outbound::Storing::none) commits_.hold_if_congested(token.publisher);
}

// MQTT-3.8.3-3
inline bool Fanout::wants(const Subscriber& subscriber, const AckToken& token) const {
  return !subscriber.options.no_local() || token.is_derived() ||
         address_of(*subscriber.session, runtime_.index) != token.publisher;
}

void Fanout::deliver_to_route(Route& route, const AckToken& token, Outcome& outcome) {
  const std::span<Subscriber> subscribers = route.subscribers();
  const std::uint64_t audience =
      subscribers.size() > 1 ? address_of(route, runtime_.index).value() : 0;
  for (const Subscriber& subscriber : subscribers) {
    if (!wants(subscriber, token)) continue;
    const Offer offer{.terms = terms_of(subscriber, forms_.run()), .audience = audience};
    if (subscriber.is_proven) [[likely]] {
      outbound_.offer(*subscriber.session, forms_, offer, token, outcome);
    } else {
      offer_permitted(*subscriber.session, offer, token, outcome);
    }
  }
}

// Each stretch of the run that the client may read is offered as a run of its own.
void Fanout::offer_permitted(Session& session, Offer offer, const AckToken& token,
                             Outcome& outcome) {
  const Run& run = forms_.run();
  // Here it is the topic, and not the filter, that decides who gets a message.
  if (offer.audience != 0 && offer.terms.qos != mqtt::Qos::at_most_once)
    offer.audience = hash_of(forms_.items()[0].fields.topic, 0);
  Run part{{}, 0, run.version};
  const auto offer_part = [&] {
    if (part.count == 0) return;
    part_forms_.begin(part);
    outbound_.offer(session, part.count == run.count ? forms_ : part_forms_, offer, token, outcome);
    part_forms_.end();
    part.count = 0;
  };
  Bytes last_topic;
  bool is_permitted = false;
  for (const RunForms::Item& item : forms_.items()) {
    if (std::exchange(last_topic, item.fields.topic) != item.fields.topic)
      is_permitted = session.acl.on_read(last_topic).allowed;
    if (!is_permitted) {
      offer_part();
    } else {
      part.packets = {part.count++ == 0 ? item.packet.data() : part.packets.data(),
                      item.packet.data() + item.packet.size()};
    }
  }
  offer_part();
}

void Fanout::deliver_merged(Routes routes, const AckToken& token, Outcome& outcome) {
  merged_.clear();
  std::uint64_t audience = 0;
  for (const matcher::Value value : routes) {
    Route* const route = routes_.find(RouteAddress(value).id());
    if (route == nullptr) {
      outcome.has_gone = true;
      continue;
    }
    audience = 31 * audience + value;
    for (const Subscriber& subscriber : route->subscribers()) {
      if (route->kind() == RouteKind::exception || wants(subscriber, token))
        merge(subscriber, route->kind());
    }
  }
  for (const Merged& each : merged_) {
    if (each.excepted) continue;
    const Offer offer{.terms = each.terms,
                      .more_ids = each.more_ids,
                      .audience = merged_.size() > 1 ? audience : 0};
    each.is_proven ? outbound_.offer(*each.session, forms_, offer, token, outcome)
                   : offer_permitted(*each.session, offer, token, outcome);
  }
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
