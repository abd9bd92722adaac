#include "dataplane/protocols/mqtt/packets.h"

#include "dataplane/connections/connections.h"
#include "dataplane/connections/sender.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/throttles.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/protocols/mqtt/client_publishes.h"
#include "dataplane/protocols/mqtt/replies.h"
#include "dataplane/protocols/mqtt/subscribe_packets.h"

namespace switchyard {

using mqtt::Fault;
using mqtt::PacketType;
using mqtt::PropertyId;
using mqtt::Reason;

void Packets::handle(Connection& connection, const mqtt::Frame& frame) {
  if (const Fault fault = dispatch(connection, frame))
    client_publishes_.close_behind(connection, cause_of(fault), fault.detail);
}

bool Packets::take_pubacks(Session& session, Bytes& bytes) {
  const std::size_t count = session.queue.acknowledge_oldest(bytes);
  runtime_.stats[Stat::other_packets_received].add(count);
  return count != 0;
}

Fault Packets::dispatch(Connection& connection, const mqtt::Frame& frame) {
  if (const Fault fault = mqtt::check_length(frame, connection.version)) return fault;
  const PacketType type = frame.type();
  if (type == PacketType::publish) return publish(connection, frame);
  runtime_.stats[Stat::other_packets_received].add();
  if (type == PacketType::puback || type == PacketType::pubrec || type == PacketType::pubcomp) {
    return acknowledge(connection, frame);
  }

  // The rest take effect after the publishes that came before them.
  client_publishes_.route_pending();
  if (!connection.is_open()) return {};
  switch (type) {
    case PacketType::pubrel: return release(connection, frame);
    case PacketType::subscribe:
    case PacketType::unsubscribe: return subscribe_packets_.handle(connection, frame);
    case PacketType::disconnect: return disconnect(connection, frame);
    case PacketType::pingreq:
      if (const Fault fault = mqtt::decode_pingreq(frame)) return fault;
      sender_.reply(connection, mqtt::kPingresp);
      return {};
    case PacketType::connect: return mqtt::protocol_error("a second CONNECT");
    case PacketType::auth:
      if (take_tunnel_packet(connection, frame)) return {};
      return mqtt::check_auth(frame);
    case PacketType::reserved: return mqtt::malformed("the packet type is 0");
    default: return mqtt::protocol_error("a packet that only a broker may send");
  }
}

Fault Packets::publish(Connection& connection, const mqtt::Frame& frame) {
  mqtt::Publish fields;
  if (!mqtt::split_publish(frame, connection.version, fields)) {
    return mqtt::malformed("a field runs past the end of the packet");
  }
  if (const Fault fault = mqtt::check_publish(fields, runtime_.limits.max_topic_levels))
    return fault;

  if (connection.session->throttle) throttles_.charge(*connection.session);

  const mqtt::Property alias = mqtt::find_property(fields.properties, PropertyId::topic_alias);
  if (alias.number != 0) {
    if (const Fault fault = resolve_alias(connection, alias.number, fields)) return fault;
    mqtt::omit_property(fields, alias);
  } else if (frame.has_shortest_length()) {
    client_publishes_.add(connection, frame.packet, fields.topic);
    return {};
  }
  // Subscribers get neither the alias nor a padded length, which is legal before MQTT 5.
  if (mqtt::encoded_size(fields, connection.version) > mqtt::kMaxPacketSize) {
    return mqtt::protocol_error(
        "with its topic in place of the alias, the packet is too large for MQTT");
  }
  client_publishes_.add_rewritten(connection, fields);
  return {};
}

Fault Packets::resolve_alias(Connection& connection, std::uint32_t alias, mqtt::Publish& fields) {
  // MQTT-3.3.2-9
  if (alias > connection.granted_aliases) {
    return {Reason::topic_alias_invalid, "the topic alias is above the broker's maximum"};
  }
  if (!connection.inbound_aliases)
    connection.inbound_aliases = std::make_unique<InboundAliases>(runtime_.pool);
  const auto number = static_cast<std::uint16_t>(alias);
  if (!fields.topic.empty()) {
    connection.inbound_aliases->set(number, fields.topic);
    return {};
  }
  fields.topic = connection.inbound_aliases->find(number);
  return fields.topic.empty() ? mqtt::protocol_error("the topic alias has not been set") : Fault{};
}

// One that fits nothing in flight is ignored: clients repeat them after a reconnect.
Fault Packets::acknowledge(Connection& connection, const mqtt::Frame& frame) {
  mqtt::Ack ack;
  if (const Fault fault = mqtt::decode_ack(frame, connection.version, ack)) return fault;
  if (const Fault fault = mqtt::check_reason(frame.type(), ack.reason)) return fault;
  const bool failed = mqtt::is_failure(ack.reason);
  DeliveryQueue& queue = connection.session->queue;
  const bool known = queue.acknowledge(frame.type(), ack.packet_id, failed);
  // MQTT-3.3.4-1. Left alone, the message would keep its place in the window for ever.
  if (!known && frame.type() != PacketType::pubcomp && queue.awaits_answer(ack.packet_id))
    return mqtt::protocol_error("the acknowledgement does not fit the QoS of its message");
  if (frame.type() == PacketType::pubrec && !failed) {
    reply(connection, PacketType::pubrel, ack.packet_id,
          known ? Reason::success : Reason::packet_identifier_not_found);
  }
  return {};
}

Fault Packets::release(Connection& connection, const mqtt::Frame& frame) {
  mqtt::Ack ack;
  if (const Fault fault = mqtt::decode_ack(frame, connection.version, ack)) return fault;
  if (const Fault fault = mqtt::check_reason(frame.type(), ack.reason)) return fault;
  const bool known = sessions_.free_id(*connection.session, ack.packet_id);
  reply(connection, PacketType::pubcomp, ack.packet_id,
        known ? Reason::success : Reason::packet_identifier_not_found);
  return {};
}

// After either, the client forgets the packet id. So a persistent session must not go back on it.
void Packets::reply(Connection& connection, PacketType type, std::uint16_t packet_id,
                    Reason reason) {
  // Every packet id, in each direction.
  constexpr std::uint32_t kMostRepliesDue = 2 * UINT16_MAX;
  PersistentState* const persistent = connection.session->persistent.get();
  if (persistent == nullptr) return reply_ack(sender_, connection, type, packet_id, reason);
  CommitQueue& commits = persistent->store->commits;
  if (!commits.is_well() || ++persistent->replies_due > kMostRepliesDue)
    return connections_.close(connection, CloseCause::storage_unavailable, kDiskFault.detail);
  Ring<Reply>& replies =
      replies_.try_emplace(persistent->store->partition, runtime_.pool).first->second;
  replies.push({id_of(connection), type, reason, packet_id});
  commits.when_stored([this, &replies](bool is_stored) { send_first_reply(replies, is_stored); });
}

void Packets::send_first_reply(Ring<Reply>& replies, bool is_stored) {
  const Reply first = replies.front();
  replies.pop();
  Connection* const connection = connections_.all().find(first.connection);
  if (connection == nullptr || !connection->is_open()) return;
  --connection->session->persistent->replies_due;
  if (is_stored) return reply_ack(sender_, *connection, first.type, first.packet_id, first.reason);
  connections_.close(*connection, CloseCause::storage_unavailable, kDiskFault.detail);
}

Fault Packets::disconnect(Connection& connection, const mqtt::Frame& frame) {
  mqtt::Disconnect disconnect;
  if (const Fault fault = mqtt::decode_disconnect(frame, connection.version, disconnect))
    return fault;
  if (const Fault fault = mqtt::check_reason(frame.type(), disconnect.reason)) return fault;
  Session& session = *connection.session;
  const mqtt::Property expiry =
      mqtt::find_property(disconnect.properties, PropertyId::session_expiry);
  if (!expiry.encoded.empty()) {
    // Section 3.14.2.2.2.
    if (session.expiry_seconds == 0 && expiry.number != 0) {
      return mqtt::protocol_error("DISCONNECT cannot give an expiry to a session that had none");
    }
    session.expiry_seconds = expiry.number;
  }
  // MQTT-3.1.2-8: only a normal disconnection takes back the will.
  if (disconnect.reason == Reason::success) session.will.clear();
  connections_.close(connection, CloseCause::client_disconnected);
  return {};
}

// Passes an AUTH packet to the links' thread. False when it is not part of a tunnel.
bool Packets::take_tunnel_packet(Connection& connection, const mqtt::Frame& frame) {
  Tunnels& tunnels = runtime_.fabric.tunnels;
  const Bytes body = frame.body();
  if (!body.starts_with(kTunnelMark) || body == kTunnelMark || !tunnels.is_open.load())
    return false;
  const Session& session = *connection.session;
  // Only the links' thread knows which links are older than the need for a grant.
  const bool may_pass = tunnels.has_links_without_grants.load()
                            ? session.acl.on_read(access::kLinkingTopic).allowed
                            : access::may_link(session.acl);
  if (!may_pass) {
    recent_.note_denial(runtime_.now, "subscribe", kNeedsLinkingGrant, session,
                        access::kLinkingTopic);
    connections_.close(connection, CloseCause::not_authorized, kNeedsLinkingGrant);
  } else if (tunnels.unread.load(std::memory_order_relaxed) > Tunnels::kMostUnread) {
    connections_.close(connection, CloseCause::memory_exhausted,
                       "too much from other sites is waiting to be read");
  } else {
    const ConnectionId id = id_of(connection);
    tunnels.post({{runtime_.index, id.index, id.generation, std::string(session.client_id.bytes())},
                  session.acl.shared_user(),
                  std::string(body.substr(kTunnelMark.size()))});
  }
  return true;
}

}  // namespace switchyard
