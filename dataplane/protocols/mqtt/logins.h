// Finds out who a connecting client is. Passwords are checked by the control plane, while the
// connection waits unread. One shard's thread only.
#pragma once

#include <map>

#include "dataplane/access/user.h"
#include "dataplane/base/lane.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/protocols/mqtt/fwd.h"
#include "dataplane/session/connection.h"
#include "dataplane/values/causes.h"

namespace switchyard {

class Logins {
 public:
  static constexpr std::size_t kMostWaiting = 4096;

  struct Identity {
    bool is_known = false;                     // Else the connection has been refused, or waits.
    std::shared_ptr<const access::User> user;  // Null for an anonymous client.
  };

  Logins(Runtime& runtime, io::Transport& transport, Connections& connections,
         Authorizer& authorizer, Ingress& ingress, Admission& admission);

  // `received` is all that the connection has sent. After a wait, that is taken anew,
  // with the hash that the password fitted, which is empty if it fitted none.
  Identity identify(Connection& connection, const mqtt::Connect& connect, Bytes received,
                    std::optional<Bytes> proven_hash);
  void receive_answer(ConnectionId id, bool is_correct);
  // Keeps a connection unread until `Ingress::resume_login`.
  static void park(Connection& connection, Bytes received);

  std::size_t flush() { return sender_.flush() ? 1 : 0; }
  bool has_news() const { return sender_.has_news(); }

 private:
  Identity by_certificate(std::string name);
  Identity by_password(Connection& connection, const mqtt::Connect& connect, Bytes received,
                       std::optional<Bytes> proven_hash);
  Identity refuse(Connection& connection, const mqtt::Connect& connect, CloseCause cause,
                  const char* detail);

  Runtime& runtime_;
  io::Transport& transport_;
  Connections& connections_;
  Authorizer& authorizer_;
  Ingress& ingress_;
  Admission& admission_;
  LaneSender sender_;
  std::map<ConnectionId, std::string> waiting_;  // With the hash that is being checked.
};

}  // namespace switchyard
