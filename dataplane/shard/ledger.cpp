#include "dataplane/shard/ledger.h"

#include "dataplane/shard/shard.h"
#include "dataplane/shard/witness.h"

namespace switchyard {

namespace stored = durable::record;

StateLog::StateLog(Shard& shard, const log::Name& name, std::uint32_t run)
    : shard_(shard),
      storage_(shard.commits.storage),
      log_(storage_.open(name)),
      last_serial_(durable::first_serial(run, shard.index)) {
  log_.segment_bytes = shard.fabric.settings.storage.lap_bytes / 4;
}

std::int64_t StateLog::stored_time(Instant instant) const {
  return instant == Instant::max() ? durable::kNever
                                   : shard_.wall_of(instant).time_since_epoch().count();
}

StateLog::Written StateLog::write_message(const Message& message) {
  return write_message(message.packet_at(shard_.now), message.version(), message.expires());
}

StateLog::Written StateLog::write_message(Bytes packet, mqtt::Version version, Instant expires) {
  write(stored::Message{stored_time(expires), version}, packet);
  return ++messages_;
}

StateLog::Written StateLog::write_message_once(const Message& message) {
  if (message.logged_at() > kept_from_) {
    write(stored::MessageAgain{message.logged_at()});
    return ++messages_;
  }
  const Written written = write_message(message);
  if (message.packet_at(shard_.now).size() >= stored::kLeastRepeatedMessage)
    message.note_logged(log_.end().position);
  return written;
}

void StateLog::keep(Session& session, durable::Serial serial) {
  session.persistent = std::make_unique<PersistentState>(PersistentState{serial});
  watch_queue(shard_, session);
}

void StateLog::write_session(const Session& session) {
  const stored::Session head = describe(session);
  write(head, session.client_id.bytes(),
        session.username().value_or(Bytes()).substr(0, head.username_size), session.will.bytes());
}

stored::Session StateLog::describe(const Session& session) const {
  const access::User* const user = session.acl.user();
  const Bytes name = session.username().value_or(Bytes()).substr(0, UINT16_MAX);
  return {session.persistent->serial,
          stored_time(session.connection != nullptr ? Instant::max() : session.disconnected_at),
          session.expiry_seconds,
          session.will_delay_seconds,
          static_cast<std::uint16_t>(session.client_id.size()),
          static_cast<std::uint16_t>(name.size()),
          user == nullptr   ? stored::User::anonymous
          : user->is_stored ? stored::User::stored
                            : stored::User::certified};
}

void StateLog::write_subscription(const Route& route, const Subscriber& subscriber,
                                  bool is_walking) {
  std::uint8_t options = subscriber.options.bits;
  if (is_walking) options |= stored::Subscribe::kWalking;
  write(stored::Subscribe{subscriber.session->persistent->serial, subscriber.subscription_id,
                          options},
        route.name());
}

void StateLog::enqueue(Session& session, Delivery& delivery, Written& message) {
  delivery.custody = Custody::stored;
  delivery.number = ++session.persistent->last_number;
  write_delivery(session, delivery, message);
}

void StateLog::write_delivery(const Session& session, const Delivery& delivery, Written& message) {
  if (message == 0 && delivery.message) message = write_message_once(delivery.message);
  stored::Enqueue enqueue = describe(session, delivery);
  enqueue.message = reference_to(message);
  write(enqueue);
}

stored::Enqueue StateLog::describe(const Session& session, Terms terms, durable::Recipient group,
                                   std::uint32_t number) {
  return {session.persistent ? session.persistent->serial : 0,
          number,
          1,
          group,
          terms.subscription_id,
          terms.qos,
          terms.retain ? std::uint8_t{1} : std::uint8_t{0}};
}

stored::Enqueue StateLog::describe(const Session& session, const Delivery& delivery) {
  return describe(session, delivery.terms, delivery.message ? delivery.message.group() : 0,
                  delivery.number);
}

Message StateLog::revive(Bytes packet, mqtt::Version version, std::int64_t expires_at) {
  Message message(shard_.pool, packet, version, shard_.now);
  if (expires_at != durable::kNever) message.set_expiry(shard_.instant_of(expires_at));
  return message;
}

Delivery StateLog::revive(Message message, const stored::Enqueue& terms) {
  if (message) message.set_group(terms.group);
  return {std::move(message), {terms.subscription_id, terms.qos, terms.retain != 0}};
}

void StateLog::end_turn() {
  if (log_.growing_frame_bytes() >= 64 * kKiB) log_.seal();
}

}  // namespace switchyard
