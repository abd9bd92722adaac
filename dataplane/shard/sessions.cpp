#include "dataplane/shard/sessions.h"

#include <algorithm>

#include "dataplane/base/hash.h"
#include "dataplane/shard/shard.h"

namespace switchyard {

std::uint32_t Sessions::key_of(Bytes client_id) const {
  return static_cast<std::uint32_t>(hash_of(client_id, shard_.fabric.settings.seed));
}

Session* Sessions::find(Bytes client_id) {
  const IndexTable::Entry* const entry = by_client_id_.find(
      key_of(client_id),
      [&](std::uint32_t index) { return slab_.at(index).client_id.bytes() == client_id; });
  return entry == nullptr ? nullptr : &slab_.at(entry->value);
}

Session* Sessions::take_over(Session& session) {
  if (session.connection != nullptr) {
    shard_.ingress.finish_if_left(*session.connection);
    // MQTT-3.1.4-3
    shard_.connections.close(*session.connection, CloseCause::taken_over);
    detach(session);
  } else {
    settle(session);  // Its timer may be a tick late.
  }
  return session.ended ? nullptr : &session;
}

Sessions::Claim Sessions::claim(Bytes client_id, bool clean_start, access::AclContext acl) {
  bool was_kept = false;
  if (Session* const old = find(client_id)) {
    was_kept = old->persistent != nullptr;
    take_over(*old);
  }
  if (Session* const old = find(client_id)) {
    if (!clean_start && old->acl.is_for_same_user(acl)) {
      // MQTT-3.1.3-9: a client that comes back in time takes back its delayed will.
      old->will.clear();
      old->timer.cancel();
      if (&old->acl.profile() != &acl.profile() || old->acl.user() != acl.user())
        shard_.authorizer.grant(*old, std::move(acl));
      return {old, true};
    }
    end(*old);
  }

  const std::size_t shards = shard_.fabric.shards();
  const std::size_t most =
      std::min((shard_.limits.max_sessions + shards - 1) / shards, Slab<Session>::kMaxSize / 2);
  if (by_client_id_.size() >= most ||
      (client_id.size() > kKiB && !shard_.pool.can_spare(client_id.size()))) {
    return {nullptr, false};
  }
  return {&create(client_id, std::move(acl)), false, was_kept};
}

Session& Sessions::create(Bytes client_id, access::AclContext acl) {
  Session& session = slab_.emplace(shard_.pool, client_id);
  by_client_id_.insert(key_of(client_id), id_of(session).index);
  shard_.stats[Stat::sessions].add();
  shard_.authorizer.grant(session, std::move(acl));
  return session;
}

bool Sessions::free_id(Session& session, std::uint16_t packet_id) {
  IndexTable::Entry* const entry = session.unreleased.find(packet_id);
  if (entry == nullptr) return false;
  session.unreleased.erase(*entry);
  if (session.persistent)
    shard_.state_log.write(durable::record::FreeId{session.persistent->serial, packet_id});
  return true;
}

std::uint32_t Sessions::granted_expiry(std::uint32_t seconds) const {
  const std::uint32_t longest = shard_.limits.max_session_expiry_seconds;
  return longest == 0 ? seconds : std::min(seconds, longest);
}

Session& Sessions::open_own() {
  Session& session = slab_.emplace(shard_.pool, Bytes());
  session.ended = true;
  return session;
}

void Sessions::expel(Session& session, CloseCause cause, const char* detail) {
  if (session.connection != nullptr) {
    shard_.connections.close(*session.connection, cause, detail);
    detach(session);
  }
  if (!session.ended) end(session);
}

void Sessions::attach(Session& session, Connection& connection) {
  connection.phase = Connection::Phase::open;
  connection.session = &session;
  session.connection = &connection;
  if (session.persistent) {
    shard_.state_log.write_session(session);
    // A PUBREL that is to go again may rest on a record that is not on disk yet.
    if (session.queue.has_unsent_in_flight() &&
        !shard_.commits.has_passed(session.persistent->released))
      shard_.outbound.resume_after_commit(session);
    session.persistent->replies_due = 0;
  }
  shard_.stats[Stat::connects].add();
  shard_.stats[Stat::clients_connected].add();
  shard_.groups.set_readiness(session, Session::Readiness::ready);
  shard_.consumers.reconsider(session);
  shard_.outbound.pump(session);
}

void Sessions::detach(Session& session) {
  session.connection->session = nullptr;
  session.connection = nullptr;
  session.disconnected_at = shard_.now;
  session.acks_are_stale = !session.pending_acks.empty();
  session.was_told_of_cutoff = false;
  session.queue.rewind();
  shard_.consumers.note_disconnected(session);
  if (session.persistent) shard_.state_log.write_session(session);
  for (SubscribeJob& job : session.jobs) {
    job.subacks.clear();
    job.suback_count = 0;
  }
  shard_.stats[Stat::clients_connected].subtract();
  shard_.groups.set_readiness(session, Session::Readiness::offline);
  settle(session);
}

void Sessions::settle(Session& session) {
  const auto after = [&](std::uint32_t seconds) {
    return session.disconnected_at + std::chrono::seconds(seconds);
  };
  // The links' session holds acknowledged messages, however long the broker has been down.
  const std::uint32_t granted =
      session.expiry_seconds != 0 && access::is_own_user(session.acl.user())
          ? mqtt::kSessionNeverExpires
          : granted_expiry(session.expiry_seconds);
  const Instant expiry = granted == mqtt::kSessionNeverExpires ? Instant::max() : after(granted);
  if (shard_.now >= expiry) {
    if (session.expiry_seconds != 0) shard_.stats[Stat::sessions_expired].add();
    return end(session);
  }
  if (shard_.now >= after(session.will_delay_seconds)) publish_will(session);
  const Instant next =
      session.will.empty() ? expiry : std::min(expiry, after(session.will_delay_seconds));
  if (next != Instant::max())
    shard_.set_timer(session.timer, TimerKind::session, id_of(session).index, next);
}

// At shutdown there is nobody left to tell.
void Sessions::publish_will(Session& session) {
  const Buffer will = std::move(session.will);
  if (will.empty()) return;
  if (session.persistent && !session.ended) shard_.state_log.write_session(session);
  if (shard_.shutdown.has_closed_connections()) return;
  const mqtt::Publish fields = fields_of(will.bytes(), mqtt::Version::v5);
  const Bytes topic = fields.topic;
  if (session.acl.on_publish(topic).allowed) {
    if (shard_.validation.judge_and_keep(fields, session.client_id.bytes(), {})) return;
    if (!session.persistent || !shard_.commits.is_well())
      return shard_.publisher.publish(will.bytes(), {shard_.address_of(session)});
    return shard_.transactions.publish({shard_.pool, will.bytes(), mqtt::Version::v5, shard_.now},
                                       &session);
  }
  shard_.stats[DropCause::not_authorized].add();
  shard_.recent.note_denial(shard_.now, "will", "the client may no longer publish there", session,
                            topic);
}

void Sessions::end(Session& session) {
  const std::uint32_t index = id_of(session).index;
  by_client_id_.erase(*by_client_id_.find(key_of(session.client_id.bytes()),
                                          [&](std::uint32_t each) { return each == index; }));
  shard_.stats[Stat::sessions].subtract();
  if (session.last_close) shard_.recent.note_departure(session);
  session.throttle.reset();
  session.ended = true;
  session.timer.cancel();
  shard_.subscriptions.end(session);
  if (session.persistent) shard_.state_log.write(durable::record::End{session.persistent->serial});
  shard_.overflows.discard(session);
  publish_will(session);
}

}  // namespace switchyard
