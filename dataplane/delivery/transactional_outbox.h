// Publishes a message exactly once, even across a crash: a persistent client's QoS 2 message or
// will, a delivery that returns to its group, or a dead letter. One shard's thread only.
//
// Each such message is a *transaction*. It is committed first, together with whatever gave rise to
// it, and published afterwards. After a crash it is published again, to the recipients that have no
// receipt for it (see `Receipts`, and in a cluster `PartitionInbox`). Each store has its own queue.
#pragma once

#include <deque>
#include <map>

#include "dataplane/delivery/fwd.h"
#include "dataplane/delivery/group_records.h"
#include "dataplane/durable/startup.h"
#include "dataplane/message/author.h"
#include "dataplane/message/run.h"
#include "dataplane/runtime/acks.h"
#include "dataplane/session/session.h"

namespace switchyard {

class TransactionalOutbox final : public AckCollector {
 public:
  TransactionalOutbox(Runtime& runtime, Commits& commits, SessionStore& own_store, Authors& authors,
                      Router& router, Forwarding* const& forwarding, Sessions& sessions,
                      Groups& groups)
      : runtime_(runtime), commits_(commits), own_store_(own_store), authors_(authors),
        router_(router), forwarding_(forwarding), sessions_(sessions), groups_(groups) {}

  // A persistent client's QoS 2 message, or any that must stay behind one. `answer` is owed one
  // result if it awaits any.
  void stage(Session& publisher, const Run& run, const AckToken& answer);
  // In the broker's name. Whoever could do so without bound asks `is_congested` first.
  void publish(Message message, Session* publisher = nullptr);
  // For a client that has no session here.
  void publish(SessionStore& store, Message message, const Publisher& publisher);
  // To the group that it names.
  void hand_back(SessionStore& store, Message message, Tried tried);
  bool is_congested() { return is_congested(own_store_); }
  bool is_congested(SessionStore& store) { return queue_of(store).is_congested(); }
  bool is_idle(SessionStore& store) { return queue_of(store).transactions.empty(); }

  // Whether an earlier leader may have published the token's transaction.
  static bool is_repeat(const AckToken& token) { return (token.ack & 1) != 0; }
  // The first unfinished one of the token's partition, or 0 if this shard does not have that.
  durable::Serial first_unsettled(const AckToken& token) const;

  void expect(const AckToken& token) override;
  void receive(const record::AckResult& result) override;
  void receive(const record::GroupChoice& choice);

  void restore(const durable::State& state, SessionStore& store);
  // Forgets those of a partition that this shard no longer leads.
  void abandon(SessionStore& store);
  // While it is paused, as it is at first, transactions are recorded but not forwarded.
  void set_paused(bool on) { is_paused_ = on; }
  void write_snapshot(SessionStore& store);

  // Ask after arming the doorbell.
  bool has_news() const;
  std::size_t advance() { return count_ == 0 ? 0 : step(); }

 private:
  struct Transaction {
    durable::Serial serial = 0;
    Message message;
    Author author;  // A will may outlive its session.
    AckToken answer;
    durable::Recipient group = 0;
    durable::Serial publisher = 0;
    log::Ticket ticket = 0;  // Of its record, and in the end of the one that says it is done.
    std::uint32_t results_due = 1;
    mqtt::Fault fault = kNoRecipient;
    bool is_recorded = true;   // Else it only waits its turn.
    bool is_in_doubt = false;  // Its publisher has been disconnected without an answer.
    bool is_restored = false;
    Tried tried;
    std::vector<std::pair<durable::Recipient, std::uint8_t>> choices;  // Of partitions, by group.
  };

  struct Queue {
    Queue(Pool& pool, SessionStore& its_store) : store(its_store), choices(pool) {}
    bool is_congested() const { return transactions.size() >= 16'384 || bytes >= 16 * kMiB; }

    SessionStore& store;
    std::deque<Transaction> transactions;                       // In the order of their serials.
    Ring<std::pair<log::Ticket, record::GroupChoice>> choices;  // They wait for their commit.
    std::size_t forwarded = 0;
    std::size_t bytes = 0;
    std::uint32_t term = 0;  // Its tokens have this, so that results from an earlier one are known.
    bool has_answers_due = false;
    HeldPublishers held;
  };

  Queue& queue_of(SessionStore& store);
  // Null if the token is from before the partition was abandoned.
  Queue* queue_of(const AckToken& token);
  Transaction& add(Queue& queue, Transaction transaction, Session* publisher);
  static void record(Queue& queue, Transaction& transaction, std::uint16_t packet_id);
  static void commit(Queue& queue, Transaction& transaction, std::uint16_t packet_id);
  static Transaction& find(Queue& queue, durable::Serial serial);
  std::size_t step();
  std::size_t step(Queue& queue);
  bool must_give_up(const Queue& queue) const;
  void forward(Queue& queue, Transaction& transaction);
  Run run_of(const Transaction& transaction) const;
  void finish(Queue& queue, Transaction& transaction);
  void leave_in_doubt(Transaction& transaction);
  void answer(Transaction& transaction, mqtt::Fault fault);
  void note_unsettled(const Queue& queue);

  Runtime& runtime_;
  Commits& commits_;
  SessionStore& own_store_;
  Authors& authors_;
  Router& router_;
  Forwarding* const& forwarding_;
  Sessions& sessions_;
  Groups& groups_;
  std::map<std::uint8_t, Queue> queues_;  // By partition.
  std::size_t count_ = 0;
  bool is_paused_ = true;
};

}  // namespace switchyard
