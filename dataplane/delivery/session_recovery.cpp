#include "dataplane/delivery/session_recovery.h"

#include "dataplane/backlog/backlog_logs.h"
#include "dataplane/delivery/authorizer.h"
#include "dataplane/delivery/backlogs.h"
#include "dataplane/delivery/cutoffs.h"
#include "dataplane/delivery/orphans.h"
#include "dataplane/delivery/retained_walks.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/delivery/subscribe_jobs.h"
#include "dataplane/delivery/subscriptions.h"

namespace switchyard {

void SessionRecovery::restore(const durable::State& state, SessionStore& store) {
  for (const auto& [serial, session] : state.sessions)
    load(session, store, backlog_logs_.restore(session, store));
  forget_messages();
}

access::AclContext SessionRecovery::acl_of(durable::record::User kind, const std::string& username,
                                           Bytes client_id, bool& is_orphan) const {
  using durable::record::User;
  const access::AclSnapshot& acl_snapshot = authorizer_.acl_snapshot();
  std::shared_ptr<const access::User> user =
      kind == User::anonymous ? nullptr : acl_snapshot.users.find(username);
  is_orphan = user == nullptr && kind == User::stored;
  if (user == nullptr && kind != User::anonymous)
    user = std::make_shared<access::User>(access::User{.name = username, .is_stored = false});
  return access::AclContext(acl_snapshot.profile_of(user.get()), user, client_id);
}

void SessionRecovery::load(const durable::StoredSession& stored, SessionStore& store,
                           std::unique_ptr<Backlog> backlog) {
  const durable::record::End end{stored.head.session};
  if (stored.client_id.empty())
    return backlog ? orphans_.restore(std::move(backlog)) : store.log.write(end);
  bool is_orphan = false;
  access::AclContext acl = acl_of(stored.head.user, stored.username, stored.client_id, is_orphan);
  // Only a repair, or an import that is repeated, can leave two sessions with one client id. The
  // later stays.
  Session* const twin = sessions_.find(stored.client_id);
  if (twin != nullptr && twin->persistent && twin->persistent->store == &store &&
      twin->persistent->serial > stored.head.session) {
    if (backlog) backlog_logs_.close(std::move(backlog));
    return store.log.write(end);
  }
  if (twin != nullptr) sessions_.expel(*twin, CloseCause::taken_over, "");

  Session& session = sessions_.create(stored.client_id, std::move(acl));
  session_log_.keep(session, store, stored.head.session);
  if (store.is_replicated()) session.persistent->grace_until = runtime_.now + Sessions::kGrace;
  loaded_[store.partition].emplace_back(Sessions::id_of(session), is_orphan);
  session.expiry_seconds = stored.head.expiry_seconds;
  session.will_delay_seconds = stored.head.will_delay_seconds;
  session.will.append(stored.will);
  // The time of a crash is not known, so a client that it cut off is given the benefit.
  const bool was_connected = stored.head.disconnected_at == durable::kNever;
  session.disconnected_at =
      was_connected ? runtime_.now : runtime_.instant_of(stored.head.disconnected_at);
  if (was_connected) SessionLog::write_session(session);

  for (const auto& [name, subscription] : stored.subscriptions) {
    const Route* const route =
        subscriptions_.restore(session, name, subscription.subscription_id, {subscription.options},
                               stored.walking.contains(name));
    if (route != nullptr && route->kind() == RouteKind::members && !store.is_replicated())
      unanswered_groups_.push_back(RouteTable::id_of(*route));
  }
  for (const std::uint16_t packet_id : stored.held_ids) session.unreleased.insert(packet_id, 0);
  if (stored.is_cut_off) Cutoffs::restore(session);
  session.queue.set_spilled(backlog != nullptr);
  session.backlog = std::move(backlog);
  load_queue(session, stored);
}

void SessionRecovery::load_queue(Session& session, const durable::StoredSession& stored) {
  for (const auto& [number, queued] : stored.queue) {
    Delivery delivery = SessionLog::revive(message_of(queued.message), queued.terms);
    delivery.custody = Custody::stored;
    delivery.number = session.persistent->last_number = queued.terms.number;
    if (!delivery.message) delivery.stage = Delivery::Stage::released;
    if (delivery.message) walks_.note_restored(session, delivery.message);
    if (queued.packet_id != 0 && session.queue.restore(delivery, queued.packet_id)) continue;
    if (delivery.message) session.queue.add_waiting(std::move(delivery));
  }
}

// What one record gave to many sessions is again one copy.
Message SessionRecovery::message_of(const durable::SharedMessage& stored_message) {
  if (stored_message == nullptr) return {};
  if (stored_message.use_count() == 1) return state_log_.revive(*stored_message);
  Message& message = messages_[stored_message.get()];
  if (!message) message = state_log_.revive(*stored_message);
  return message;
}

bool SessionRecovery::has_settled() {
  for (; !unanswered_groups_.empty(); unanswered_groups_.pop_back()) {
    const Route* const members = routes_.find(unanswered_groups_.back());
    if (members != nullptr && !members->sharing->answered) return false;
  }
  return true;
}

void SessionRecovery::settle_loaded(const SessionStore& store) {
  for (const auto& [id, is_orphan] : std::exchange(loaded_[store.partition], {})) {
    Session* const session = sessions_.find(id);
    if (session == nullptr || session->ended || session->connection != nullptr) continue;
    if (is_orphan) {
      session->will.clear();
      sessions_.expel(*session, CloseCause::access_revoked, "");
    } else {
      authorizer_.withdraw_forbidden(*session);
      sessions_.settle(*session);
    }
  }
}

bool SessionRecovery::write_some(std::uint32_t& next, const std::function<bool()>& has_time) {
  WrittenMessages written;
  return sessions_.visit_some(next, [&](Session& session) {
    if (Backlogs::is_stored_here(session)) write_session(session, written);
    return has_time();
  });
}

void SessionRecovery::write_session(Session& session, WrittenMessages& written) {
  const durable::Serial serial = session.persistent->serial;
  SessionLog::write_session(session);
  session.subscriptions.for_each([&](IndexTable::Entry entry) {
    Route& route = routes_.at(entry.key);
    SessionLog::write_subscription(route, route.subscribers()[entry.value]);
  });
  jobs_.write_snapshot(session);
  session.unreleased.for_each([&](IndexTable::Entry entry) {
    log_of(session).write(durable::record::HoldId{serial, static_cast<std::uint16_t>(entry.key)});
  });
  session.queue.for_each([&](const Delivery& delivery, std::uint16_t packet_id) {
    if (delivery.custody != Custody::stored) return;
    SessionLog::write_delivery(session, delivery, written[delivery.message.identity()]);
    if (packet_id != 0)
      log_of(session).write(durable::record::Launch{serial, delivery.number, packet_id});
  });
  if (session.backlog) backlog_logs_.write_snapshot(*session.backlog);
  if (session.cutoff != Session::Cutoff::none) Cutoffs::write(session);
}

}  // namespace switchyard
