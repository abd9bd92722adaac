// Answers CONNECT: refuses it, sends it to its home shard, or gives it its session. One shard's
// thread only.
#pragma once

#include <cstdint>
#include <random>
#include <string>

#include "dataplane/mqtt/decode.h"
#include "dataplane/session/causes.h"
#include "dataplane/session/session.h"

namespace switchyard {

class Shard;

class Admission {
 public:
  static constexpr const char* kBoundToAnother = "the client id is bound to another user";

  explicit Admission(Shard& shard);

  // `received` is all that the connection has sent, starting with `frame`.
  void connect(Connection& connection, const mqtt::Frame& frame, Bytes received);

  // Refuses a CONNECT for lack of rights, and remembers that.
  void deny(Connection& connection, Bytes client_id, std::optional<Bytes> username,
            CloseCause cause, const char* detail);

 private:
  bool is_rejected(Connection& connection, const mqtt::Publish& will, Bytes client_id);
  bool refuse(Connection& connection, const mqtt::Connect& connect);
  const char* objection_to(const Connection& connection, const mqtt::Connect& connect,
                           const access::AclContext& acl, Bytes client_id);
  ShardIndex home_of(const Connection& connection, Bytes client_id);
  std::string assign_client_id();
  void note_routing(Session& session, const mqtt::Connect& connect);
  void apply_terms(Connection& connection, const mqtt::Connect& connect);
  std::string connack_properties(const Connection& connection, const mqtt::Connect& connect,
                                 Bytes assigned_id) const;

  Shard& shard_;
  std::mt19937_64 random_;
  std::size_t next_home_;
};

}  // namespace switchyard
