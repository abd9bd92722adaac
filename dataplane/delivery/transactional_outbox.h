// Publishes a message exactly once, even across a crash: a persistent client's QoS 2 message or
// will, a delivery that returns to its group, or a dead letter. One shard's thread only.
//
// Each such message is a *transaction*. It is committed first, together with whatever gave rise to
// it, and published afterwards. After a crash it is published again, to the recipients that have no
// receipt for it (see `Receipts`).
#pragma once

#include <deque>

#include "dataplane/delivery/fwd.h"
#include "dataplane/durable/startup.h"
#include "dataplane/message/author.h"
#include "dataplane/message/run.h"
#include "dataplane/runtime/acks.h"
#include "dataplane/session/session.h"

namespace switchyard {

class TransactionalOutbox final : public AckCollector {
 public:
  TransactionalOutbox(Runtime& runtime, Commits& commits, StateLog& state_log, Authors& authors,
                      Router& router, Sessions& sessions, Groups& groups)
      : runtime_(runtime), commits_(commits), state_log_(state_log), authors_(authors),
        router_(router), sessions_(sessions), groups_(groups) {}

  // A persistent client's QoS 2 message, or any that must stay behind one. `answer` is owed one
  // result if it awaits any.
  void stage(Session& publisher, const Run& run, const AckToken& answer);
  // In the broker's name. Whoever could do so without bound asks `is_congested` first.
  void publish(Message message, Session* publisher = nullptr);
  // To the group that it names.
  void hand_back(Message message);
  bool is_congested() const { return transactions_.size() >= kMost || bytes_ >= kMostBytes; }

  void expect(const AckToken& token) override { ++find(token.transaction).results_due; }
  void receive(const record::AckResult& result) override;

  void restore(const durable::State& state);
  // While it is paused, as it is at first, transactions are recorded but not forwarded.
  void set_paused(bool on) { is_paused_ = on; }
  void write_snapshot();

  // Ask after arming the doorbell.
  bool has_news() const;
  std::size_t advance() { return transactions_.empty() ? 0 : step(); }

 private:
  static constexpr std::size_t kMost = 16'384;
  static constexpr std::size_t kMostBytes = 16 * kMiB;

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
  };

  Transaction& add(Transaction transaction, Session* publisher);
  void record(Transaction& transaction, std::uint16_t packet_id);
  void commit(Transaction& transaction, std::uint16_t packet_id);
  Transaction& find(durable::Serial serial);
  std::size_t step();
  void forward(Transaction& transaction);
  void finish(Transaction& transaction);
  void leave_in_doubt(Transaction& transaction);
  void answer(Transaction& transaction, mqtt::Fault fault);
  void note_unsettled();

  Runtime& runtime_;
  Commits& commits_;
  StateLog& state_log_;
  Authors& authors_;
  Router& router_;
  Sessions& sessions_;
  Groups& groups_;
  std::deque<Transaction> transactions_;  // In the order of their serials.
  std::size_t forwarded_ = 0;
  std::size_t bytes_ = 0;
  bool is_paused_ = true;
  bool has_answers_due_ = false;
  HeldPublishers held_;
};

}  // namespace switchyard
