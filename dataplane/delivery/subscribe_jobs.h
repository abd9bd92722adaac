// Sends each SUBACK once its subscriptions are in force on every shard, and then has
// `RetainedWalks` send their retained messages. One shard's thread only.
#pragma once

#include <cstdint>
#include <vector>

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/session_log.h"
#include "dataplane/routing/forwarding.h"
#include "dataplane/session/route_table.h"

namespace switchyard {

class SubscribeJobs {
 public:
  SubscribeJobs(Runtime& runtime, Forwarding* const& forwarding, Connections& connections,
                Sender& sender, StreamConsumers* const& stream_consumers, RouteTable& routes,
                Backlogs& backlogs, Sessions& sessions, RetainedWalks& walks, Outbound& outbound)
      : runtime_(runtime), forwarding_(forwarding), connections_(connections), sender_(sender),
        stream_consumers_(stream_consumers), routes_(routes), backlogs_(backlogs),
        sessions_(sessions), walks_(walks), outbound_(outbound) {}

  bool has_room(const Session& session) const;
  // The job that a SUBSCRIBE received now belongs to.
  SubscribeJob& current(Session& session);
  void cancel_all(Session& session);
  // Writes which subscriptions of a persistent session are still owed their retained messages.
  void write_snapshot(const Session& session);
  // Whether the subscription is still owed its retained messages.
  static bool walks(const Session& session, const Route& route);
  // Queues the messages that were kept back for a SUBACK.
  void release_deferred(Session& session);

  // Has the session's jobs looked at, in this turn or the next.
  void wake(Session& session);
  std::size_t advance();

 private:
  using Job = decltype(Session::jobs)::iterator;

  static constexpr std::size_t kMostASession = 8;

  bool awaits_more_filters(const Session& session) const;
  bool can_join_last(const Session& session) const;
  bool advance(Session& session);
  Job finish(Session& session, Job job);
  bool is_in_force(Session& session, SubscribeJob& job);
  void acknowledge(Session& session, SubscribeJob& job);

  Runtime& runtime_;
  Forwarding* const& forwarding_;
  Connections& connections_;
  Sender& sender_;
  StreamConsumers* const& stream_consumers_;
  RouteTable& routes_;
  Backlogs& backlogs_;
  Sessions& sessions_;
  RetainedWalks& walks_;
  Outbound& outbound_;
  std::uint64_t jobs_made_ = 0;
  std::size_t work_ = 0;
  std::vector<SessionId> awake_;
  std::vector<SessionId> advancing_;
};

}  // namespace switchyard
