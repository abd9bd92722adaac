// The consumer's side of named subscriptions. It joins this shard's clients to each subscription's
// owner while they are connected and permitted, delivers their messages, and reports their
// acknowledgements. One shard's thread only.
#pragma once

#include <unordered_map>
#include <vector>

#include "dataplane/delivery/session_log.h"
#include "dataplane/session/recent.h"
#include "dataplane/session/route_table.h"
#include "dataplane/streaming/fwd.h"
#include "dataplane/streaming/replication.h"

namespace switchyard {

// One session's MQTT subscription to a named subscription, whose owner may be on another shard or
// node.
struct SessionConsumer {
  enum class State : std::uint8_t { away, joining, member, refused };

  Session* session;
  Route* route;
  ConsumerAddress as;
  std::uint32_t epoch = 0;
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
  void note_launched(const Delivery& delivery) override { leases_[delivery.number].is_sent = true; }
  void note_finished(const Delivery& delivery, Fate fate) override;

  // Once a second: a resumed session that found no room asks again.
  void retry_refused();
  void end_deleted();
  // In a cluster, a subscription may get another owner. Its consumers join that at the next retry.
  void note_moved(const std::function<bool(stream::SubscriptionId)>& has_moved);
  void retry_moved();

  void receive(const record::ConsumerStatus& status);
  void receive(const record::Lease& lease, Bytes packet);

 private:
  // A delivery that is in a session's queue.
  struct QueuedLease {
    ConsumerAddress as;
    stream::DeliveryTag tag;
    bool is_sent = false;
  };

  SessionConsumer* find(const Session& session, const Route* route);
  SessionConsumer* find(const MemberId& address, SessionConsumer::State state);
  void update(SessionConsumer& consumer);
  void leave(SessionConsumer& consumer);
  void rejoin_later(SessionConsumer& consumer);
  void settle(ConsumerAddress as, stream::DeliveryTag tag, stream::Outcome outcome);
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
  Slab<SessionConsumer> consumers_;
  std::unordered_map<const Session*, std::vector<SessionConsumer*>> by_session_;
  std::vector<Id<SessionConsumer>> refused_;
  std::vector<MemberId> moved_;
  std::vector<QueuedLease> leases_;  // By a delivery's number. The consumers' credits bound it.
  std::vector<std::uint32_t> free_leases_;
};

}  // namespace switchyard
