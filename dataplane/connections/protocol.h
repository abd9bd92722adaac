// What a protocol does with its connections. `Connections` and `Sender` move the bytes, and know
// each protocol only by this interface. One shard's thread only.
#pragma once

#include "dataplane/base/bytes.h"
#include "dataplane/session/connection.h"
#include "dataplane/values/causes.h"

namespace switchyard {

class Protocol {
 public:
  // The bytes stay in place until `finish_receiving`, so that many receives can share one batch.
  virtual void receive(Connection& connection, Bytes bytes) = 0;
  virtual void finish_receiving() {}
  // The other end will send no more.
  virtual void receive_end(Connection& connection) = 0;

  // Some of an open connection's output has been sent.
  virtual void note_sent(Connection& /*connection*/) {}
  // After `Connections::resume`: tries the held packets again.
  virtual void resume(Connection& /*connection*/) {}
  // Before a takeover. If the client has already left, what it sent takes effect now, since it will
  // never send that again.
  virtual void finish_if_left(Connection& /*connection*/) {}

  // The two steps of `Connections::close`. The first may add last words to the output, and the
  // second comes later in the turn.
  virtual void note_closing(Connection& /*connection*/, bool /*was_open*/, CloseCause /*cause*/,
                            const char* /*detail*/) {}
  virtual void note_closed(Connection& /*connection*/) {}

 protected:
  ~Protocol() = default;
};

}  // namespace switchyard
