#include "dataplane/delivery/subscriptions.h"

#include <fmt/core.h>

#include "dataplane/delivery/cutoffs.h"
#include "dataplane/delivery/groups.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscribe_jobs.h"
#include "dataplane/mqtt/encode.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

using mqtt::Fault;
using mqtt::Reason;

constexpr std::size_t kRemovalsATurn = 1024;

RouteKind kind_of(const WireFilter& filter, const Session& session) {
  if (filter.is_shared()) return RouteKind::members;
  if (is_named_subscription(filter.name())) return RouteKind::named;
  if (filter.filter().is_exception()) return RouteKind::exception;
  return session.persistent ? RouteKind::durable : RouteKind::subscribers;
}

std::uint8_t partition_of(RouteKind kind, const Session& session) {
  return kind == RouteKind::durable || kind == RouteKind::members ? partition_of(session)
                                                                  : kNoPartition;
}

void add_to_walk(SubscribeJob& job, const Route& route, const WireFilter& filter) {
  job.walk.routes.push_back(RouteTable::id_of(route));
  record::append_key(job.walk.keys, filter.filter().key());
}

}  // namespace

Fault Subscriptions::parse(Bytes filter, matcher::Dialect dialect) {
  if (is_named_subscription(filter)) dialect = matcher::Dialect::mqtt;
  if (const char* error = parsed_.parse(filter, dialect)) {
    return {Reason::topic_filter_invalid, error};
  }
  if (parsed_.filter().levels() > runtime_.limits.max_topic_levels) {
    return {Reason::topic_filter_invalid, "the filter has too many levels"};
  }
  return {};
}

Fault Subscriptions::subscribe(Session& session, SubscribeJob& job,
                               const mqtt::FilterRequest& request, std::uint32_t subscription_id,
                               matcher::Dialect dialect, std::size_t& steps) {
  if (const Fault fault = parse(request.filter, dialect)) return fault;
  cutoffs_.note_heard(session);
  if (session.cutoff != Session::Cutoff::none) return kCutOff;
  const RouteKind kind = kind_of(parsed_, session);
  // MQTT-3.8.3-4
  if (kind == RouteKind::members && request.options.no_local()) {
    return mqtt::protocol_error("a shared subscription cannot have No Local");
  }
  if (parsed_.looks_smart()) {
    runtime_.notices.hint([&] {
      return fmt::format(
          "client {} subscribed to {}, which is plain MQTT: for '*', '>' and '!' to be wildcards, "
          "start the filter with $smart/",
          quoted(session.client_id.bytes()), quoted(request.filter));
    });
  }

  if (kind == RouteKind::named) {
    if (const Fault fault = stream_consumers_->check(session, parsed_.name())) return fault;
  }
  const access::Reach reach = session.acl.reach_of(parsed_.filter().key(), steps);
  if (reach == access::Reach::none && kind != RouteKind::exception) {
    const Fault refusal{Reason::not_authorized,
                        "the client may read no topic that the filter matches"};
    recent_.note_denial(runtime_.now, "subscribe", refusal.detail, session, request.filter);
    return refusal;
  }

  Route* route = find_parsed(session);
  Subscriber* const existing =
      route != nullptr ? RouteTable::find_subscriber(*route, session) : nullptr;
  const bool changes = existing == nullptr || existing->options.bits != request.options.bits ||
                       existing->subscription_id != subscription_id;
  if (session.persistent && changes && !commits_of(session).is_well()) return kDiskFault;
  if (existing != nullptr) {  // MQTT-3.8.4-3 and -4: replaced, without a gap in its messages.
    existing->options = request.options;
    existing->subscription_id = subscription_id;
    if (session.persistent) session.persistent->has_no_local |= request.options.no_local();
  } else {
    if (session.subscriptions.size() >= runtime_.limits.max_subscriptions) {
      return {Reason::quota_exceeded, "the client has too many subscriptions"};
    }
    if (kind == RouteKind::members &&
        session.groups.size() >= runtime_.limits.max_shared_subscriptions) {
      return {Reason::quota_exceeded, "the client has too many shared subscriptions"};
    }
    if (route == nullptr && !routes_.has_room_for(parsed_.name())) {
      return {Reason::quota_exceeded, "the broker has no memory for another filter"};
    }
    route = &link(route, parsed_,
                  {&session, subscription_id, request.options, reach == access::Reach::all});
  }
  // MQTT-3.3.1-9 to -11. A shared subscription gets no retained messages.
  const mqtt::RetainHandling handling = request.options.retain_handling();
  const bool walks = is_for_subscribers(kind) &&
                     (handling == mqtt::RetainHandling::always ||
                      (handling == mqtt::RetainHandling::if_new && existing == nullptr));
  if (walks) add_to_walk(job, *route, parsed_);
  if (session.persistent && (changes || (walks && commits_of(session).is_well()))) {
    SessionLog::write_subscription(*route, {&session, subscription_id, request.options}, walks);
    session.persistent->subscribed = commits_of(session).request();
  }

  job.route_ticket = std::max(job.route_ticket, route->ticket);
  if (forwarding_) job.node_ticket = forwarding_->announcer(partition_of(session)).ticket();
  if (kind == RouteKind::members) job.groups.push_back(RouteTable::id_of(*route));
  if (kind == RouteKind::named) {
    if (existing != nullptr) stream_consumers_->add(session, *route);
    job.joins.push_back({RouteTable::id_of(*route)});
  }
  return {};
}

Route* Subscriptions::find_parsed(const Session& session) {
  const RouteKind kind = kind_of(parsed_, session);
  return routes_.find(kind, parsed_.name(), partition_of(kind, session));
}

// Opens the filter's route if that is null.
Route& Subscriptions::link(Route* route, const WireFilter& filter, const Subscriber& subscriber) {
  Session& session = *subscriber.session;
  const RouteKind kind = kind_of(filter, session);
  if (route == nullptr)
    route = &open_route(kind, filter.name(), filter.filter().key(), partition_of(kind, session));
  RouteTable::link(*route, subscriber);
  if (session.persistent) session.persistent->has_no_local |= subscriber.options.no_local();
  runtime_.stats[Stat::subscriptions].add();
  if (kind == RouteKind::exception) ++session.exceptions;
  if (kind == RouteKind::members) groups_.join(session, *route);
  if (kind == RouteKind::named) stream_consumers_->add(session, *route);
  return *route;
}

Route* Subscriptions::restore(Session& session, Bytes name, std::uint32_t subscription_id,
                              mqtt::SubscriptionOptions options, bool is_walking) {
  if (parsed_.parse(name, matcher::Dialect::mqtt) != nullptr) return nullptr;
  Route& route = link(find_parsed(session), parsed_,
                      {&session, subscription_id, options,
                       session.acl.is_wholly_permitted(parsed_.filter().key())});
  if (is_walking && is_for_subscribers(route.kind())) {
    SubscribeJob& job = jobs_.current(session);
    job.acknowledged = job.walk.is_resumed = true;
    add_to_walk(job, route, parsed_);
  }
  return &route;
}

Fault Subscriptions::unsubscribe(Session& session, Bytes filter, matcher::Dialect dialect) {
  if (const Fault fault = parse(filter, dialect)) return fault;
  Route* const route = find_parsed(session);
  if (route == nullptr || RouteTable::find_subscriber(*route, session) == nullptr)
    return {Reason::no_subscription_existed};
  unsubscribe(session, *route);
  return {};
}

void Subscriptions::unsubscribe(Session& session, Route& route) {
  if (session.persistent) {
    log_of(session).write(durable::record::Unsubscribe{session.persistent->serial}, route.name());
    session.persistent->subscribed = commits_of(session).request();
  }
  remove(session, route);
}

void Subscriptions::remove(Session& session, Route& route) {
  RouteTable::unlink(route, session);
  runtime_.stats[Stat::subscriptions].subtract();
  if (route.kind() == RouteKind::exception) --session.exceptions;
  if (route.kind() == RouteKind::members) groups_.leave(session, route);
  if (route.kind() == RouteKind::named) stream_consumers_->remove(session, route);
  if (route.subscribers().empty()) close_route(route);
}

Route& Subscriptions::open_route(RouteKind kind, Bytes name) {
  return open_route(kind, name, parsed_.compile(name).key(), kNoPartition);
}

Route& Subscriptions::open_route(RouteKind kind, Bytes name, matcher::Key key,
                                 std::uint8_t partition) {
  Route& route = routes_.add(kind, name, partition);
  if (is_in_trie(kind))
    route.ticket = runtime_.outbox.change_route(address_of(route, runtime_.index), key, true);
  if (forwarding_ && is_for_subscribers(kind))
    forwarding_->announcer(route.partition()).announce(route, true);
  return route;
}

void Subscriptions::close_route(Route& route) {
  if (is_in_trie(route.kind())) {
    runtime_.outbox.change_route(address_of(route, runtime_.index),
                                 parsed_.compile(route.name()).key(), false);
  }
  if (forwarding_ && is_for_subscribers(route.kind()))
    forwarding_->announcer(route.partition()).announce(route, false);
  routes_.erase(route);
}

void Subscriptions::end(Session& session) {
  jobs_.cancel_all(session);
  // Groups are left at once, so that they send it nothing more.
  while (!session.groups.empty()) remove(session, routes_.at(session.groups.back()));
  groups_.hand_back(session);
  Ended& ended = ended_.emplace_back(Ended{&session});
  session.subscriptions.for_each(
      [&](IndexTable::Entry entry) { ended.routes.push_back(entry.key); });
  left_to_dismantle_ += ended.routes.size() + 1;
}

// The pace grows with the backlog, so that it keeps up with any rate of subscribing.
std::size_t Subscriptions::dismantle() {
  const std::size_t steps = std::min(left_to_dismantle_, kRemovalsATurn + left_to_dismantle_ / 64);
  for (std::size_t step = 0; step < steps; ++step) {
    Ended& ended = ended_.front();
    if (ended.routes.empty()) {
      sessions_.erase(*ended.session);
      ended_.pop_front();
    } else {
      remove(*ended.session, routes_.at(ended.routes.back()));
      ended.routes.pop_back();
    }
  }
  left_to_dismantle_ -= steps;
  return steps;
}

bool Subscriptions::is_excepted(const Session& session, Bytes topic) {
  if (session.exceptions == 0) return false;
  const Routes routes = runtime_.routes_of(topic);
  return std::any_of(routes.begin(), routes.end(), [&](matcher::Value value) {
    const RouteAddress route(value);
    return route.shard() == runtime_.index && route.kind() == RouteKind::exception &&
           routes_.find(route.id()) != nullptr &&
           session.subscriptions.find(route.id().index) != nullptr;
  });
}

}  // namespace switchyard
