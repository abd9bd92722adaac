// What stands in for the transport when a connection's socket is on another node. One shard's
// thread only.
#pragma once

#include "dataplane/io/transport.h"
#include "dataplane/session/connection.h"

namespace switchyard {

class RelayedSockets {
 public:
  // Sets `send.sent`. After a short send it ends the connection's wait for room by itself.
  virtual void send(Connection& connection, io::Send& send) = 0;
  // The connection's `reading` has changed.
  virtual void note_reading(Connection& connection) = 0;
  virtual void close(Connection& connection) = 0;
  virtual std::string peer_of(const Connection& connection) = 0;
  virtual std::string certified_name(const Connection& connection) = 0;

 protected:
  ~RelayedSockets() = default;
};

}  // namespace switchyard
