#include "dataplane/delivery/sessions.h"

#include <algorithm>

#include "dataplane/base/hash.h"
#include "dataplane/connections/connections.h"
#include "dataplane/delivery/authorizer.h"
#include "dataplane/delivery/groups.h"
#include "dataplane/delivery/outbound.h"
#include "dataplane/delivery/subscriptions.h"
#include "dataplane/delivery/transactional_outbox.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/routing/router.h"
#include "dataplane/validation/quarantine.h"

namespace switchyard {

std::uint32_t Sessions::key_of(Bytes client_id) const {
  return static_cast<std::uint32_t>(hash_of(client_id, runtime_.fabric.settings.seed));
}

Session* Sessions::find(Bytes client_id) {
  const IndexTable::Entry* const entry = by_client_id_.find(
      key_of(client_id),
      [&](std::uint32_t index) { return slab_.at(index).client_id.bytes() == client_id; });
  return entry == nullptr ? nullptr : &slab_.at(entry->value);
}

Session* Sessions::take_over(Session& session) {
  if (session.connection != nullptr) {
    connections_.protocol_of(*session.connection).finish_if_left(*session.connection);
    // MQTT-3.1.4-3
    connections_.close(*session.connection, CloseCause::taken_over);
    detach(session);
  } else {
    settle(session);  // Its timer may be a tick late.
  }
  return session.ended ? nullptr : &session;
}

Sessions::Claimed Sessions::claim(Bytes client_id, bool clean_start, access::AclContext acl) {
  bool was_kept = false;
  if (Session* const old = find(client_id)) {
    was_kept = old->persistent != nullptr;
    // Its connection may have been closed in this turn.
    if (old->connection != nullptr && !old->connection->is_live()) detach(*old);
    if (!old->ended) {
      spare_will(*old);
      take_over(*old);
    }
  }
  if (Session* const old = find(client_id)) {
    if (!clean_start && old->acl.is_for_same_user(acl)) {
      // MQTT-3.1.3-9: a client that comes back in time takes back its delayed will.
      old->will.clear();
      old->timer.cancel();
      if (&old->acl.profile() != &acl.profile() || old->acl.user() != acl.user())
        authorizer_.grant(*old, std::move(acl));
      return {old, true};
    }
    end(*old);
  }

  const std::size_t shards = runtime_.fabric.shards();
  const std::size_t most =
      std::min((runtime_.limits.max_sessions + shards - 1) / shards, Slab<Session>::kMaxSize / 2);
  if (by_client_id_.size() >= most ||
      (client_id.size() > kKiB && !runtime_.pool.can_spare(client_id.size()))) {
    return {nullptr, false};
  }
  return {&create(client_id, std::move(acl)), false, was_kept};
}

Session& Sessions::create(Bytes client_id, access::AclContext acl) {
  Session& session = slab_.emplace(runtime_.pool, client_id);
  by_client_id_.insert(key_of(client_id), id_of(session).index);
  runtime_.stats[Stat::sessions].add();
  authorizer_.grant(session, std::move(acl));
  return session;
}

bool Sessions::free_id(Session& session, std::uint16_t packet_id) {
  IndexTable::Entry* const entry = session.unreleased.find(packet_id);
  if (entry == nullptr) return false;
  session.unreleased.erase(*entry);
  if (session.persistent)
    log_of(session).write(durable::record::FreeId{session.persistent->serial, packet_id});
  return true;
}

std::uint32_t Sessions::granted_expiry(std::uint32_t seconds) const {
  const std::uint32_t longest = runtime_.limits.max_session_expiry_seconds;
  return longest == 0 ? seconds : std::min(seconds, longest);
}

void Sessions::set_held(SessionId id, bool on) {
  Session* const session = find(id);
  if (session == nullptr) return;
  SWITCHYARD_ASSERT(on || session->holds != 0);
  session->holds += on ? 1 : -1;
  if (session->holds == 0) connections_.resume(*session);
}

void Sessions::expel(Session& session, CloseCause cause, const char* detail) {
  if (session.connection != nullptr) {
    connections_.close(*session.connection, cause, detail);
    detach(session);
  }
  if (!session.ended) end(session);
}

void Sessions::hide(const Session& session) {
  const std::uint32_t index = id_of(session).index;
  if (IndexTable::Entry* const entry = by_client_id_.find(
          key_of(session.client_id.bytes()), [&](std::uint32_t each) { return each == index; }))
    by_client_id_.erase(*entry);
}

void Sessions::unload(Session& session, CloseCause cause, const char* detail) {
  session.will.clear();
  session.has_moved = true;
  expel(session, cause, detail);
}

void Sessions::attach(Session& session, Connection& connection) {
  SWITCHYARD_ASSERT(session.connection == nullptr && !session.ended);
  connection.phase = Connection::Phase::open;
  connection.session = &session;
  session.connection = &connection;
  if (session.persistent) {
    SessionLog::write_session(session);
    // A PUBREL that is to go again may rest on a record that is not on disk yet.
    if (session.queue.has_unsent_in_flight() &&
        !commits_of(session).has_passed(session.persistent->released))
      outbound_.resume_after_commit(session);
    session.persistent->replies_due = 0;
    session.persistent->grace_until = {};
  }
  // A client counts on the node that has its socket.
  if (!connection.arrival.is_relayed) {
    if (!connection.arrival.resumes) runtime_.stats[Stat::connects].add();
    runtime_.stats[Stat::clients_connected].add();
  }
  groups_.set_readiness(session, Session::Readiness::ready);
  if (session.consumes) stream_consumers_->reconsider(session);
  outbound_.pump(session);
}

void Sessions::detach(Session& session) {
  if (!session.connection->arrival.is_relayed) runtime_.stats[Stat::clients_connected].subtract();
  session.connection->session = nullptr;
  session.connection = nullptr;
  session.disconnected_at = runtime_.now;
  session.acks_are_stale = !session.pending_acks.empty();
  session.was_told_of_cutoff = false;
  if (partition_of(session) != kNoPartition && is_cut_off_by_cluster(session))
    session.persistent->grace_until = runtime_.now + kGrace;
  session.queue.rewind();
  if (session.consumes) stream_consumers_->note_disconnected(session);
  if (session.persistent) SessionLog::write_session(session);
  for (SubscribeJob& job : session.jobs) {
    job.subacks.clear();
    job.suback_count = 0;
  }

  groups_.set_readiness(session, Session::Readiness::offline);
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
  const Instant grace = session.persistent ? session.persistent->grace_until : Instant();
  const Instant expiry =
      granted == mqtt::kSessionNeverExpires
          ? Instant::max()
          : std::max(after(granted), std::min(grace, session.disconnected_at + kGrace));
  const Instant will_time = std::max(after(session.will_delay_seconds), grace);
  if (runtime_.now >= expiry) {
    if (session.expiry_seconds != 0) runtime_.stats[Stat::sessions_expired].add();
    return end(session);
  }
  if (runtime_.now >= will_time) publish_will(session);
  const Instant next = session.will.empty() ? expiry : std::min(expiry, will_time);
  if (next != Instant::max())
    runtime_.set_timer(session.timer, TimerKind::session, id_of(session).index, next);
}

bool Sessions::admits_will(const Publisher& publisher, Bytes will) {
  const mqtt::Publish fields = fields_of(will, mqtt::Version::v5);
  const PublishDecision decision = policy_.check(publisher, fields);
  if (decision.refusal == PublishRefusal::rejected) {
    quarantine_.keep(*decision.event, decision.fault, fields, publisher.client_id, {});
  } else if (decision.is_refused()) {
    runtime_.stats[DropCause::not_authorized].add();
    const access::User* const user = publisher.acl->user();
    if (decision.refusal == PublishRefusal::not_authorized)
      recent_.note_denial(
          runtime_.now, "will", "the client may no longer publish there", publisher.client_id,
          user != nullptr ? std::optional<Bytes>(user->name) : std::nullopt, fields.topic);
  }
  return !decision.is_refused();
}

// At shutdown there is nobody left to tell, but a partition's log keeps the will for those who are.
void Sessions::publish_will(Session& session) {
  const Buffer will = std::move(session.will);
  if (will.empty()) return;
  if (session.persistent && !session.ended) SessionLog::write_session(session);
  const bool is_replicated = partition_of(session) != kNoPartition;
  if ((runtime_.phase >= Runtime::Phase::closing && !is_replicated) ||
      !admits_will(publisher_of(session, PublishSource::will), will.bytes()))
    return;
  if (is_replicated || (session.persistent && commits_of(session).is_well())) {
    transactions_.publish({runtime_.pool, will.bytes(), mqtt::Version::v5, runtime_.now}, &session);
  } else {
    router_.publish({will.bytes()}, publisher_of(session, PublishSource::accepted),
                    {address_of(session, runtime_.index)});
  }
}

void Sessions::end(Session& session) {
  SWITCHYARD_ASSERT(session.connection == nullptr && !session.ended);
  hide(session);
  runtime_.stats[Stat::sessions].subtract();
  if (session.last_close) recent_.note_departure(session);
  session.throttle.reset();
  session.ended = true;
  session.timer.cancel();
  subscriptions_.end(session);
  if (session.persistent) log_of(session).write(durable::record::End{session.persistent->serial});
  if (partition_of(session) != kNoPartition) {
    IndexTable& others = session.persistent->store->sessions;
    others.erase(*others.find(id_of(session).index));
  }
  overflows_.discard(session);
  session.claim != 0 ? ownership_->release(session) : publish_will(session);
}

}  // namespace switchyard
