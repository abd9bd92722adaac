#include "dataplane/shard/subscriptions.h"

#include <fmt/core.h>

#include "dataplane/mqtt/encode.h"
#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

using mqtt::Fault;
using mqtt::PacketType;
using mqtt::Reason;

constexpr std::size_t kRemovalsATurn = 1024;
constexpr std::size_t kStepsOfAFilter = 128;

// A named subscription grants QoS 1 for 2, since it delivers at least once.
mqtt::SubscriptionOptions options_to_consume(mqtt::SubscriptionOptions options) {
  if (options.qos() == mqtt::Qos::exactly_once) --options.bits;
  return options;
}

}  // namespace

Fault Subscriptions::handle(Connection& connection, const mqtt::Frame& frame) {
  const auto earlier = unfinished_.find(&connection);
  Unfinished progress = earlier != unfinished_.end() ? std::move(earlier->second) : Unfinished{};
  mqtt::FilterList& list = progress.list;
  if (earlier != unfinished_.end()) {
    list.entries = frame.packet.substr(frame.packet.size() - list.entries.size());
  } else if (const Fault fault = mqtt::decode_filter_list(frame, connection.version, list)) {
    return fault;
  }
  Session& session = *connection.session;
  // A persistent session's UNSUBACK waits for the disk, as a SUBACK does.
  SubscribeJob* const job =
      list.has_options || session.persistent ? &shard_.jobs.current(session) : nullptr;

  const matcher::Dialect dialect = shard_.rules_of(connection).wildcards;
  abandon(connection);
  reasons_ = std::move(progress.reasons);
  const std::size_t earlier_joins = progress.earlier_joins =
      std::min(progress.earlier_joins, job != nullptr ? job->joins.size() : 0);
  const char*& detail = progress.detail;
  mqtt::FilterList ahead = list;
  const auto look_ahead = [&] {
    if (mqtt::FilterRequest later; ahead.next(later)) shard_.routes.prefetch(later.filter);
  };
  for (int count = 0; count < 4; ++count) look_ahead();
  for (mqtt::FilterRequest request; shard_.pacer.may_go_on(connection) && list.next(request);
       look_ahead()) {
    const bool is_named = is_named_subscription(request.filter);
    if (is_named) request.options = options_to_consume(request.options);
    const Fault fault = list.has_options
                            ? subscribe(session, *job, request, list.subscription_id, dialect)
                            : unsubscribe(session, request.filter, dialect);
    if (fault.reason == Reason::protocol_error) return fault;
    // MQTT-4.8.0-1 of 3.1.1, which has no code for an invalid filter.
    if (fault.reason == Reason::topic_filter_invalid && !connection.is_v5() &&
        mqtt::misplaces_wildcard(request.filter))
      return mqtt::protocol_error(fault.detail);
    if (*detail == '\0' && mqtt::is_failure(fault.reason)) {
      detail = fault.detail;
      shard_.notices.post([&] {
        return fmt::format("refused the filter {} of client {}: {}", quoted(request.filter),
                           quoted(session.client_id.bytes()), detail);
      });
    }
    if (is_named && list.has_options && !fault) job->joins.back().reason_at = reasons_.size();
    reasons_ +=
        static_cast<char>(fault ? fault.reason : static_cast<Reason>(request.options.qos()));
    shard_.pacer.charge(connection,
                        kStepsOfAFilter + request.filter.size() + std::exchange(steps_, 0));
  }
  shard_.outbox.hold_if_route_writer_lags(shard_.address_of(session));
  if (!list.entries.empty()) {
    progress.reasons = std::move(reasons_);
    unfinished_.emplace(&connection, std::move(progress));
    return {};
  }

  const std::string ack = Sender::encode_with_reason(connection, detail, [&](Bytes properties) {
    return mqtt::encode_filter_ack(list.has_options ? PacketType::suback : PacketType::unsuback,
                                   connection.version, list.packet_id, reasons_, properties);
  });
  if (ack.size() > connection.max_packet_size) {
    return mqtt::protocol_error("the answer would be larger than the client's Maximum Packet Size");
  }
  if (job == nullptr) {
    shard_.sender.reply(connection, ack);
  } else {
    if (session.persistent) job->commit_ticket = session.persistent->subscribed;
    job->subacks += ack;
    for (SubscribeJob::Join& join : std::span(job->joins).subspan(earlier_joins))
      join.reason_at += job->subacks.size() - reasons_.size();
    ++job->suback_count;
  }
  return {};
}

Fault Subscriptions::parse(Bytes filter, matcher::Dialect dialect) {
  if (is_named_subscription(filter)) dialect = matcher::Dialect::mqtt;
  if (const char* error = parsed_.parse(filter, dialect)) {
    return {Reason::topic_filter_invalid, error};
  }
  if (parsed_.filter().levels() > shard_.limits.max_topic_levels) {
    return {Reason::topic_filter_invalid, "the filter has too many levels"};
  }
  return {};
}

RouteKind Subscriptions::parsed_kind(const Session& session) const {
  if (parsed_.is_shared()) return RouteKind::members;
  if (is_named_subscription(parsed_.name())) return RouteKind::named;
  if (parsed_.filter().is_exception()) return RouteKind::exception;
  return session.persistent ? RouteKind::durable : RouteKind::subscribers;
}

Fault Subscriptions::subscribe(Session& session, SubscribeJob& job,
                               const mqtt::FilterRequest& request, std::uint32_t subscription_id,
                               matcher::Dialect dialect) {
  if (const Fault fault = parse(request.filter, dialect)) return fault;
  shard_.cutoffs.note_heard(session);
  if (session.cutoff != Session::Cutoff::none) return kCutOff;
  const RouteKind kind = parsed_kind(session);
  // MQTT-3.8.3-4
  if (kind == RouteKind::members && request.options.no_local()) {
    return mqtt::protocol_error("a shared subscription cannot have No Local");
  }
  if (parsed_.looks_smart()) {
    shard_.notices.hint([&] {
      return fmt::format(
          "client {} subscribed to {}, which is plain MQTT: for '*', '>' and '!' to be wildcards, "
          "start the filter with $smart/",
          quoted(session.client_id.bytes()), quoted(request.filter));
    });
  }

  if (kind == RouteKind::named) {
    if (const Fault fault = shard_.consumers.check(session, parsed_.name())) return fault;
  }
  const access::Reach reach = session.acl.reach_of(parsed_.filter().key(), steps_);
  if (reach == access::Reach::none && kind != RouteKind::exception) {
    const Fault refusal{Reason::not_authorized,
                        "the client may read no topic that the filter matches"};
    shard_.recent.note_denial(shard_.now, "subscribe", refusal.detail, session, request.filter);
    return refusal;
  }

  Route* route = shard_.routes.find(kind, parsed_.name());
  Subscriber* const existing =
      route != nullptr ? RouteTable::find_subscriber(*route, session) : nullptr;
  const bool changes = existing == nullptr || existing->options.bits != request.options.bits ||
                       existing->subscription_id != subscription_id;
  if (session.persistent && changes && !shard_.commits.is_well()) return kDiskFault;
  if (existing != nullptr) {  // MQTT-3.8.4-3 and -4: replaced, without a gap in its messages.
    existing->options = request.options;
    existing->subscription_id = subscription_id;
  } else {
    if (session.subscriptions.size() >= shard_.limits.max_subscriptions) {
      return {Reason::quota_exceeded, "the client has too many subscriptions"};
    }
    if (kind == RouteKind::members &&
        session.groups.size() >= shard_.limits.max_shared_subscriptions) {
      return {Reason::quota_exceeded, "the client has too many shared subscriptions"};
    }
    if (route == nullptr && !shard_.routes.has_room_for(parsed_.name())) {
      return {Reason::quota_exceeded, "the broker has no memory for another filter"};
    }
    route = &link(route, {&session, subscription_id, request.options, reach == access::Reach::all});
  }
  // MQTT-3.3.1-9 to -11. A shared subscription gets no retained messages.
  const mqtt::RetainHandling handling = request.options.retain_handling();
  const bool walks = is_for_subscribers(kind) &&
                     (handling == mqtt::RetainHandling::always ||
                      (handling == mqtt::RetainHandling::if_new && existing == nullptr));
  if (walks) add_to_walk(job, *route);
  if (session.persistent && (changes || (walks && shard_.commits.is_well()))) {
    shard_.state_log.write_subscription(*route, {&session, subscription_id, request.options},
                                        walks);
    session.persistent->subscribed = shard_.commits.request();
  }

  job.route_ticket = std::max(job.route_ticket, route->ticket);
  if (shard_.peers) job.node_ticket = shard_.peers->ticket();
  if (kind == RouteKind::members) job.groups.push_back(RouteTable::id_of(*route));
  if (kind == RouteKind::named) {
    if (existing != nullptr) shard_.consumers.add(session, *route);
    job.joins.push_back({RouteTable::id_of(*route)});
  }
  return {};
}

// For the filter that was last parsed.
void Subscriptions::add_to_walk(SubscribeJob& job, const Route& route) {
  job.walk.routes.push_back(RouteTable::id_of(route));
  record::append_key(job.walk.keys, parsed_.filter().key());
}

// To the route of the filter that was last parsed, which is opened if it is null.
Route& Subscriptions::link(Route* route, const Subscriber& subscriber) {
  Session& session = *subscriber.session;
  const RouteKind kind = parsed_kind(session);
  if (route == nullptr) route = &open_route(kind, parsed_.name(), parsed_.filter().key());
  RouteTable::link(*route, subscriber);
  shard_.stats[Stat::subscriptions].add();
  if (kind == RouteKind::exception) ++session.exceptions;
  if (kind == RouteKind::members) shard_.groups.join(session, *route);
  if (kind == RouteKind::named) shard_.consumers.add(session, *route);
  return *route;
}

Route* Subscriptions::restore(Session& session, Bytes name, std::uint32_t subscription_id,
                              mqtt::SubscriptionOptions options, bool is_walking) {
  if (parsed_.parse(name, matcher::Dialect::mqtt) != nullptr) return nullptr;
  Route& route = link(shard_.routes.find(parsed_kind(session), parsed_.name()),
                      {&session, subscription_id, options,
                       session.acl.is_wholly_permitted(parsed_.filter().key())});
  if (is_walking && is_for_subscribers(route.kind())) {
    SubscribeJob& job = shard_.jobs.current(session);
    job.acknowledged = job.walk.is_resumed = true;
    add_to_walk(job, route);
  }
  return &route;
}

Fault Subscriptions::unsubscribe(Session& session, Bytes filter, matcher::Dialect dialect) {
  if (const Fault fault = parse(filter, dialect)) return fault;
  Route* const route = shard_.routes.find(parsed_kind(session), parsed_.name());
  if (route == nullptr || RouteTable::find_subscriber(*route, session) == nullptr)
    return {Reason::no_subscription_existed};
  unsubscribe(session, *route);
  return {};
}

void Subscriptions::unsubscribe(Session& session, Route& route) {
  if (session.persistent) {
    shard_.state_log.write(durable::record::Unsubscribe{session.persistent->serial}, route.name());
    session.persistent->subscribed = shard_.commits.request();
  }
  remove(session, route);
}

void Subscriptions::remove(Session& session, Route& route) {
  RouteTable::unlink(route, session);
  shard_.stats[Stat::subscriptions].subtract();
  if (route.kind() == RouteKind::exception) --session.exceptions;
  if (route.kind() == RouteKind::members) shard_.groups.leave(session, route);
  if (route.kind() == RouteKind::named) shard_.consumers.remove(session, route);
  if (route.subscribers().empty()) close_route(route);
}

Route& Subscriptions::open_route(RouteKind kind, Bytes name) {
  return open_route(kind, name, parsed_.compile(name).key());
}

Route& Subscriptions::open_route(RouteKind kind, Bytes name, matcher::Key key) {
  Route& route = shard_.routes.add(kind, name);
  if (is_in_trie(kind))
    route.ticket = shard_.outbox.change_route(shard_.address_of(route), key, true);
  if (shard_.peers && is_for_subscribers(kind)) shard_.peers->announce(route, true);
  return route;
}

void Subscriptions::close_route(Route& route) {
  if (is_in_trie(route.kind())) {
    shard_.outbox.change_route(shard_.address_of(route), parsed_.compile(route.name()).key(),
                               false);
  }
  if (shard_.peers && is_for_subscribers(route.kind())) shard_.peers->announce(route, false);
  shard_.routes.erase(route);
}

void Subscriptions::end(Session& session) {
  shard_.jobs.cancel_all(session);
  // Groups are left at once, so that they send it nothing more.
  while (!session.groups.empty()) remove(session, shard_.routes.at(session.groups.back()));
  shard_.groups.hand_back(session);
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
      shard_.sessions.erase(*ended.session);
      ended_.pop_front();
    } else {
      remove(*ended.session, shard_.routes.at(ended.routes.back()));
      ended.routes.pop_back();
    }
  }
  left_to_dismantle_ -= steps;
  return steps;
}

}  // namespace switchyard
