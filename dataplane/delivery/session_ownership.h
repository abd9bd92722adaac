// The interface by which sessions reach a cluster, in which a client id belongs to one node at a
// time. It is null in a broker that stands alone. One shard's thread only.
#pragma once

#include "dataplane/delivery/fwd.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/session/run_forms.h"
#include "dataplane/session/session.h"

namespace switchyard {

class SessionOwnership {
 public:
  // Whether this node is giving its clients away.
  virtual bool is_draining() const = 0;
  // False when the connection has been refused, or waits. It is then taken anew from `received`.
  virtual bool claim(Connection& connection, const mqtt::Connect& connect,
                     const access::AclContext& acl, Bytes received) = 0;
  // For a session that `is_moving`. True if it is not to be queued as usual.
  virtual bool diverts(Session& session, RunForms& forms, const Offer& offer) = 0;

 protected:
  ~SessionOwnership() = default;
};

}  // namespace switchyard
