#include "dataplane/protocols/mqtt/logins.h"

#include "dataplane/connections/connections.h"
#include "dataplane/delivery/authorizer.h"
#include "dataplane/protocols/mqtt/admission.h"
#include "dataplane/protocols/mqtt/ingress.h"

namespace switchyard {
namespace {

constexpr std::size_t kLaneBytes = kMiB;

}  // namespace

Logins::Logins(Runtime& runtime, io::Transport& transport, Connections& connections,
               Authorizer& authorizer, Ingress& ingress, Admission& admission)
    : runtime_(runtime), transport_(transport), connections_(connections), authorizer_(authorizer),
      ingress_(ingress), admission_(admission),
      sender_(runtime.fabric.port(runtime.index).logins, runtime.pool, kLaneBytes) {}

Logins::Identity Logins::identify(Connection& connection, const mqtt::Connect& connect,
                                  Bytes received, std::optional<Bytes> proven_hash) {
  if (connection.arrival.is_own) return by_certificate({});
  // Its handshake may have begun before a reload.
  if (const char* const objection =
          connection.arrival.is_relayed
              ? nullptr
              : transport_.review_certificate(socket_of(connection)).objection)
    return refuse(connection, connect, CloseCause::not_authorized, objection);
  if (std::string name = connections_.certified_name(connection); !name.empty())
    return by_certificate(std::move(name));
  const access::AclSnapshot& acl_snapshot = authorizer_.acl_snapshot();
  // Until there has been a user, a name means nothing.
  if (connect.username && !connect.username->empty() && acl_snapshot.has_had_users)
    return by_password(connection, connect, received, proven_hash);
  if (authorizer_.admits_anonymous(connection)) return {true};
  return refuse(connection, connect, CloseCause::not_authorized,
                "anonymous clients need --allow-anonymous on this listener");
}

// Its issuer vouches for the name, so it needs no user.
Logins::Identity Logins::by_certificate(std::string name) {
  if (const auto& user = authorizer_.acl_snapshot().users.find(name)) return {true, user};
  return {true, std::make_shared<access::User>(
                    access::User{.name = std::move(name), .is_stored = false})};
}

Logins::Identity Logins::by_password(Connection& connection, const mqtt::Connect& connect,
                                     Bytes received, std::optional<Bytes> proven_hash) {
  const std::shared_ptr<const access::User>& user =
      authorizer_.acl_snapshot().users.find(*connect.username);
  const Bytes hash = user != nullptr ? Bytes(user->password_hash) : Bytes();
  // The password may have been changed while the old one was being checked.
  if (!hash.empty() && proven_hash == hash) return {true, user};
  if (proven_hash || !connect.password) {
    return refuse(connection, connect, CloseCause::bad_user_name_or_password,
                  "the user name or the password is wrong");
  }
  if (waiting_.size() >= kMostWaiting || sender_.congested() ||
      (received.size() > 4 * kKiB && !runtime_.pool.can_spare(received.size()))) {
    connections_.close(connection, CloseCause::too_many_logins,
                       "too many passwords wait to be checked");
    return {};
  }
  const record::Login login{runtime_.index, id_of(connection),
                            runtime_.now + runtime_.limits.connect_timeout,
                            static_cast<std::uint32_t>(hash.size())};
  sender_.write(bytes_of(login), hash, *connect.password);
  waiting_.emplace(login.connection, hash);
  park(connection, received);
  return {};
}

void Logins::receive_answer(ConnectionId id, bool is_correct) {
  const auto asked = waiting_.extract(id);
  Connection* const connection = connections_.all().find(id);
  if (!asked || connection == nullptr || !connection->is_live()) return;
  ingress_.resume_login(*connection, is_correct ? Bytes(asked.mapped()) : Bytes());
}

void Logins::park(Connection& connection, Bytes received) {
  connection.awaits_login = true;
  connection.held.append(received);
}

Logins::Identity Logins::refuse(Connection& connection, const mqtt::Connect& connect,
                                CloseCause cause, const char* detail) {
  admission_.deny(connection, connect.client_id, connect.username, cause, detail);
  return {};
}

}  // namespace switchyard
