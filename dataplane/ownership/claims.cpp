#include "dataplane/ownership/claims.h"

namespace switchyard::cluster {

namespace {

constexpr Duration kLongestClaimRetry = std::chrono::milliseconds(100);
constexpr std::size_t kReclaimsATurn = 4096;

Bytes user_name_in(const access::AclContext& acl) {
  return acl.user() != nullptr ? Bytes(acl.user()->name).substr(0, UINT16_MAX) : Bytes();
}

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

std::uint32_t Claims::epoch_of(std::uint32_t partition) const {
  const Assignment* const assignment = peers_.metadata().find(ReplicaGroup::of_sessions(partition));
  return assignment != nullptr ? assignment->epoch : 0;
}

durable::record::Holder Claims::holder_for(Bytes client_id, const access::AclContext& acl,
                                           std::uint32_t claim) const {
  return {peers_.lease(),
          claim,
          static_cast<std::uint16_t>(client_id.size()),
          static_cast<std::uint16_t>(user_name_in(acl).size()),
          SessionLog::kind_of_user(acl),
          peers_.self};
}

template <typename Promise, typename... Tails>
void Claims::promise(std::uint32_t partition, const Promise& entry, Tails... tails) {
  const Producers::Place place = producers_.extend(
      ReplicaGroup::of_sessions(partition), durable::record::size_of(entry, tails...), 1, {}, true);
  durable::record::put_record(place.bytes, entry, tails...);
}

// Nobody else can want an id that the broker has made up, so only a will needs the authority.
std::optional<std::uint32_t> Claims::claim(Connection& connection,
                                           const SessionOwnership::Request& request) {
  if (connection.arrival.has_assigned_id && request.will.empty()) return 0;
  const Bytes client_id = request.connect.client_id;
  if (const auto earlier = pending_.find(client_id); earlier != pending_.end()) {
    const Pending& pending = earlier->second;
    if (pending.is_granted && pending.connection == id_of(connection))
      return std::uint32_t{pending.claim.holder.claim};
    give_up(earlier);
  }
  if (Session* const old = sessions_.find(client_id); old != nullptr && !old->persistent)
    sessions_.take_over(*old);

  last_claim_ = last_claim_ % UINT32_MAX + 1;
  Logins::park(connection, request.received);
  connection.awaits_nodes = true;
  send(
      pending_
          .try_emplace(
              std::string(client_id),
              Pending{
                  id_of(connection),
                  request.acl.shared_user(),
                  {0, request.connect.clean_start, holder_for(client_id, request.acl, last_claim_)},
                  std::string(client_id).append(user_name_in(request.acl)).append(request.will),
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
  pending.epoch = epoch_of(peers_.metadata().partition_of(client_id));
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
  const bool is_current = pending.claim.holder.lease == peers_.lease() &&
                          pending.epoch == epoch_of(peers_.metadata().partition_of(client_id));
  if (connection->arrival.needs_leader ||
      (!fault && is_current && sessions_.find(Bytes(client_id)) == nullptr))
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
  promise(peers_.metadata().partition_of(client_id), entry::Release{peers_.lease(), claim, will},
          client_id);
}

void Claims::note_metadata(const ClusterMetadata& /*before*/) {
  for (std::uint32_t partition = runtime_.index; partition < peers_.metadata().session_partitions;
       partition += runtime_.fabric.shards()) {
    if (epoch_of(partition) != reclaimed_for_[partition])
      to_reclaim_ |= PartitionSet{1} << partition;
  }
}

std::size_t Claims::reclaim_some() {
  if (reclaiming_ == 0) {
    next_session_ = 0;
    reclaiming_ = std::exchange(to_reclaim_, 0);
    for (PartitionSet left = reclaiming_; left != 0; left &= left - 1)
      reclaimed_for_[std::countr_zero(left)] = epoch_of(std::countr_zero(left));
  }
  std::size_t visited = 0;
  const bool is_over = sessions_.visit_some(next_session_, [&](const Session& session) {
    const Bytes client_id = session.client_id.bytes();
    const std::uint32_t partition = peers_.metadata().partition_of(client_id);
    if (session.claim != 0 && session.will.empty() && (reclaiming_ >> partition & 1) != 0)
      promise(partition, entry::Reclaim{holder_for(client_id, session.acl, session.claim)},
              client_id, user_name_in(session.acl));
    return ++visited < kReclaimsATurn;
  });
  for (; is_over && reclaiming_ != 0; reclaiming_ &= reclaiming_ - 1) {
    const int partition = std::countr_zero(reclaiming_);
    promise(partition, entry::Reclaimed{reclaimed_for_[partition], peers_.self});
  }
  return 1;
}

// One that is not known has been released already, and that release arrives first.
void Claims::receive(const Caller& /*caller*/, const frame::Evict& evict, Bytes client_id) {
  if (Session* const session = sessions_.find(client_id);
      session != nullptr && session->claim == evict.claim && evict.claim != 0) {
    sessions_.take_over(*session);
  } else if (const auto entry = find(client_id, evict.claim); entry != pending_.end()) {
    give_up(entry);
  } else {
    release(client_id, evict.claim, entry::Release::kAfterGrace);
  }
}

}  // namespace switchyard::cluster
