// Every message that a subscription has read and that is not yet acknowledged, and the rules for
// which may be delivered next. The owning shard's thread only.
//
// A key has one message in flight at a time, so that a retry is never overtaken. A partition has
// many, all with one consumer. When one of those fails, the partition's later messages wait until
// the failed one has been delivered again.
#pragma once

#include "dataplane/stream/backoffs.h"
#include "dataplane/stream/consumers.h"
#include "dataplane/stream/cursor.h"
#include "dataplane/stream/payloads.h"

namespace switchyard::stream {

// A message that has been queued for this long no longer stops the subscription from reading ahead.
inline constexpr Duration kStallTime = std::chrono::milliseconds(100);

class PendingSet {
 public:
  struct Totals {
    std::size_t count = 0;
    std::size_t bytes = 0;
  };

  PendingSet(Context& context, Consumers& consumers);
  ~PendingSet();

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0 && parked_.empty(); }
  const List<Pending, on::PendingSet>& all() const { return all_; }
  const List<Chain, on::Parked>& parked() const { return parked_; }
  const Totals& queued() const { return queued_; }
  // Those of them that were read in the present window, which lasts `kStallTime`.
  const Totals& fresh() const { return fresh_; }
  Instant end_of_window() const { return window_ + kStallTime; }

  Chain* find_chain(std::uint64_t id);
  // Finds or makes a chain. Give a new one a message, or park it, at once.
  Chain& chain(std::uint64_t id);

  Pending& add(SourceId source, const LogLocation& location, Chain* chain,
               const MessageRef& message, Bytes properties);
  // Adds a message of a stored cursor, without its payload.
  void restore(const Cursor::Message& message);
  void give_payload(Pending& pending, const MessageRef& message, Bytes properties);
  // If it is leased, its lease must be closed or made void.
  void remove(Pending& pending);

  void note_leased(Pending& pending, ConsumerId consumer);
  // Ends a lease without an acknowledgement.
  void take_back(Pending& pending, Outcome outcome, Blame blame = Blame::own);
  void postpone_unreadable(Pending& pending);
  void requeue(Pending& pending);

  // Whether it must be the only message that its consumer holds.
  bool needs_isolation(const Pending& pending) const;

  // Whether the chain is long, and its first message has failed or has waited too long.
  bool is_stuck(const Chain& chain) const;
  bool can_park() const { return parked_count_ < context_.limits.parked_keys; }
  void park(Chain& chain, const Parking& parking);
  // The chain goes too, if it is empty.
  void unpark(Chain& chain);
  // Parks the tail of each stuck key.
  void trim_stuck_keys();
  // A parked key that is running out of messages, the one furthest behind. Else null.
  Chain* next_to_refill();

  // Call whenever the time has moved.
  void note_time();
  // Ends the backoffs that are over, and gives chains to their present owners.
  void prepare();
  Instant next_retry() const { return backoffs_.next_due(); }

  Payloads payloads;
  Queue common;    // For any consumer.
  Queue isolated;  // The same, for suspects that need isolation.
  Queue exhausted;

 private:
  Pending& create(SourceId source, const LogLocation& location, Chain* chain, WallTime time);
  void add_to_totals(const Pending& pending, std::size_t sign);
  void set_state(Pending& pending, Pending::State state);
  void note_failure(Pending& pending, Outcome outcome, Blame blame);
  bool is_exhausted(const Pending& pending) const;
  void offer(Pending& pending);
  void offer_next(Chain& chain);
  static void pass(Chain& chain);
  void trim(Chain& chain);

  Context& context_;
  Consumers& consumers_;
  Backoffs backoffs_;
  PooledMap<Chain> chains_;
  List<Pending, on::PendingSet> all_;  // As they were read, which is the order of each chain.
  List<Chain, on::Parked> parked_;
  std::size_t size_ = 0;
  std::size_t parked_count_ = 0;
  Totals queued_;
  Totals fresh_;
  Instant window_;
  bool may_need_refill_ = false;
};

}  // namespace switchyard::stream
