// The interface by which sessions' subscriptions to `$sub/...` reach the streaming module. One
// shard's thread only.
#pragma once

#include "dataplane/session/route.h"

namespace switchyard {

class StreamConsumers {
 public:
  // Whether a session may subscribe to this `$sub/...`, as far as this shard can tell.
  virtual mqtt::Fault check(const Session& session, Bytes filter) = 0;
  // The session has subscribed, perhaps again.
  virtual void add(Session& session, Route& route) = 0;
  virtual void remove(Session& session, const Route& route) = 0;
  // False until the owners have answered for a job's filters. Those that were refused are then
  // unsubscribed, and its SUBACKs say so.
  virtual bool conclude(Session& session, SubscribeJob& job) = 0;

  // For a session that `consumes`: it has connected, or its ACL has changed.
  virtual void reconsider(Session& session) = 0;
  virtual void note_disconnected(Session& session) = 0;
  // For a delivery whose custody is `leased`.
  virtual void note_launched(const Delivery& delivery) = 0;
  virtual void note_finished(const Delivery& delivery, Fate fate) = 0;

 protected:
  ~StreamConsumers() = default;
};

}  // namespace switchyard
