// The clients of this shard that consume named subscriptions: joins them to the owners while they
// are connected and permitted, delivers their leases, and reports back. One shard's thread only.
#pragma once

#include <unordered_map>
#include <vector>

#include "dataplane/shard/named_records.h"

namespace switchyard {

class Shard;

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

class NamedConsumers {
 public:
  explicit NamedConsumers(Shard& shard) : shard_(shard) {}

  // Whether a session may subscribe to this `$sub/...`, as far as this shard can tell.
  mqtt::Fault check(const Session& session, Bytes filter);
  // The session has subscribed, perhaps again.
  void add(Session& session, Route& route);
  void remove(Session& session, const Route& route);
  // False until the owners have answered for a job's filters. Those that were refused are then
  // unsubscribed, and its SUBACKs say so.
  bool conclude(Session& session, SubscribeJob& job);

  // After it has connected, or its ACL context has changed.
  void reconsider(Session& session) {
    if (session.consumes) [[unlikely]]
      reconsider_seats(session);
  }
  // After it has lost its connection.
  void note_disconnected(Session& session) {
    if (session.consumes) [[unlikely]]
      take_all_back(session);
  }
  // Once a second: a resumed session that found no room asks again.
  void retry_refused();
  void end_deleted();
  // In a cluster, a subscription may get another owner. Its consumers join that at the next retry.
  void note_moved(const std::function<bool(stream::SubscriptionId)>& has_moved);
  void retry_moved();

  void receive(const record::Standing& standing);
  void receive(const record::Lease& lease, Bytes packet);
  // For a session's observer.
  void note_launched(const Delivery& delivery) { loans_[delivery.number].is_sent = true; }
  void note_finished(const Delivery& delivery, Fate fate);

 private:
  // A lease that is in a session's queue.
  struct Loan {
    ConsumerAddress as;
    stream::Ticket ticket;
    bool is_sent = false;
  };

  Seat* find(const Session& session, const Route* route);
  Seat* find(const SeatAddress& address, Seat::State state);
  void reconsider_seats(Session& session);
  void take_all_back(Session& session);
  void update(Seat& seat);
  void leave(Seat& seat);
  void put_off(Seat& seat);
  void settle(ConsumerAddress as, stream::Ticket ticket, stream::Outcome outcome);
  Message compose(const record::Lease& lease, Bytes packet, const Connection& connection,
                  Terms& terms);

  Shard& shard_;
  Slab<Seat> seats_;
  std::unordered_map<const Session*, std::vector<Seat*>> by_session_;
  std::vector<Id<Seat>> refused_;
  std::vector<SeatAddress> moved_;
  std::vector<Loan> loans_;  // By a delivery's number. The consumers' credits bound it.
  std::vector<std::uint32_t> free_loans_;
};

}  // namespace switchyard
