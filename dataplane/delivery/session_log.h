// Writes what becomes of persistent sessions and their deliveries to the state log. One shard's
// thread only.
#pragma once

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/stream_consumers.h"
#include "dataplane/persistence/state_log.h"

namespace switchyard {

class SessionLog {
 public:
  using Written = StateLog::Written;

  SessionLog(Commits& commits, StateLog& state_log, StreamConsumers* const& stream_consumers,
             Cutoffs& cutoffs)
      : commits_(commits), state_log_(state_log), stream_consumers_(stream_consumers),
        cutoffs_(cutoffs) {}

  // From now on, what becomes of the session's deliveries is passed to whoever has them in custody.
  void observe(Session& session);
  // Makes a session persistent. It must be new.
  void keep(Session& session, durable::Serial serial);
  // Its client id, user, expiry and will, and when it was disconnected.
  void write_session(const Session& session);
  void write_subscription(const Route& route, const Subscriber& subscriber,
                          bool is_walking = false);
  // Takes a delivery into custody. `message` is set if it was 0, so that others can share it.
  void enqueue(Session& session, Delivery& delivery, Written& message);
  void write_delivery(const Session& session, const Delivery& delivery, Written& message);
  durable::record::Session describe(const Session& session) const;
  static durable::record::Enqueue describe(const Session& session, Terms terms,
                                           durable::Recipient group, std::uint32_t number = 0);
  static durable::record::Enqueue describe(const Session& session, const Delivery& delivery);
  static Delivery revive(Message message, const durable::record::Enqueue& terms);

 private:
  class Observer;

  Commits& commits_;
  StateLog& state_log_;
  StreamConsumers* const& stream_consumers_;
  Cutoffs& cutoffs_;
};

}  // namespace switchyard
