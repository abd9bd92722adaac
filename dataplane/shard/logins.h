// Finds out who a connecting client is. Passwords are checked by the control plane, while the
// connection waits unread. One shard's thread only.
#pragma once

#include <map>

#include "dataplane/access/user.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/shard/connections.h"

namespace switchyard {

class Shard;

class Logins {
 public:
  static constexpr std::size_t kMostWaiting = 4096;

  struct Identity {
    bool is_known = false;                     // Else the connection has been refused, or waits.
    std::shared_ptr<const access::User> user;  // Null for an anonymous client.
  };

  explicit Logins(Shard& shard);

  // `received` is all that the connection has sent. After a wait, that is taken anew.
  Identity identify(Connection& connection, const mqtt::Connect& connect, Bytes received);
  void receive_answer(ConnectionId id, bool is_correct);
  // Keeps a connection unread, and later takes it anew. `hash` is the one that its password fitted.
  static void park(Connection& connection, Bytes received);
  void resume(Connection& connection, std::string hash);

  std::size_t flush() { return sender_.flush() ? 1 : 0; }
  bool has_news() const { return sender_.has_news(); }

 private:
  Identity by_certificate(std::string name);
  Identity by_password(Connection& connection, const mqtt::Connect& connect, Bytes received);
  Identity refuse(Connection& connection, const mqtt::Connect& connect, CloseCause cause,
                  const char* detail);

  Shard& shard_;
  LaneSender sender_;
  std::map<ConnectionId, std::string> waiting_;  // With the hash that is being checked.
  // While an answer is being acted on: the hash that the password fitted, or nothing.
  std::optional<std::string> proven_hash_;
};

}  // namespace switchyard
