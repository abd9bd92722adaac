#include "dataplane/shard/logins.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr std::size_t kLaneBytes = kMiB;

}  // namespace

Logins::Logins(Shard& shard)
    : shard_(shard), sender_(shard.fabric.port(shard.index).logins, shard.pool, kLaneBytes) {}

Logins::Identity Logins::identify(Connection& connection, const mqtt::Connect& connect,
                                  Bytes received) {
  if (connection.arrival.is_own) return by_certificate({});
  // Its handshake may have begun before a reload.
  if (const char* const objection =
          shard_.transport.review_certificate(socket_of(connection)).objection)
    return refuse(connection, connect, CloseCause::not_authorized, objection);
  if (std::string name = shard_.transport.certified_name(socket_of(connection)); !name.empty())
    return by_certificate(std::move(name));
  const access::AclSnapshot& acl_snapshot = shard_.authorizer.acl_snapshot();
  // Until there has been a user, a name means nothing.
  if (connect.username && !connect.username->empty() && acl_snapshot.has_had_users)
    return by_password(connection, connect, received);
  if (shard_.authorizer.admits_anonymous(connection)) return {true};
  return refuse(connection, connect, CloseCause::not_authorized,
                "anonymous clients need --allow-anonymous on this listener");
}

// Its issuer vouches for the name, so it needs no user.
Logins::Identity Logins::by_certificate(std::string name) {
  if (const auto& user = shard_.authorizer.acl_snapshot().users.find(name)) return {true, user};
  return {true, std::make_shared<access::User>(
                    access::User{.name = std::move(name), .is_stored = false})};
}

Logins::Identity Logins::by_password(Connection& connection, const mqtt::Connect& connect,
                                     Bytes received) {
  const std::shared_ptr<const access::User>& user =
      shard_.authorizer.acl_snapshot().users.find(*connect.username);
  const Bytes hash = user != nullptr ? Bytes(user->password_hash) : Bytes();
  // The password may have been changed while the old one was being checked.
  if (!hash.empty() && proven_hash_ == hash) return {true, user};
  if (proven_hash_ || !connect.password) {
    return refuse(connection, connect, CloseCause::bad_user_name_or_password,
                  "the user name or the password is wrong");
  }
  if (waiting_.size() >= kMostWaiting || sender_.congested() ||
      (received.size() > 4 * kKiB && !shard_.pool.can_spare(received.size()))) {
    shard_.connections.close(connection, CloseCause::too_many_logins,
                             "too many passwords wait to be checked");
    return {};
  }
  const record::Login login{shard_.index, id_of(connection),
                            shard_.now + shard_.limits.connect_timeout,
                            static_cast<std::uint32_t>(hash.size())};
  sender_.write(bytes_of(login), hash, *connect.password);
  waiting_.emplace(login.connection, hash);
  park(connection, received);
  return {};
}

void Logins::receive_answer(ConnectionId id, bool is_correct) {
  const auto asked = waiting_.extract(id);
  Connection* const connection = shard_.connections.all().find(id);
  if (!asked || connection == nullptr || !connection->is_live()) return;
  resume(*connection, is_correct ? std::move(asked.mapped()) : std::string());
}

void Logins::park(Connection& connection, Bytes received) {
  connection.awaits_login = true;
  connection.held.append(received);
}

void Logins::resume(Connection& connection, std::string hash) {
  proven_hash_ = std::move(hash);
  connection.awaits_login = connection.awaits_nodes = false;
  const Buffer received = std::move(connection.held);
  shard_.ingress.receive(connection, received.bytes());
  shard_.publisher.flush();
  proven_hash_.reset();
}

Logins::Identity Logins::refuse(Connection& connection, const mqtt::Connect& connect,
                                CloseCause cause, const char* detail) {
  shard_.admission.deny(connection, connect.client_id, connect.username, cause, detail);
  return {};
}

}  // namespace switchyard
