// Subscribes and unsubscribes sessions, and opens and closes their routes. One shard's thread only.
#pragma once

#include <deque>
#include <vector>

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/session_log.h"
#include "dataplane/mqtt/decode.h"
#include "dataplane/routing/forwarding.h"
#include "dataplane/session/recent.h"
#include "dataplane/session/route_table.h"
#include "dataplane/session/wire_filter.h"

namespace switchyard {

class Subscriptions {
 public:
  Subscriptions(Runtime& runtime, Forwarding* const& forwarding,
                StreamConsumers* const& stream_consumers, RouteTable& routes, Recent& recent,
                Sessions& sessions, SubscribeJobs& jobs, Groups& groups, Cutoffs& cutoffs)
      : runtime_(runtime), forwarding_(forwarding), stream_consumers_(stream_consumers),
        routes_(routes), recent_(recent), sessions_(sessions), jobs_(jobs), groups_(groups),
        cutoffs_(cutoffs) {}

  // It adds the work of checking the ACL to `steps`.
  mqtt::Fault subscribe(Session& session, SubscribeJob& job, const mqtt::FilterRequest& request,
                        std::uint32_t subscription_id, matcher::Dialect dialect,
                        std::size_t& steps);
  mqtt::Fault unsubscribe(Session& session, Bytes filter, matcher::Dialect dialect);
  void unsubscribe(Session& session, Route& route);

  // The same, but nothing is stored.
  void remove(Session& session, Route& route);
  // Puts back a subscription from before a restart, whatever the limits are now.
  Route* restore(Session& session, Bytes name, std::uint32_t subscription_id,
                 mqtt::SubscriptionOptions options, bool is_walking = false);

  // Takes down an ended session's subscriptions over some turns, and then frees it.
  void end(Session& session);
  std::size_t dismantle();

  // Whether one of the session's `!` filters matches the topic.
  bool is_excepted(const Session& session, Bytes topic);

  // Only a route's opening and closing touch the trie.
  Route& open_route(RouteKind kind, Bytes name);
  void close_route(Route& route);

 private:
  struct Ended {
    Session* session;
    std::vector<std::uint32_t> routes;
  };

  mqtt::Fault parse(Bytes filter, matcher::Dialect dialect);
  Route* find_parsed(const Session& session);
  Route& link(Route* route, const WireFilter& filter, const Subscriber& subscriber);
  Route& open_route(RouteKind kind, Bytes name, matcher::Key key, std::uint8_t partition);

  Runtime& runtime_;
  Forwarding* const& forwarding_;
  StreamConsumers* const& stream_consumers_;
  RouteTable& routes_;
  Recent& recent_;
  Sessions& sessions_;
  SubscribeJobs& jobs_;
  Groups& groups_;
  Cutoffs& cutoffs_;
  WireFilter parsed_;
  std::deque<Ended> ended_;
  std::size_t left_to_dismantle_ = 0;
};

}  // namespace switchyard
