#include "dataplane/shard/restoration.h"

#include "dataplane/shard/shard.h"

namespace switchyard {

void Recovery::load(durable::Share& share) {
  const std::size_t used = shard_.pool.used();
  log::Storage& storage = shard_.commits.storage;
  durable::State& state = share.state;
  shard_.partitions.install(shard_.fabric.settings.directory);
  shard_.named.install(shard_.fabric.settings.directory);
  if (shard_.peers) shard_.peers->note_directory();
  shard_.streams.install(shard_.fabric.settings.directory);
  shard_.views.learn(*shard_.fabric.settings.views);
  shard_.views.change_routes();
  const catalog::Directory& events = *shard_.fabric.settings.events;
  shard_.validation.learn(events, catalog::governing(events));
  shard_.validation.change_routes();

  std::set<log::Name> wanted{share.state_log};
  for (const auto& [id, extent] : share.payload_logs) wanted.insert(extent->name);
  shard_.payload_logs.restore(std::exchange(share.payload_logs, {}));
  for (const auto& [serial, session] : state.sessions) {
    session.client_id.empty() ? shard_.orphans.restore(session) : load_session(session);
    wanted.insert(durable::backlog_name(session.backlog.log));
  }
  messages_ = {};
  for (const auto& [topic, stamp] : state.stamps) {
    if (!state.retained.contains(topic)) shard_.retained.restore(topic, {}, stamp);
  }
  for (const auto& [topic, letter] : state.retained) {
    Message message = shard_.state_log.revive(letter->packet, letter->version, letter->expires_at);
    const auto stamp = state.stamps.find(topic);
    if (!message.has_expired(shard_.now))
      shard_.retained.restore(
          topic, std::move(message),
          stamp != state.stamps.end() ? stamp->second : durable::record::Stamp{}, letter->author);
  }
  shard_.transactions.restore(state);
  shard_.delay_records.restore(state);
  shard_.references.records.restore(state);
  for (const log::Kind kind : {log::Kind::state, log::Kind::backlog}) {
    for (log::Log* const log : storage.logs_of(kind)) {
      if (!wanted.contains(log->name())) unused_.push_back(log);
    }
  }
  shard_.snapshots.expect(shard_.pool.used() - used + state.sessions.size() * 64);
  is_new_generation_ = share.is_new_generation;
  if (is_new_generation_) {
    shard_.snapshots.begin();
    // The next start counts a generation's logs, so none may stay empty.
    shard_.state_log.write(durable::record::End{0});
  }
  state = {};
}

access::AclContext Recovery::acl_of(const durable::StoredSession& stored, bool& is_orphan) const {
  using durable::record::User;
  const access::AclSnapshot& acl_snapshot = shard_.authorizer.acl_snapshot();
  std::shared_ptr<const access::User> user =
      stored.head.user == User::anonymous ? nullptr : acl_snapshot.users.find(stored.username);
  is_orphan = user == nullptr && stored.head.user == User::stored;
  if (user == nullptr && stored.head.user != User::anonymous)
    user =
        std::make_shared<access::User>(access::User{.name = stored.username, .is_stored = false});
  return access::AclContext(acl_snapshot.profile_of(user.get()), user, stored.client_id);
}

void Recovery::load_session(const durable::StoredSession& stored) {
  bool is_orphan = false;
  access::AclContext acl = acl_of(stored, is_orphan);
  // Only a repair can leave two sessions with one client id. The later stays.
  const Session* const twin = shard_.sessions.find(stored.client_id);
  if (twin != nullptr && twin->persistent->serial > stored.head.session)
    return shard_.state_log.write(durable::record::End{stored.head.session});
  if (twin != nullptr) {
    shard_.sessions.expel(*shard_.sessions.find(stored.client_id), CloseCause::taken_over, "");
  }

  Session& session = shard_.sessions.create(stored.client_id, std::move(acl));
  shard_.state_log.keep(session, stored.head.session);
  (is_orphan ? orphaned_ : sessions_).push_back(Sessions::id_of(session));
  session.expiry_seconds = stored.head.expiry_seconds;
  session.will_delay_seconds = stored.head.will_delay_seconds;
  session.will.append(stored.will);
  // The time of a crash is not known, so a client that it cut off is given the benefit.
  const bool was_connected = stored.head.disconnected_at == durable::kNever;
  session.disconnected_at =
      was_connected ? shard_.now : shard_.instant_of(stored.head.disconnected_at);
  if (was_connected) shard_.state_log.write_session(session);

  for (const auto& [name, subscription] : stored.subscriptions) {
    const Route* const route =
        shard_.subscriptions.restore(session, name, subscription.subscription_id,
                                     {subscription.options}, stored.walking.contains(name));
    if (route != nullptr && route->kind() == RouteKind::members)
      groups_.push_back(RouteTable::id_of(*route));
  }
  for (const std::uint16_t packet_id : stored.held_ids) session.unreleased.insert(packet_id, 0);
  if (stored.is_cut_off) Cutoffs::restore(session);
  shard_.backlogs.restore(session, stored);
  load_queue(session, stored);
}

void Recovery::load_queue(Session& session, const durable::StoredSession& stored) {
  for (const auto& [number, queued] : stored.queue) {
    Delivery delivery = StateLog::revive(message_of(queued.letter), queued.terms);
    delivery.custody = Custody::stored;
    delivery.number = session.persistent->last_number = queued.terms.number;
    if (!delivery.message) delivery.stage = Delivery::Stage::released;
    if (delivery.message) shard_.walks.note_restored(session, delivery.message);
    if (queued.packet_id != 0 && session.queue.restore(delivery, queued.packet_id)) continue;
    if (delivery.message) session.queue.add_waiting(std::move(delivery));
  }
}

// What one record gave to many sessions is again one copy.
Message Recovery::message_of(const durable::SharedLetter& letter) {
  if (letter == nullptr) return {};
  const auto revive = [&] {
    return shard_.state_log.revive(letter->packet, letter->version, letter->expires_at);
  };
  if (letter.use_count() == 1) return revive();
  Message& message = messages_[letter.get()];
  if (!message) message = revive();
  return message;
}

bool Recovery::has_settled() {
  for (; !groups_.empty(); groups_.pop_back()) {
    const Route* const members = shard_.routes.find(groups_.back());
    if (members != nullptr && !members->sharing->answered) return false;
  }
  return !shard_.outbox.awaits_route_writer() &&
         !(is_new_generation_ && shard_.snapshots.is_under_way());
}

// The fabric counts each shard once it has settled, then each once it has rebuilt, then the
// clearing, and then each as it serves.
bool Recovery::has_news() const {
  const std::size_t steps = shard_.fabric.start_steps();
  const std::size_t shards = shard_.fabric.shards();
  if (stage_ == Stage::gathering) return steps >= shards;
  if (stage_ == Stage::waiting && shard_.index == 0 && steps == 2 * shards) return true;
  return (stage_ == Stage::waiting || stage_ == Stage::clearing) && may_serve();
}

bool Recovery::has_restored() const {
  return shard_.fabric.start_steps() > 2 * std::size_t{shard_.fabric.shards()};
}

bool Recovery::may_serve() const {
  return has_restored() && (!shard_.peers || shard_.peers->is_ready());
}

bool Recovery::has_rebuilt_views() const {
  return is_over() || shard_.fabric.start_steps() >= 2 * std::size_t{shard_.fabric.shards()};
}

std::size_t Recovery::step() {
  Fabric& fabric = shard_.fabric;
  if (stage_ == Stage::settling) {
    if (!has_settled()) return 0;
    stage_ = Stage::gathering;
    fabric.note_start_step();
  } else if (stage_ == Stage::rebuilding) {
    const Progress progress = survey_(shard_);
    if (progress != Progress::done) return progress == Progress::working ? 1 : 0;
    stage_ = Stage::waiting;
    fabric.note_start_step();
  } else if (!has_news()) {
    return 0;
  } else if (stage_ == Stage::gathering) {
    stage_ = Stage::rebuilding;
  } else if (has_restored()) {
    begin_serving();
  } else {
    stage_ = Stage::clearing;
    const bool has_old_logs = !unused_.empty();
    for (log::Log* const log : std::exchange(unused_, {})) shard_.commits.storage.drop(*log);
    if (!is_new_generation_ || !has_old_logs) {
      fabric.note_start_step();
    } else {
      // Marks alone are committed at leisure, so a record goes with them.
      shard_.state_log.write(durable::record::End{0});
      shard_.commits.after([&fabric] { fabric.note_start_step(); });
    }
  }
  return 1;
}

void Recovery::begin_serving() {
  stage_ = Stage::over;

  for (const SessionId id : std::exchange(orphaned_, {})) {
    Session* const session = shard_.sessions.find(id);
    if (session == nullptr || session->ended) continue;
    session->will.clear();
    shard_.sessions.expel(*session, CloseCause::access_revoked, "");
  }
  for (const SessionId id : std::exchange(sessions_, {})) {
    Session* const session = shard_.sessions.find(id);
    if (session == nullptr || session->ended || session->connection != nullptr) continue;
    shard_.authorizer.withdraw_forbidden(*session);
    shard_.sessions.settle(*session);
  }
  shard_.authorizer.return_withdrawn();
  shard_.consumers.end_deleted();
  shard_.connections.resume_accepting();
  shard_.fabric.note_start_step();
}

}  // namespace switchyard
