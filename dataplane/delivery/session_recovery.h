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
                  RouteTable& routes, SessionLog& session_log, Orphans& orphans,
                  Authorizer& authorizer, Sessions& sessions, Subscriptions& subscriptions,
                  SubscribeJobs& jobs, RetainedWalks& walks)
      : runtime_(runtime), state_log_(state_log), backlog_logs_(backlog_logs), routes_(routes),
        session_log_(session_log), orphans_(orphans), authorizer_(authorizer), sessions_(sessions),
        subscriptions_(subscriptions), jobs_(jobs), walks_(walks) {}

  void restore(const durable::State& state, SessionStore& store);
  // One session, or an orphan's backlog. Call `forget_messages` before the state goes.
  void load(const durable::StoredSession& stored, SessionStore& store,
            std::unique_ptr<Backlog> backlog);
  void forget_messages() { messages_ = {}; }
  // Whether the owners of their shared groups have answered.
  bool has_settled();
  // Does what fell due for the sessions that have been loaded, while nobody served them.
  void settle_loaded(const SessionStore& store);
  // `is_orphan` says that the session's user has been deleted.
  access::AclContext acl_of(durable::record::User kind, const std::string& username,
                            Bytes client_id, bool& is_orphan) const;

  // By the identity of each message that has been written in this turn.
  using WrittenMessages = std::unordered_map<const void*, StateLog::Written>;
  void write_session(Session& session, WrittenMessages& written);
  // Those in the shard's own state log, from the slab's place `next` on, while there is time. True
  // at the end.
  bool write_some(std::uint32_t& next, const std::function<bool()>& has_time);

 private:
  void load_queue(Session& session, const durable::StoredSession& stored);
  Message message_of(const durable::SharedMessage& stored_message);

  Runtime& runtime_;
  StateLog& state_log_;
  BacklogLogs& backlog_logs_;
  RouteTable& routes_;
  SessionLog& session_log_;
  Orphans& orphans_;
  Authorizer& authorizer_;
  Sessions& sessions_;
  Subscriptions& subscriptions_;
  SubscribeJobs& jobs_;
  RetainedWalks& walks_;
  std::vector<RouteId> unanswered_groups_;
  // By partition. The flag says that the session's user has been deleted.
  std::map<std::uint8_t, std::vector<std::pair<SessionId, bool>>> loaded_;
  std::unordered_map<const durable::StoredMessage*, Message> messages_;
};

}  // namespace switchyard
