// The part of `NamedConsumers` that turns leases into deliveries, and their fates into answers.
#include "dataplane/streaming/named_consumers.h"

#include <charconv>

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/outbound.h"
#include "dataplane/streaming/named_subscriptions.h"

namespace switchyard {
namespace {

constexpr std::size_t kMostDigits = 20;
constexpr std::size_t kMostLeaseProperties = 128;

char* put_number_property(char* to, Bytes name, std::uint64_t number) {
  *to++ = static_cast<char>(mqtt::PropertyId::user_property);
  char* const size = put(mqtt::put_u16(to, name.size()), name);
  char* const end = std::to_chars(size + 2, size + 2 + kMostDigits, number).ptr;
  mqtt::put_u16(size, static_cast<std::size_t>(end - size - 2));
  return end;
}

}  // namespace

void NamedConsumers::receive(const record::Lease& lease, Bytes packet) {
  const SessionConsumer* const consumer = find(lease.member, SessionConsumer::State::member);
  Connection* const connection =
      consumer != nullptr ? consumer->session->open_connection() : nullptr;
  // An owner on another node that has missed the consumer's leaving would lease it again for ever.
  if (consumer == nullptr && replication_) replication_->transport.send(record::Leave{lease.as});
  if (connection == nullptr) return settle(lease.as, lease.tag, stream::Outcome::unsent);
  Session& session = *consumer->session;
  if (packet.size() > runtime_.pool.room() && session.queue.size() != 0) {
    connections_.close(*connection, CloseCause::memory_exhausted,
                       "the broker has no memory for more of its deliveries");
    return settle(lease.as, lease.tag, stream::Outcome::unsent);
  }
  const Subscriber& subscriber = *RouteTable::find_subscriber(*consumer->route, session);
  Delivery delivery{.terms = {subscriber.subscription_id,
                              std::min(subscriber.options.qos(), mqtt::Qos::at_least_once),
                              subscriber.options.retain_as_published()},
                    .custody = Custody::leased};
  delivery.message = compose(lease, packet, *connection, delivery.terms);
  if (!delivery.message) {
    overflows_.drop(session, DropCause::too_large);
    return settle(lease.as, lease.tag, stream::Outcome::too_large);
  }
  if (free_leases_.empty()) {
    free_leases_.push_back(static_cast<std::uint32_t>(leases_.size()));
    leases_.emplace_back();
  }
  delivery.number = free_leases_.back();
  free_leases_.pop_back();
  leases_[delivery.number] = {lease.as, lease.tag};
  if (session.awaits_suback()) return session.queue.defer(std::move(delivery));
  session.queue.add_waiting(std::move(delivery));
  outbound_.pump(session);
}

// None if the client cannot take it. `terms.retain` is kept only for a message that has the flag.
Message NamedConsumers::compose(const record::Lease& lease, Bytes packet,
                                const Connection& connection, Terms& terms) {
  mqtt::Publish fields = fields_of(packet, lease.version);
  terms.retain &= fields.retain;
  char extra[kMostLeaseProperties];
  char* end = extra;
  if (connection.version == mqtt::Version::v5) {
    end = put_number_property(end, "partition", lease.partition);
    end = put_number_property(end, "offset", lease.offset);
    end = put_number_property(end, "attempt", lease.attempt);
  }
  // As it will be sent, with a subscription identifier.
  const std::size_t more =
      terms.subscription_id != 0 ? 1 + mqtt::varint_size(terms.subscription_id) : 0;
  fields.qos = terms.qos;
  fields.extra_properties = {extra, end + more};
  if (mqtt::encoded_size(fields, connection.version) >
      std::min<std::size_t>(connection.max_packet_size, mqtt::kMaxPacketSize))
    return {};
  fields.extra_properties = {extra, end};

  Buffer extended(runtime_.pool);
  if (end != extra)
    mqtt::put_publish(extended.extend(mqtt::encoded_size(fields, connection.version)), fields,
                      connection.version);
  const Instant stored = runtime_.instant_of(lease.time.time_since_epoch().count());
  if (end == extra) return {runtime_.pool, packet, lease.version, stored};
  return {runtime_.pool, extended.bytes(), connection.version, stored};
}

// A stop of the broker is not the message's fault.
void NamedConsumers::note_finished(const Delivery& delivery, Fate fate) {
  using stream::Outcome;
  const QueuedLease& queued = leases_[delivery.number];
  Outcome outcome = fate == Fate::acknowledged ? Outcome::acknowledged : Outcome::refused;
  if (fate == Fate::dropped)
    outcome = queued.is_sent && !runtime_.is_stopping() ? Outcome::disconnected : Outcome::unsent;
  settle(queued.as, queued.tag, outcome);
  free_leases_.push_back(delivery.number);
}

void NamedConsumers::settle(ConsumerAddress as, stream::DeliveryTag tag, stream::Outcome outcome) {
  named_.send(named_.owner_of(as.subscription), record::Settle{as, tag, outcome});
}

}  // namespace switchyard
