// Works out which of this shard's subscribers get a run, and on what terms. One shard's thread.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "dataplane/session/run.h"
#include "dataplane/shard/outbound.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class Fanout {
 public:
  explicit Fanout(Shard& shard);

  // `routes` are this shard's, sorted: one group, or subscribers and then exceptions. Gives the
  // token its result.
  void deliver(const Run& run, std::span<const matcher::Value> routes, const AckToken& token);
  // To the member of a shared group that has been picked, and may read it. It may hand the message
  // back to `group`, unless that is 0. False if it was refused.
  bool deliver_to_member(const Run& run, durable::Recipient group, const Subscriber& member,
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

  void deliver_to_route(Route& route, const AckToken& token);
  void deliver_merged(std::span<const matcher::Value> routes, const AckToken& token);
  void merge(const Subscriber& subscriber, RouteKind kind);
  void offer_permitted(Session& session, Offer offer, const AckToken& token);
  bool wants(const Subscriber& subscriber, const AckToken& token) const;
  bool finish(const AckToken& token);
  void report(const Outbound::Outcome& outcome, const AckToken& token);

  Shard& shard_;
  RunForms forms_;
  RunForms part_forms_;
  std::vector<Merged> merged_;
};

}  // namespace switchyard
