// A partition leader's part in a migration: takes the sessions that a node had in its own state
// log. One shard's thread only.
#pragma once

#include "dataplane/cluster/session_entries.h"
#include "dataplane/delivery/module.h"

namespace switchyard::cluster {

class SessionImporter {
 public:
  SessionImporter(Backlogs& backlogs, Sessions& sessions, SessionRecovery& session_recovery)
      : backlogs_(backlogs), sessions_(sessions), session_recovery_(session_recovery) {}

  void take_session(SessionStore& store, Bytes records);
  void take_queue(SessionStore& store, const entry::ImportQueue& queue, Bytes tail);

 private:
  Backlogs& backlogs_;
  Sessions& sessions_;
  SessionRecovery& session_recovery_;
};

}  // namespace switchyard::cluster
