#include "dataplane/protocols/mqtt/subscribe_packets.h"

#include "dataplane/connections/sender.h"
#include "dataplane/delivery/subscribe_jobs.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/protocols/mqtt/pacer.h"
#include "dataplane/protocols/mqtt/replies.h"

namespace switchyard {

namespace {

using mqtt::Fault;
using mqtt::PacketType;
using mqtt::Reason;

constexpr std::size_t kStepsOfAFilter = 128;

// A named subscription grants QoS 1 for 2, since it delivers at least once.
mqtt::SubscriptionOptions options_to_consume(mqtt::SubscriptionOptions options) {
  if (options.qos() == mqtt::Qos::exactly_once) --options.bits;
  return options;
}

}  // namespace

Fault SubscribePackets::handle(Connection& connection, const mqtt::Frame& frame) {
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
      list.has_options || session.persistent ? &jobs_.current(session) : nullptr;

  const matcher::Dialect dialect = connection.arrival.rules.wildcards;
  abandon(connection);
  std::string& reasons = progress.reasons;
  const std::size_t earlier_joins = progress.earlier_joins =
      std::min(progress.earlier_joins, job != nullptr ? job->joins.size() : 0);
  const char*& detail = progress.detail;
  mqtt::FilterList ahead = list;
  const auto look_ahead = [&] {
    if (mqtt::FilterRequest later; ahead.next(later)) routes_.prefetch(later.filter);
  };
  for (int count = 0; count < 4; ++count) look_ahead();
  for (mqtt::FilterRequest request; pacer_.may_go_on(connection) && list.next(request);
       look_ahead()) {
    const bool is_named = is_named_subscription(request.filter);
    if (is_named) request.options = options_to_consume(request.options);
    std::size_t steps = kStepsOfAFilter + request.filter.size();
    const Fault fault =
        list.has_options
            ? subscriptions_.subscribe(session, *job, request, list.subscription_id, dialect, steps)
            : subscriptions_.unsubscribe(session, request.filter, dialect);
    if (fault.reason == Reason::protocol_error) return fault;
    // MQTT-4.8.0-1 of 3.1.1, which has no code for an invalid filter.
    if (fault.reason == Reason::topic_filter_invalid && !connection.is_v5() &&
        mqtt::misplaces_wildcard(request.filter))
      return mqtt::protocol_error(fault.detail);
    if (*detail == '\0' && mqtt::is_failure(fault.reason)) {
      detail = fault.detail;
      runtime_.notices.post([&] {
        return fmt::format("refused the filter {} of client {}: {}", quoted(request.filter),
                           quoted(session.client_id.bytes()), detail);
      });
    }
    if (is_named && list.has_options && !fault) job->joins.back().reason_at = reasons.size();
    reasons += static_cast<char>(fault ? fault.reason : static_cast<Reason>(request.options.qos()));
    pacer_.charge(connection, steps);
  }
  runtime_.outbox.hold_if_route_writer_lags(address_of(session, runtime_.index));
  if (!list.entries.empty()) {
    connection.has_more_filters = true;
    unfinished_.emplace(&connection, std::move(progress));
    return {};
  }

  const std::string ack = encode_with_reason(connection, detail, [&](Bytes properties) {
    return mqtt::encode_filter_ack(list.has_options ? PacketType::suback : PacketType::unsuback,
                                   connection.version, list.packet_id, reasons, properties);
  });
  if (ack.size() > connection.max_packet_size) {
    return mqtt::protocol_error("the answer would be larger than the client's Maximum Packet Size");
  }
  if (job == nullptr) {
    sender_.reply(connection, ack);
  } else {
    if (session.persistent) job->commit_ticket = session.persistent->subscribed;
    job->subacks += ack;
    for (SubscribeJob::Join& join : std::span(job->joins).subspan(earlier_joins))
      join.reason_at += job->subacks.size() - reasons.size();
    ++job->suback_count;
  }
  return {};
}

}  // namespace switchyard
