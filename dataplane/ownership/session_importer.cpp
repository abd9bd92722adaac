#include "dataplane/ownership/session_importer.h"

namespace switchyard::cluster {

namespace {

// In milliseconds. A stored time shifts a little with each node that converts it.
constexpr std::int64_t kSameMoment = 100;

}  // namespace

// A node that was cut off may have an older copy of a session, and the newer stays. Each node that
// has run the links has a session of its own for them, and those are joined.
void SessionImporter::take_session(SessionStore& store, Bytes records) {
  durable::State state;
  if (state.replay({.body = records}) != nullptr || state.sessions.size() != 1) return;
  durable::StoredSession& stored = state.sessions.begin()->second;
  if (stored.client_id.empty()) return;
  if (Session* const own = sessions_.find(stored.client_id)) {
    if (partition_of(*own) == store.partition && access::is_own_user(own->acl.user())) {
      for (const auto& [number, queued] : stored.queue) {
        if (queued.message)
          backlogs_.add(*own, SessionLog::revive(store.log.revive(*queued.message), queued.terms));
      }
      return;
    }
    if (own->connection != nullptr || !own->persistent ||
        SessionLog::describe(*own).disconnected_at - kSameMoment > stored.head.disconnected_at)
      return;
    own->will.clear();
    own->has_moved = true;
    sessions_.expel(*own, CloseCause::taken_over, "");
  }
  stored.head.session = store.log.take_serial();
  session_recovery_.load(stored, store, nullptr);
  session_recovery_.forget_messages();
  SessionRecovery::WrittenMessages written;
  session_recovery_.write_session(*sessions_.find(stored.client_id), written);
  session_recovery_.settle_loaded(store);
}

void SessionImporter::take_queue(SessionStore& store, const entry::ImportQueue& queue, Bytes tail) {
  Session* const session = sessions_.find(tail.substr(0, queue.client_id_size));
  if (session == nullptr || partition_of(*session) != store.partition) return;
  if (!access::is_own_user(session->acl.user()) &&
      SessionLog::describe(*session).disconnected_at - kSameMoment > queue.disconnected_at)
    return;
  durable::record::Reader reader(tail.substr(queue.client_id_size));
  for (durable::record::Spilled item; item.take_from(reader) && item.payload.log == 0;)
    backlogs_.add(*session, SessionLog::revive(store.log.revive(item.packet, item.head.version,
                                                                item.head.expires_at),
                                               item.terms));
}

}  // namespace switchyard::cluster
