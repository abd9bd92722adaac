// The interface by which sessions reach a cluster, in which each client id has one authority: the
// leader of its session partition. It is null in a broker that stands alone. One shard's thread
// only.
#pragma once

#include "dataplane/delivery/fwd.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/session/session.h"

namespace switchyard {

inline constexpr const char* kDrainingDetail = "this node is being drained: connect to another";

class SessionOwnership {
 public:
  struct Request {
    const mqtt::Connect& connect;
    const access::AclContext& acl;
    Bytes will;  // As a session keeps it.
    bool is_persistent;
    Bytes received;  // All that the connection has sent, starting with its CONNECT.
  };
  struct Grant {
    SessionStore* store = nullptr;  // For a session that is stored.
    std::uint32_t claim = 0;        // For any other.
  };

  // Whether this node is giving its clients away.
  virtual bool is_draining() const = 0;
  // Nothing when the connection waits, or is relayed to another node. It may be taken anew later.
  virtual std::optional<Grant> claim(Connection& connection, const Request& request) = 0;
  // Of the partition of an id whose home is this shard.
  virtual SessionStore& store_of(Bytes client_id) = 0;
  // A session that has a claim has ended. The authority publishes its will.
  virtual void release(const Session& session) = 0;

 protected:
  ~SessionOwnership() = default;
};

}  // namespace switchyard
