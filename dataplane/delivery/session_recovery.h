// Brings persistent sessions back at a start, and writes them whole for a snapshot. One shard's
// thread only.
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/session_log.h"
#include "dataplane/durable/startup.h"
#include "dataplane/session/route_table.h"

namespace switchyard {

class SessionRecovery {
 public:
  SessionRecovery(Runtime& runtime, StateLog& state_log, BacklogLogs& backlog_logs,
                  RouteTable& routes, SessionLog& session_log, Backlogs& backlogs, Orphans& orphans,
                  Authorizer& authorizer, Sessions& sessions, Subscriptions& subscriptions,
                  SubscribeJobs& jobs, RetainedWalks& walks, Cutoffs& cutoffs)
      : runtime_(runtime), state_log_(state_log), backlog_logs_(backlog_logs), routes_(routes),
        session_log_(session_log), backlogs_(backlogs), orphans_(orphans), authorizer_(authorizer),
        sessions_(sessions), subscriptions_(subscriptions), jobs_(jobs), walks_(walks),
        cutoffs_(cutoffs) {}

  void restore(const durable::State& state);
  // Whether the owners of their shared groups have answered.
  bool has_settled();
  // Does what fell due while the broker was down.
  void begin_serving();
  // `is_orphan` says that the session's user has been deleted.
  access::AclContext acl_of(const durable::StoredSession& stored, bool& is_orphan) const;

  // From the slab's place `next` on, while there is time. True at the end.
  bool write_some(std::uint32_t& next, const std::function<bool()>& has_time);

 private:
  // By the identity of each message that has been written in this turn.
  using WrittenMessages = std::unordered_map<const void*, StateLog::Written>;

  void load_session(const durable::StoredSession& stored);
  void load_queue(Session& session, const durable::StoredSession& stored);
  Message message_of(const durable::SharedMessage& stored_message);
  void write_session(Session& session, WrittenMessages& written);

  Runtime& runtime_;
  StateLog& state_log_;
  BacklogLogs& backlog_logs_;
  RouteTable& routes_;
  SessionLog& session_log_;
  Backlogs& backlogs_;
  Orphans& orphans_;
  Authorizer& authorizer_;
  Sessions& sessions_;
  Subscriptions& subscriptions_;
  SubscribeJobs& jobs_;
  RetainedWalks& walks_;
  Cutoffs& cutoffs_;
  std::vector<RouteId> unanswered_groups_;
  std::vector<SessionId> without_user_;  // Their user has been deleted.
  std::vector<SessionId> restored_;
  std::unordered_map<const durable::StoredMessage*, Message> messages_;
};

}  // namespace switchyard
