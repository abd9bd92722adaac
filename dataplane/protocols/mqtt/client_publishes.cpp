#include "dataplane/protocols/mqtt/client_publishes.h"

#include <algorithm>

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/authorizer.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/mqtt/plain.h"
#include "dataplane/protocols/mqtt/publish_acks.h"
#include "dataplane/routing/router.h"

namespace switchyard {

namespace {

Publisher publisher_on(const Connection& connection) {
  return publisher_of(*connection.session,
                      connection.arrival.is_own ? PublishSource::link : PublishSource::client);
}

}  // namespace

// Such a message never joins a run.
inline bool ClientPublishes::needs_own_answer(std::uint8_t first_byte) const {
  const mqtt::Qos qos = mqtt::qos_of(first_byte);
  return qos == mqtt::Qos::exactly_once ||
         (qos == mqtt::Qos::at_least_once &&
          ((first_byte & mqtt::kRetainFlag) != 0 || authorizer_.may_refuse()));
}

bool ClientPublishes::take_plain(Connection& connection, Bytes& bytes) {
  const std::size_t max_levels = runtime_.limits.max_topic_levels;
  const std::size_t max_size = std::min(runtime_.limits.max_packet_bytes, kLargePacket - 1);
  const mqtt::Version version = connection.version;
  const Session& session = *connection.session;
  const bool is_free = session.publishes_freely;
  // Each of a throttled client's publishes may be its last for now.
  if (!is_free && session.throttle) return false;
  const std::size_t most_bytes = router_.most_run_bytes();
  Bytes rest = bytes;
  std::size_t size = batch_.size;
  PublishBatch::Entry* last = nullptr;  // While more may join it.
  Bytes sound_properties;               // A publisher's next message often has the same.
  for (mqtt::PublishHead head; mqtt::read_plain_head(rest, version, max_size, head);
       rest.remove_prefix(head.size)) {
    if (!head.properties.empty() && !mqtt::is_same_text(head.properties, sound_properties)) {
      if (!mqtt::are_plain_properties(head.properties)) break;
      sound_properties = head.properties;
    }
    // A burst to one topic is checked and matched once.
    if (last != nullptr && mqtt::is_same_text(head.topic, batch_.topics[size - 1]) &&
        rest[0] == last->packets[0] && last->try_extend(head.size, most_bytes))
      continue;
    if (size == PublishBatch::kMostEntries || head.topic.size() >= max_levels ||
        !mqtt::is_plain_topic(head.topic))
      break;
    // A plain topic does not start with '$', and a plain packet is not large.
    const PublishRefusal refusal =
        is_free ? PublishRefusal::none : policy_.check_rights(publisher_on(connection), head.topic);
    const bool is_alone =
        refusal != PublishRefusal::none || needs_own_answer(static_cast<std::uint8_t>(rest[0]));
    batch_.entries[size] = {&connection, rest.data(), head.size, 1, version, is_alone, refusal};
    last = is_alone ? nullptr : &batch_.entries[size];
    batch_.topics[size++] = head.topic;
  }
  if (size == batch_.size) return false;
  bytes = rest;
  batch_.size = size;
  if (batch_.is_full()) route_batch(nullptr);
  return true;
}

void ClientPublishes::add(Connection& connection, Bytes packet, Bytes topic) {
  const PublishRefusal refusal = connection.session->publishes_freely && !topic.starts_with('$')
                                     ? PublishRefusal::none
                                     : policy_.check_rights(publisher_on(connection), topic);
  const bool is_alone = refusal != PublishRefusal::none || packet.size() >= kLargePacket ||
                        needs_own_answer(static_cast<std::uint8_t>(packet[0]));
  batch_.add({&connection, packet.data(), static_cast<std::uint32_t>(packet.size()), 1,
              connection.version, is_alone, refusal},
             topic);
  if (batch_.is_full()) route_batch(nullptr);
}

void ClientPublishes::add_rewritten(Connection& connection, const mqtt::Publish& fields) {
  const std::size_t size = mqtt::encoded_size(fields, connection.version);
  if (size > batch_.own_packets.spare()) {
    route_pending();
    batch_.own_packets.reserve(std::max(size, 2 * kLargePacket));
  }
  char* const packet = batch_.own_packets.extend(size);
  mqtt::put_publish(packet, fields, connection.version);
  add(connection, {packet, size}, fields_of({packet, size}, connection.version).topic);
}

void ClientPublishes::close_behind(Connection& connection, CloseCause cause, const char* detail) {
  route_pending();
  connections_.close(connection, cause, detail);
}

// Any recipient may refuse a message at QoS 1 or 2, so its acknowledgement waits for them all.
inline void ClientPublishes::route_together(Session& session, const Run& run, Routes routes,
                                            const Publisher& publisher) {
  if (run.qos() == mqtt::Qos::at_most_once)
    return router_.route(run, routes, publisher,
                         {address_of(session, runtime_.index), 0, AckToken::Report::refusal});
  const AckToken token = publish_acks_.open_all(session, run);
  router_.route(run, routes, publisher, token);
  runtime_.acks.report(token, kNoRecipient);
}

void ClientPublishes::route_batch(const CheckedPayload* checked) {
  SWITCHYARD_ASSERT(checked == nullptr || batch_.size == 1);
  for (const matcher::Value value : router_.match(batch_)) {
    if (const RouteAddress route(value);
        route.shard() == runtime_.index && route.kind() < RouteKind::stream)
      routes_.prefetch(route.id());
  }
  router_.for_each_run(batch_, [&](const MatchedRun& matched, std::size_t first) {
    const PublishBatch::Entry& entry = batch_.entries[first];
    Connection& connection = *static_cast<Connection*>(entry.sender);
    runtime_.stats[Stat::publishes_received].add(matched.run.count);
    if (!connection.is_open())
      return runtime_.stats[DropCause::connection_ended].add(matched.run.count);
    Session& session = *connection.session;
    if (entry.is_alone && answer_repeat(session, matched.run)) return;
    Publisher publisher = publisher_on(connection);
    publisher.checked = checked;
    const auto pass = [&](const Run& run) {
      if (!connection.is_open()) return runtime_.stats[DropCause::connection_ended].add(run.count);
      if (entry.is_alone) return route_alone(connection, run, matched.routes, publisher);
      if (session.staged != 0) return stage_each(connection, run);
      route_together(session, run, matched.routes, publisher);
    };
    policy_.screen(publisher, matched, pass,
                   [&](const mqtt::Publish& message, const PublishDecision& decision) {
                     refuse(connection, message, decision);
                   });
  });
}

}  // namespace switchyard
