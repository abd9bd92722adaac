// Writes what becomes of persistent sessions and their deliveries to the state log. One shard's
// thread only.
#pragma once

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/stream_consumers.h"
#include "dataplane/persistence/session_store.h"

namespace switchyard {

// Of a persistent session.
inline StateLog& log_of(const Session& session) { return session.persistent->store->log; }
inline CommitQueue& commits_of(const Session& session) {
  return session.persistent->store->commits;
}
// Of any session.
inline std::uint8_t partition_of(const Session& session) {
  return session.persistent ? session.persistent->store->partition : kNoPartition;
}

class SessionLog {
 public:
  using Written = StateLog::Written;

  SessionLog(StreamConsumers* const& stream_consumers, Cutoffs& cutoffs)
      : stream_consumers_(stream_consumers), cutoffs_(cutoffs) {}

  // From now on, what becomes of the session's deliveries is passed to whoever has them in custody.
  void observe(Session& session);
  // Makes a session persistent. It must be new.
  void keep(Session& session, SessionStore& store, durable::Serial serial);
  // Its client id, user, expiry and will, and when it was disconnected.
  static void write_session(const Session& session);
  static void write_subscription(const Route& route, const Subscriber& subscriber,
                                 bool is_walking = false);
  // Takes a delivery into custody. `message` is set if it was 0, so that others can share it.
  static void enqueue(Session& session, Delivery& delivery, Written& message);
  // That the queue is about to launch `count` deliveries like the first, of the messages from
  // `message` on.
  static void write_run(const Session& session, const Delivery& first, Written message,
                        std::uint32_t count);
  static void write_delivery(const Session& session, const Delivery& delivery, Written& message);
  static durable::record::Session describe(const Session& session);
  static durable::record::Enqueue describe(const Session& session, Terms terms,
                                           durable::Recipient group, std::uint32_t number = 0);
  static durable::record::Enqueue describe(const Session& session, const Delivery& delivery);
  static durable::record::User kind_of_user(const access::AclContext& acl);
  static Delivery revive(Message message, const durable::record::Enqueue& terms);

 private:
  class Observer;

  StreamConsumers* const& stream_consumers_;
  Cutoffs& cutoffs_;
};

}  // namespace switchyard
