#include "dataplane/ownership/authority.h"

namespace switchyard::cluster {

namespace {

constexpr const char* kFenced = "this node has been cut off from its cluster: connect to another";

}  // namespace

Authority::Authority(const SessionPartition::Services& services, Connections& connections,
                     Admission& admission, Relays& relays, Claims& claims)
    : services_(services), connections_(connections), admission_(admission), relays_(relays),
      claims_(claims) {
  for (std::uint32_t number = runtime_.index; number < peers_.metadata().session_partitions;
       number += runtime_.fabric.shards())
    partitions_.try_emplace(number, services_, number);
}

bool Authority::admits_clients(std::uint64_t partition) const {
  const auto found = partitions_.find(partition);
  return found != partitions_.end() && found->second.admits_clients();
}

std::optional<Authority::Grant> Authority::claim(Connection& connection, const Request& request) {
  const Arrival& arrival = connection.arrival;
  if (is_fenced() && !arrival.is_own) {
    connections_.close(connection, CloseCause::session_unavailable, kFenced);
    return {};
  }
  if (request.is_persistent || arrival.needs_leader || arrival.is_relayed || arrival.resumes)
    return claim_stored(connection, request);
  const std::optional<std::uint32_t> number = claims_.claim(connection, request);
  return number ? std::optional(Grant{.claim = *number}) : std::nullopt;
}

std::optional<Authority::Grant> Authority::claim_stored(Connection& connection,
                                                        const Request& request) {
  const Bytes client_id = request.connect.client_id;
  const auto number = static_cast<std::uint8_t>(peers_.metadata().partition_of(client_id));
  const access::User* const user = request.acl.user();
  const std::optional<Bytes> username =
      user != nullptr ? std::optional<Bytes>(user->name) : std::nullopt;
  SessionPartition& partition = partitions_.at(number);
  Holders::Refusal refusal = frame::Refusal::kRefused;
  if (partition.admits_clients() && connection.arrival.resumes) {
    const Session* const session = services_.delivery.sessions.find(client_id);
    if (session != nullptr && session->persistent && session->connection == nullptr &&
        session->username() == username && session->cutoff == Session::Cutoff::none &&
        session->will.empty() == request.will.empty())  // Else its will has been published.
      return Grant{&partition.store()};
    connections_.close(connection, CloseCause::session_unavailable,
                       "its session has changed while it moved to another node");
    return {};
  }
  if (partition.admits_clients())
    refusal =
        partition.holders().make_way(client_id, username, services_.relay_host.node_of(connection));
  if (!refusal) return Grant{&partition.store()};
  if (refusal == frame::Refusal::kBoundToAnother) {
    admission_.deny(connection, client_id, username, CloseCause::not_authorized,
                    Admission::kBoundToAnother);
  } else if (connection.arrival.is_relayed) {
    services_.relay_host.turn_back(connection);
  } else {
    relays_.begin(connection, number, request.received,
                  user != nullptr ? Bytes(user->password_hash) : Bytes());
  }
  return {};
}

// A node that wakes from a pause would otherwise publish old messages over their successors.
void Authority::begin_turn() {
  const bool is_cut_off = peers_.is_cut_off();
  if (std::exchange(runtime_.is_cut_off, is_cut_off) == is_cut_off) return;
  cut_off_since_ = runtime_.now;
  if (is_cut_off) return;
  connections_.all().for_each([&](Connection& connection) {
    if (connection.is_open()) connections_.resume(*connection.session);
  });
}

// The others have taken this node for dead. They have given away its clean sessions' ids, and sent
// those sessions nothing.
void Authority::note_metadata(const ClusterMetadata& before) {
  if (before.leases == peers_.metadata().leases) return;
  for (auto& [number, partition] : partitions_) partition.note_leases();
  if (before.leases[peers_.self] == peers_.lease() || runtime_.is_stopping()) return;
  connections_.all().for_each([&](Connection& connection) {
    if (connection.is_open() && !connection.session->persistent)
      connections_.close(connection, CloseCause::session_unavailable,
                         "this node has lost its lease, so the client may have missed messages");
  });
}

// An outage of etcd looks the same at first, until the other nodes have noticed it too.
bool Authority::is_fenced() const {
  return runtime_.is_cut_off && runtime_.now - cut_off_since_ > PeerRpc::kPatience;
}

void Authority::tick() {
  if (!is_fenced()) return;
  connections_.all().for_each([&](Connection& connection) {
    if (!connection.arrival.is_own)
      connections_.close(connection, CloseCause::session_unavailable, kFenced);
  });
}

}  // namespace switchyard::cluster
