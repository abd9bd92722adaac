// The subscriber's side of retained messages: it fetches them from every shard in batches, as its
// queue has room, and never lets an older value follow a newer. One shard's thread only.
//
// A barrier before the first fetch lets every publish that missed the subscription reach its owner.
// A barrier after each fetch lets every live message older than the batch arrive here first. A
// topic that has gone out live is then left out.
#pragma once

#include <deque>
#include <set>

#include "dataplane/delivery/fwd.h"
#include "dataplane/retained/records.h"
#include "dataplane/session/route_table.h"

namespace switchyard {

class RetainedWalks {
 public:
  enum class Step : std::uint8_t {
    poll,      // Waits for a barrier.
    fetching,  // Will be woken by the replies.
    no_room,   // Will be woken by `note_room` or `retry_starved`.
    batch,     // Call `deliver`.
    done,
  };

  RetainedWalks(Runtime& runtime, Commits& commits, Connections& connections, RouteTable& routes,
                Backlogs& backlogs, Sessions& sessions, Subscriptions& subscriptions,
                SubscribeJobs& jobs, Overflows& overflows, Cutoffs& cutoffs, Outbound& outbound)
      : runtime_(runtime), commits_(commits), connections_(connections), routes_(routes),
        backlogs_(backlogs), sessions_(sessions), subscriptions_(subscriptions), jobs_(jobs),
        overflows_(overflows), cutoffs_(cutoffs), outbound_(outbound) {}

  Step advance(Session& session, SubscribeJob& job);
  void deliver(Session& session, SubscribeJob& job);
  void cancel(SubscribeJob& job);

  void note_live(Session& session, Bytes topic);
  // For a message that a session takes from the disk, so that a resumed walk does not repeat it.
  void note_restored(Session& session, const Message& message);
  void note_room(Session& session);
  void retry_starved();

  void receive(const record::RetainedValue& value, Bytes packet);
  void receive(const record::ScanReply& reply, Bytes topic, ShardIndex from);

 private:
  struct Waiter {
    SessionId session;
    std::uint64_t job;
  };

  SubscribeJob* find_job(SessionId id, std::uint64_t job);
  bool has_room(const Session& session) const;
  bool has_more(RetainedWalk& walk);
  void start_slice(RetainedWalk& walk);
  void fetch(SessionId session, SubscribeJob& job);
  void end_fetch();
  void serve_line();

  Runtime& runtime_;
  Commits& commits_;
  Connections& connections_;
  RouteTable& routes_;
  Backlogs& backlogs_;
  Sessions& sessions_;
  Subscriptions& subscriptions_;
  SubscribeJobs& jobs_;
  Overflows& overflows_;
  Cutoffs& cutoffs_;
  Outbound& outbound_;

  std::size_t fetching_ = 0;
  std::deque<Waiter> line_;
  std::set<SessionId> starved_;  // Of memory, for their next value.
};

}  // namespace switchyard
