// Finds this shard's subscribers to a run, and the QoS, retain flag and subscription identifiers
// that each gets. One shard's thread only.
#pragma once

#include <string>
#include <vector>

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/outbound.h"
#include "dataplane/session/route_table.h"

namespace switchyard {

class Fanout {
 public:
  using Outcome = Outbound::Outcome;

  Fanout(Runtime& runtime, Commits& commits, Sender& sender, RouteTable& routes, Groups& groups,
         Outbound& outbound);

  // `routes` are this shard's, sorted: one group, or subscribers and then exceptions. Gives the
  // token its result.
  void deliver(const Run& run, Routes routes, const AckToken& token);
  // To the member of a shared group that has been picked, and may read it. It may hand the message
  // back to `group`, unless that is 0. False if it was refused.
  bool deliver_to_member(const Run& run, durable::Recipient group, const Subscriber& member,
                         const AckToken& token);

  // The same two for a partition, which gives the result itself once its log is replicated.
  Outcome offer(const Run& run, Routes routes, const AckToken& token);
  Outcome offer_to_member(const Run& run, durable::Recipient group, const Subscriber& member,
                          const AckToken& token);

 private:
  // One client's overlapping subscriptions, as one.
  struct Merged {
    Session* session;
    Terms terms;
    bool excepted;
    bool is_proven;
    std::string more_ids;  // Subscription identifiers after the first, as properties.
  };

  void offer_to_routes(const Run& run, Routes routes, const AckToken& token, Outcome& outcome);
  bool has_had(const AckToken& token);
  void deliver_to_route(Route& route, const AckToken& token, Outcome& outcome);
  void deliver_merged(Routes routes, const AckToken& token, Outcome& outcome);
  void merge(const Subscriber& subscriber, RouteKind kind);
  void offer_permitted(Session& session, Offer offer, const AckToken& token, Outcome& outcome);
  bool wants(const Subscriber& subscriber, const AckToken& token) const;
  bool finish(const Outcome& outcome, const AckToken& token);
  void report(const Outcome& outcome, const AckToken& token);

  Runtime& runtime_;
  Commits& commits_;
  Sender& sender_;
  RouteTable& routes_;
  Groups& groups_;
  Outbound& outbound_;
  RunForms forms_;
  RunForms part_forms_;
  std::vector<Merged> merged_;
  // The last transaction that the clean sessions have had from each partition.
  std::array<durable::Serial, 128> last_transactions_{};
};

}  // namespace switchyard
