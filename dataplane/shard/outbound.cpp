#include "dataplane/shard/outbound.h"

#include "dataplane/mqtt/plain.h"
#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

using mqtt::PropertyId;
using mqtt::Qos;
using Room = Overflows::Room;

constexpr std::size_t kAliasSize = 3;
constexpr std::size_t kMostIdSize = 5;

// Appends the connection's alias for the topic, which replaces the topic once it is known.
void apply_alias(Connection& connection, mqtt::Publish& fields, char* extra) {
  const std::size_t used = fields.extra_properties.size();
  mqtt::Publish aliased = fields;
  aliased.extra_properties = {extra, used + kAliasSize};
  std::uint16_t alias = connection.outbound_aliases->find(fields.topic);
  if (alias != 0) aliased.topic = {};
  if (mqtt::encoded_size(aliased, connection.version) > connection.max_packet_size) return;
  if (alias == 0) alias = connection.outbound_aliases->assign(fields.topic);
  if (alias == 0) return;
  extra[used] = static_cast<char>(PropertyId::topic_alias);
  mqtt::put_u16(extra + used + 1, alias);
  fields = aliased;
}

}  // namespace

Outbound::Outbound(Shard& shard)
    : shard_(shard),
      pool_(shard.pool),
      stats_(shard.stats),
      sender_(shard.sender),
      overflows_(shard.overflows) {}

bool Outbound::offer_each(Session& session, RunForms& forms, const Offer& offer,
                          const Origin& origin) {
  const bool at_most_once = offer.terms.qos == Qos::at_most_once;
  if (session.ended) return true;
  if (at_most_once && session.open_connection() == nullptr) {
    overflows_.drop(session, DropCause::offline, forms.run().count);
    return true;
  }
  // A session that ends with its connection never sends a message twice, so it keeps no copy.
  const bool keeps_copy = !at_most_once && (session.expiry_seconds != 0 || offer.group);
  if (!at_most_once && send_whole(session, forms, offer, keeps_copy)) return true;
  const bool may_skip_queue = offer.more_ids.empty() && !forms.run().is_large();

  bool taken = true;
  for (RunForms::Item& item : forms.items()) {
    const std::size_t size = Message::footprint_of(item.packet.size());
    if (const Room room = overflows_.make_room(session, size, origin); room != Room::made) {
      taken &= room != Room::refused;
      continue;
    }
    if (!session.jobs.empty() && !offer.group) {
      // Until the SUBACK, messages are kept back, so that retained ones can go in front. One that
      // is itself retained replaces its topic's value, and any other is noted when it is released.
      const bool defers = session.awaits_suback();
      if (!defers || forms.run().retain()) shard_.walks.note_live(session, item.fields.topic);
      if (defers) {
        session.queue.defer({keep(forms, item, offer), offer.terms});
        continue;
      }
    }
    const Connection* const connection = session.open_connection();
    if (may_skip_queue && connection != nullptr && session.queue.is_caught_up() &&
        connection->output.size() < sender_.output_limit() &&
        (at_most_once || session.queue.can_launch(connection->window))) {
      send(session, item.fields, {keeps_copy ? keep(forms, item, offer) : Message(), offer.terms});
    } else {
      session.queue.add_waiting({keep(forms, item, offer), offer.terms});
    }
  }
  pump(session);
  return taken;
}

// A run that differs from the publisher's only in its packet ids is copied once, and they are
// patched. False when it needs more than that, or does not fit.
bool Outbound::send_whole(Session& session, RunForms& forms, const Offer& offer, bool keeps_copy) {
  const Run& run = forms.run();
  Connection* const connection = session.open_connection();
  const std::size_t size =
      run.packets.size() +
      (keeps_copy ? run.packets.size() + run.count * Message::footprint_of(0) : 0);
  if (connection == nullptr ||
      run.first_byte() != mqtt::publish_first_byte(offer.terms.qos, offer.terms.retain, false) ||
      !run.suits(connection->version) || offer.terms.subscription_id != 0 ||
      !session.queue.can_launch(connection->window, run.count) ||
      !takes_at_once(session, run, run.packets.size(), size)) {
    return false;
  }
  char* const copy = connection->output.extend(run.packets.size());
  put(copy, run.packets);

  std::uint16_t packet_id = session.queue.next_packet_id();
  for (Bytes packets = run.packets; !packets.empty();
       packet_id = DeliveryQueue::id_after(packet_id)) {
    mqtt::put_u16(copy + (mqtt::packet_id_in(mqtt::take_frame(packets)) - run.packets.data()),
                  packet_id);
  }
  if (keeps_copy) {
    for (RunForms::Item& item : forms.items())
      session.queue.launch({keep(forms, item, offer), offer.terms});
  } else {
    session.queue.launch_without_copies(offer.terms, run.count);
  }
  note_sent(*connection, run.count);
  return true;
}

// The shard's one copy serves, unless this delivery has something of its own to carry.
Message Outbound::keep(RunForms& forms, RunForms::Item& item, const Offer& offer) {
  if (!offer.more_ids.empty()) {
    mqtt::Publish fields = item.fields;
    fields.extra_properties = offer.more_ids;
    if (const std::size_t size = mqtt::encoded_size(fields, mqtt::Version::v5);
        size <= mqtt::kMaxPacketSize) {
      Buffer packet(pool_);
      mqtt::put_publish(packet.extend(size), fields, mqtt::Version::v5);
      return {pool_, packet.bytes(), mqtt::Version::v5, shard_.now};
    }
  }
  Message message = forms.stored(item, shard_.now);
  message.set_group(offer.group);
  return message;
}

void Outbound::catch_up(Session& session) {
  if (Connection* const connection = session.open_connection()) {
    while (connection->output.size() < sender_.output_limit() && send_next(session, *connection)) {
    }
    if (!session.queue.has_waiting())
      shard_.groups.set_readiness(session, Session::Readiness::ready);
  }
  overflows_.relieve(session);
  if (!session.jobs.empty()) shard_.walks.note_room(session);
}

// MQTT-4.4.0-1: what an earlier connection left unacknowledged goes first, with the same ids.
bool Outbound::send_next(Session& session, Connection& connection) {
  DeliveryQueue& queue = session.queue;
  const auto fields_now = [&](const Message& message) {
    return fields_of(message.packet_at(shard_.now), message.version());
  };
  if (queue.has_unsent_in_flight()) {
    if (!queue.has_window(connection.window)) return false;
    std::uint16_t packet_id = 0;
    const Delivery* const again = queue.resend(packet_id);
    if (again == nullptr) return true;
    if (again->stage == Delivery::Stage::released) {
      sender_.reply_ack(connection, mqtt::PacketType::pubrel, packet_id);
    } else if (!send(session, fields_now(again->message), *again, packet_id)) {
      queue.abandon(packet_id);
    }
    return true;
  }

  if (!queue.has_waiting()) return false;
  if (queue.next_waiting().message.has_expired(shard_.now)) {
    queue.take_waiting();
    overflows_.drop(session, DropCause::expired);
    return true;
  }
  if (queue.next_waiting().terms.qos != Qos::at_most_once && !queue.can_launch(connection.window))
    return false;
  Delivery delivery = queue.take_waiting();
  const mqtt::Publish fields = fields_now(delivery.message);
  send(session, fields, std::move(delivery));
  return true;
}

// False when the client cannot take it. A large payload must lie in `delivery.message`.
bool Outbound::send(Session& session, mqtt::Publish fields, Delivery delivery,
                    std::uint16_t repeated_id) {
  Connection& connection = *session.connection;
  fields.qos = delivery.terms.qos;
  fields.retain = delivery.terms.retain;
  fields.duplicate = repeated_id != 0;
  fields.packet_id = repeated_id;
  char extra[kMostIdSize + kAliasSize];
  if (delivery.terms.subscription_id != 0) {
    extra[0] = static_cast<char>(PropertyId::subscription_identifier);
    fields.extra_properties = {extra, mqtt::put_varint(extra + 1, delivery.terms.subscription_id)};
  }
  if (connection.outbound_aliases) apply_alias(connection, fields, extra);
  const std::size_t size = mqtt::encoded_size(fields, connection.version);
  // MQTT-3.1.2-25: it is then treated as delivered.
  if (size > connection.max_packet_size) {
    overflows_.drop(session, DropCause::too_large);
    return false;
  }

  if (fields.qos != Qos::at_most_once && repeated_id == 0)
    fields.packet_id = session.queue.next_packet_id();
  if (fields.payload.size() >= kLargePacket) {
    mqtt::put_publish_head(connection.output.extend(size - fields.payload.size()), fields,
                           connection.version);
    connection.output.lend(delivery.message, fields.payload, fields.qos != Qos::at_most_once);
  } else {
    mqtt::put_publish(connection.output.extend(size), fields, connection.version);
  }
  if (fields.packet_id != repeated_id) session.queue.launch(std::move(delivery));
  note_sent(connection, 1);
  return true;
}

}  // namespace switchyard
