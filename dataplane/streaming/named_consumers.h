// The clients of this shard that consume named subscriptions: joins them to the owners while they
// are connected and permitted, delivers their leases, and reports back. One shard's thread only.
#pragma once

#include <unordered_map>
#include <vector>

#include "dataplane/delivery/session_log.h"
#include "dataplane/session/recent.h"
#include "dataplane/session/route_table.h"
#include "dataplane/streaming/fwd.h"
#include "dataplane/streaming/replication.h"

namespace switchyard {

// One session's MQTT subscription to a named one.
struct Seat {
  enum class State : std::uint8_t { away, joining, member, refused };

  Session* session;
  Route* route;
  ConsumerAddress as;
  std::uint32_t visit = 0;
  State state = State::away;
  mqtt::Reason refusal = mqtt::Reason::success;
};

class NamedConsumers final : public StreamConsumers {
 public:
  NamedConsumers(Runtime& runtime, Connections& connections, RouteTable& routes, Recent& recent,
                 SessionLog& session_log, Subscriptions& subscriptions, Overflows& overflows,
                 Outbound& outbound, Replication* const& replication, NamedSubscriptions& named)
      : runtime_(runtime), connections_(connections), routes_(routes), recent_(recent),
        session_log_(session_log), subscriptions_(subscriptions), overflows_(overflows),
        outbound_(outbound), replication_(replication), named_(named) {}

  mqtt::Fault check(const Session& session, Bytes filter) override;
  void add(Session& session, Route& route) override;
  void remove(Session& session, const Route& route) override;
  bool conclude(Session& session, SubscribeJob& job) override;
  void reconsider(Session& session) override;
  void note_disconnected(Session& session) override;
  void note_launched(const Delivery& delivery) override { loans_[delivery.number].is_sent = true; }
  void note_finished(const Delivery& delivery, Fate fate) override;

  // Once a second: a resumed session that found no room asks again.
  void retry_refused();
  void end_deleted();
  // In a cluster, a subscription may get another owner. Its consumers join that at the next retry.
  void note_moved(const std::function<bool(stream::SubscriptionId)>& has_moved);
  void retry_moved();

  void receive(const record::Standing& standing);
  void receive(const record::Lease& lease, Bytes packet);

 private:
  // A lease that is in a session's queue.
  struct Loan {
    ConsumerAddress as;
    stream::Ticket ticket;
    bool is_sent = false;
  };

  Seat* find(const Session& session, const Route* route);
  Seat* find(const SeatAddress& address, Seat::State state);
  void update(Seat& seat);
  void leave(Seat& seat);
  void put_off(Seat& seat);
  void settle(ConsumerAddress as, stream::Ticket ticket, stream::Outcome outcome);
  Message compose(const record::Lease& lease, Bytes packet, const Connection& connection,
                  Terms& terms);

  Runtime& runtime_;
  Connections& connections_;
  RouteTable& routes_;
  Recent& recent_;
  SessionLog& session_log_;
  Subscriptions& subscriptions_;
  Overflows& overflows_;
  Outbound& outbound_;
  Replication* const& replication_;
  NamedSubscriptions& named_;
  Slab<Seat> seats_;
  std::unordered_map<const Session*, std::vector<Seat*>> by_session_;
  std::vector<Id<Seat>> refused_;
  std::vector<SeatAddress> moved_;
  std::vector<Loan> loans_;  // By a delivery's number. The consumers' credits bound it.
  std::vector<std::uint32_t> free_loans_;
};

}  // namespace switchyard
