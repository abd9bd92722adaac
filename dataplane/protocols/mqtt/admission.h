// Answers CONNECT: refuses it, sends it to its home shard, or gives it its session. One shard's
// thread only.
#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "dataplane/delivery/session_log.h"
#include "dataplane/delivery/session_ownership.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/protocols/mqtt/fwd.h"
#include "dataplane/session/recent.h"

namespace switchyard {

class Admission {
 public:
  static constexpr const char* kBoundToAnother = "the client id is bound to another user";

  Admission(Runtime& runtime, Commits& commits, SessionStore& own_store, PublishPolicy& policy,
            Connections& connections, Sender& sender, SessionOwnership* const& ownership,
            Recent& recent, SessionLog& session_log, Authorizer& authorizer, Sessions& sessions,
            Cutoffs& cutoffs, Logins& logins);

  // `received` is all that the connection has sent, starting with `frame`. See `Logins::identify`
  // for the last.
  void connect(Connection& connection, const mqtt::Frame& frame, Bytes received,
               std::optional<Bytes> proven_hash);

  // Refuses a CONNECT for lack of rights, and remembers that.
  void deny(Connection& connection, Bytes client_id, std::optional<Bytes> username,
            CloseCause cause, const char* detail);

 private:
  bool is_rejected(Connection& connection, const mqtt::Publish& will, Bytes client_id);
  void admit(Connection& connection, const mqtt::Connect& connect,
             const std::shared_ptr<const access::User>& user, Bytes received);
  void await_commit(Connection& connection, CommitQueue& commits);
  bool refuse(Connection& connection, const mqtt::Connect& connect);
  const char* objection_to(const Connection& connection, const mqtt::Connect& connect,
                           const access::AclContext& acl, Bytes client_id);
  ShardIndex home_of(const Connection& connection, Bytes client_id);
  std::string assign_client_id();
  void note_routing(Session& session, const mqtt::Connect& connect);
  void apply_terms(Connection& connection, const mqtt::Connect& connect);
  std::string connack_properties(const Connection& connection, const mqtt::Connect& connect,
                                 Bytes assigned_id) const;

  Runtime& runtime_;
  Commits& commits_;
  SessionStore& own_store_;
  PublishPolicy& policy_;
  Connections& connections_;
  Sender& sender_;
  SessionOwnership* const& ownership_;
  Recent& recent_;
  SessionLog& session_log_;
  Authorizer& authorizer_;
  Sessions& sessions_;
  Cutoffs& cutoffs_;
  Logins& logins_;
  std::mt19937_64 random_;
  std::size_t next_home_;
};

}  // namespace switchyard
