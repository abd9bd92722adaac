#include "dataplane/delivery/session_log.h"

namespace switchyard {

namespace stored = durable::record;

class SessionLog::Observer final : public DeliveryObserver {
 public:
  Observer(SessionLog& log, Session& session) : log_(log), session_(session) {}

  void launched(const Delivery& delivery, std::uint16_t packet_id) override {
    if (delivery.custody == Custody::leased) return log_.stream_consumers_->note_launched(delivery);
    log_of(session_).write(durable::record::Launch{serial(), delivery.number, packet_id});
  }
  void released(const Delivery& delivery) override {
    if (delivery.custody != Custody::stored) return;
    log_of(session_).write(durable::record::Release{serial(), delivery.number});
    session_.persistent->released = commits_of(session_).request();
  }
  void finished(const Delivery& delivery, Fate fate) override {
    if (delivery.custody == Custody::leased)
      return log_.stream_consumers_->note_finished(delivery, fate);
    log_of(session_).write(durable::record::Finish{serial(), delivery.number});
    if (fate != Fate::dropped) log_.cutoffs_.note_heard(session_);
  }

  void acknowledged(std::uint32_t first_number, std::uint32_t count) override {
    log_of(session_).write(
        stored::FinishRun{serial(), first_number, static_cast<std::uint16_t>(count)});
    log_.cutoffs_.note_heard(session_);
  }

 private:
  durable::Serial serial() const { return session_.persistent->serial; }

  SessionLog& log_;
  Session& session_;
};

void SessionLog::observe(Session& session) {
  if (!session.queue.has_observer())
    session.queue.set_observer(std::make_unique<Observer>(*this, session));
}

void SessionLog::keep(Session& session, SessionStore& store, durable::Serial serial) {
  SWITCHYARD_ASSERT(!session.persistent);
  session.persistent = std::make_unique<PersistentState>(PersistentState{&store, serial});
  if (store.is_replicated()) store.sessions.insert(Slab<Session>::id_of(session).index, 0);
  observe(session);
}

void SessionLog::write_session(const Session& session) {
  const stored::Session head = describe(session);
  log_of(session).write(head, session.client_id.bytes(),
                        session.username().value_or(Bytes()).substr(0, head.username_size),
                        session.will.bytes());
}

stored::Session SessionLog::describe(const Session& session) {
  const Bytes name = session.username().value_or(Bytes()).substr(0, UINT16_MAX);
  return {session.persistent->serial,
          log_of(session).stored_time(session.connection != nullptr ? Instant::max()
                                                                    : session.disconnected_at),
          session.expiry_seconds,
          session.will_delay_seconds,
          static_cast<std::uint16_t>(session.client_id.size()),
          static_cast<std::uint16_t>(name.size()),
          kind_of_user(session.acl)};
}

stored::User SessionLog::kind_of_user(const access::AclContext& acl) {
  if (acl.user() == nullptr) return stored::User::anonymous;
  return acl.user()->is_stored ? stored::User::stored : stored::User::certified;
}

void SessionLog::write_subscription(const Route& route, const Subscriber& subscriber,
                                    bool is_walking) {
  std::uint8_t options = subscriber.options.bits;
  if (is_walking) options |= stored::Subscribe::kWalking;
  log_of(*subscriber.session)
      .write(stored::Subscribe{subscriber.session->persistent->serial, subscriber.subscription_id,
                               options},
             route.name());
}

void SessionLog::enqueue(Session& session, Delivery& delivery, Written& message) {
  delivery.custody = Custody::stored;
  delivery.number = ++session.persistent->last_number;
  write_delivery(session, delivery, message);
}

void SessionLog::write_run(const Session& session, const Delivery& first, Written message,
                           std::uint32_t count) {
  stored::LaunchRun run{describe(session, first), session.queue.next_packet_id(),
                        static_cast<std::uint16_t>(count)};
  run.first.message = log_of(session).reference_to(message);
  log_of(session).write(run);
}

void SessionLog::write_delivery(const Session& session, const Delivery& delivery,
                                Written& message) {
  if (message == 0 && delivery.message)
    message = log_of(session).write_message_once(delivery.message);
  stored::Enqueue enqueue = describe(session, delivery);
  enqueue.message = log_of(session).reference_to(message);
  log_of(session).write(enqueue);
}

stored::Enqueue SessionLog::describe(const Session& session, Terms terms, durable::Recipient group,
                                     std::uint32_t number) {
  return {session.persistent ? session.persistent->serial : 0,
          number,
          1,
          group,
          terms.subscription_id,
          terms.qos,
          terms.retain ? std::uint8_t{1} : std::uint8_t{0}};
}

stored::Enqueue SessionLog::describe(const Session& session, const Delivery& delivery) {
  return describe(session, delivery.terms, delivery.message ? delivery.message.group() : 0,
                  delivery.number);
}

Delivery SessionLog::revive(Message message, const stored::Enqueue& terms) {
  if (message) message.set_group(terms.group);
  return {std::move(message), {terms.subscription_id, terms.qos, terms.retain != 0}};
}

}  // namespace switchyard
