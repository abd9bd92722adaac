#include "dataplane/ownership/claims.h"

namespace switchyard::cluster {

namespace {

constexpr Duration kLongestClaimRetry = std::chrono::milliseconds(100);

}  // namespace

Claims::Entry Claims::find(Bytes client_id, std::uint32_t claim) {
  const auto entry = pending_.find(client_id);
  return entry != pending_.end() && entry->second.claim.holder.claim == claim ? entry
                                                                              : pending_.end();
}

Connection* Claims::connection_of(const Pending& pending) const {
  Connection* const connection = connections_.all().find(pending.connection);
  return connection != nullptr && connection->is_live() ? connection : nullptr;
}

// Nobody else can want an id that the broker has made up, so only a will needs the authority.
std::optional<std::uint32_t> Claims::claim(Connection& connection,
                                           const SessionOwnership::Request& request) {
  if (connection.arrival.has_assigned_id && request.will.empty()) return 0;
  const Bytes client_id = request.connect.client_id;
  if (const auto earlier = pending_.find(client_id); earlier != pending_.end()) {
    const Pending& pending = earlier->second;
    if (pending.is_granted && pending.connection == id_of(connection))
      return pending.claim.holder.claim;
    give_up(earlier);
  }
  if (Session* const old = sessions_.find(client_id); old != nullptr && !old->persistent)
    sessions_.take_over(*old);

  const access::User* const user = request.acl.user();
  const Bytes name = user != nullptr ? Bytes(user->name).substr(0, UINT16_MAX) : Bytes();
  last_claim_ = last_claim_ % UINT32_MAX + 1;
  const durable::record::Holder holder{0,
                                       last_claim_,
                                       static_cast<std::uint16_t>(client_id.size()),
                                       static_cast<std::uint16_t>(name.size()),
                                       SessionLog::kind_of_user(request.acl),
                                       peers_.self};
  Logins::park(connection, request.received);
  connection.awaits_nodes = true;
  send(pending_
           .try_emplace(std::string(client_id),
                        Pending{id_of(connection),
                                request.acl.shared_user(),
                                {0, request.connect.clean_start, holder},
                                std::string(client_id).append(name).append(request.will),
                                runtime_.now})
           .first);
  return {};
}

void Claims::send(Entry entry) {
  auto& [client_id, pending] = *entry;
  const AckToken token = runtime_.aggregators.open_for(
      {}, [this, id = client_id, number = pending.claim.holder.claim](mqtt::Fault fault) {
        if (const auto still = find(id, number); still != pending_.end()) take_answer(still, fault);
      });
  const Producers::Place place = producers_.extend(
      ReplicaGroup::of_sessions(peers_.metadata().partition_of(client_id)),
      durable::record::size_of(pending.claim, pending.names_and_will), 1, token, false);
  pending.claim.waiter = place.waiter;
  pending.claim.holder.lease = peers_.lease();
  durable::record::put_record(place.bytes, pending.claim, pending.names_and_will);
}

// A session that this shard has only because it believes itself the leader goes at its next news.
void Claims::take_answer(Entry entry, mqtt::Fault fault) {
  auto& [client_id, pending] = *entry;
  Connection* const connection = connection_of(pending);
  if (connection == nullptr) return give_up(entry);
  const auto is = [&](frame::Refusal::Cause cause) {
    return fault.reason == Producers::kRefusals[cause].reason;
  };
  if (is(frame::Refusal::kBoundToAnother)) {
    admission_.deny(*connection, client_id,
                    pending.user ? std::optional<Bytes>(pending.user->name) : std::nullopt,
                    CloseCause::not_authorized, Admission::kBoundToAnother);
    return give_up(entry);
  }
  connection->arrival.needs_leader = is(frame::Refusal::kHasSession);
  if (connection->arrival.needs_leader || (!fault && pending.claim.holder.lease == peers_.lease() &&
                                           sessions_.find(Bytes(client_id)) == nullptr))
    return admit(entry, *connection);
  retries_.emplace(runtime_.now + std::min((runtime_.now - pending.began) / 4, kLongestClaimRetry),
                   std::pair(client_id, std::uint32_t{pending.claim.holder.claim}));
  runtime_.set_timer(timer_, TimerKind::claims, 0, retries_.begin()->first);
}

// Its CONNECT is taken anew, and may still be refused.
void Claims::admit(Entry entry, Connection& connection) {
  Pending& pending = entry->second;
  pending.is_granted = true;
  const std::string client_id = entry->first;
  const std::uint32_t number = pending.claim.holder.claim;
  const bool is_claimed = !connection.arrival.needs_leader;
  ingress_.resume_login(connection, pending.user != nullptr
                                        ? std::string(pending.user->password_hash)
                                        : std::string());
  pending_.erase(entry);
  if (is_claimed && (connection.session == nullptr || connection.session->claim != number))
    release(client_id, number, entry::Release::kNone);
}

void Claims::retry() {
  while (!retries_.empty() && runtime_.now >= retries_.begin()->first) {
    const auto [client_id, number] = std::move(retries_.extract(retries_.begin()).mapped());
    const auto entry = find(client_id, number);
    if (entry != pending_.end())
      connection_of(entry->second) != nullptr ? send(entry) : give_up(entry);
  }
  if (!retries_.empty()) runtime_.set_timer(timer_, TimerKind::claims, 0, retries_.begin()->first);
}

void Claims::give_up(Entry entry) {
  if (Connection* const connection = connection_of(entry->second))
    connections_.close(*connection, CloseCause::session_unavailable,
                       "a later connection has the same client id");
  release(entry->first, entry->second.claim.holder.claim, entry::Release::kNone);
  pending_.erase(entry);
}

void Claims::release(const Session& session) {
  const entry::Release::Will will = session.will.empty()             ? entry::Release::kNone
                                    : is_cut_off_by_cluster(session) ? entry::Release::kAfterGrace
                                                                     : entry::Release::kNow;
  release(session.client_id.bytes(), session.claim, will);
}

void Claims::release(Bytes client_id, std::uint32_t claim, entry::Release::Will will) {
  const entry::Release release{peers_.lease(), claim, will};
  const ReplicaGroup to = ReplicaGroup::of_sessions(peers_.metadata().partition_of(client_id));
  durable::record::put_record(
      producers_.extend(to, durable::record::size_of(release, client_id), 1, {}, true).bytes,
      release, client_id);
}

// One that is not known has been released already, and that release arrives first.
void Claims::receive(const Caller& /*caller*/, const frame::Evict& evict, Bytes client_id) {
  if (Session* const session = sessions_.find(client_id);
      session != nullptr && session->claim == evict.claim && evict.claim != 0) {
    sessions_.take_over(*session);
  } else if (const auto entry = find(client_id, evict.claim); entry != pending_.end()) {
    give_up(entry);
  } else {
    release(client_id, evict.claim, entry::Release::kNone);
  }
}

}  // namespace switchyard::cluster
