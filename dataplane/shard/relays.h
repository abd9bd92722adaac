// Publishes a message exactly once, even across a crash: a persistent client's QoS 2 message or
// will, a delivery that returns to its group, or a dead letter. One shard's thread only.
//
// The message is committed first, together with whatever gave rise to it. Each recipient that
// stores a copy commits a receipt with it. After a crash the message is published again, to those
// without.
#pragma once

#include <deque>

#include "dataplane/durable/estate.h"
#include "dataplane/session/run.h"
#include "dataplane/shard/records.h"

namespace switchyard {

class Shard;

class TransactionalOutbox {
 public:
  TransactionalOutbox(Shard& shard,
                      std::shared_ptr<const durable::UnfinishedTransactions> unfinished);

  // A persistent client's QoS 2 message, or any that must stay behind one. `answer` is owed one
  // result if it awaits any.
  void stage(Session& publisher, const Run& run, const AckToken& answer);
  // In the broker's name. Whoever could do so without bound asks `is_congested` first.
  void publish(Message message, Session* publisher = nullptr);
  // To the group that it names.
  void hand_back(Message message);
  bool is_congested() const { return transactions_.size() >= kMost || bytes_ >= kMostBytes; }

  // For a recipient, on any shard. False if it has the message already, or is not meant to.
  bool is_due(const AckToken& token, durable::Recipient recipient) const {
    return !is_repeated(token) || is_still_due(token.transaction, recipient);
  }
  // It was taken before a restart, so it can no longer be refused.
  bool is_repeated(const AckToken& token) const { return token.transaction - 1 < first_of_run_; }
  void write_receipt(const AckToken& token, durable::Recipient recipient);

  void expect(const AckToken& token) { ++find(token.transaction).results_due; }
  void receive(const record::AckResult& result);

  void restore(durable::State& state);
  // While it is paused, as it is at first, transactions are recorded but not forwarded.
  void set_paused(bool on) { is_paused_ = on; }
  void write_snapshot();

  // Ask after arming the doorbell.
  bool has_news() const;
  std::size_t advance() { return transactions_.empty() && receipts_.empty() ? 0 : step(); }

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
  struct Receipt {
    durable::Serial transaction;
    durable::Recipient recipient;
  };

  Transaction& add(Transaction transaction, Session* publisher);
  void record(Transaction& transaction, std::uint16_t packet_id);
  void commit(Transaction& transaction, std::uint16_t packet_id);
  Transaction& find(durable::Serial serial);
  bool is_still_due(durable::Serial transaction, durable::Recipient recipient) const;
  std::size_t step();
  void forward(Transaction& transaction);
  void finish(Transaction& transaction);
  void leave_in_doubt(Transaction& transaction);
  void answer(Transaction& transaction, mqtt::Fault fault);
  void note_unsettled();
  void forget_receipts();

  Shard& shard_;
  const std::shared_ptr<const durable::UnfinishedTransactions> unfinished_;
  const durable::Serial first_of_run_;
  std::deque<Transaction> transactions_;  // In the order of their serials.
  std::size_t forwarded_ = 0;
  std::size_t bytes_ = 0;
  bool is_paused_ = true;
  bool has_answers_due_ = false;
  HeldPublishers held_;
  // By the shard that has the transaction. One is kept for snapshots until that shard is done with
  // it.
  std::map<ShardIndex, std::deque<Receipt>> receipts_;
};

}  // namespace switchyard
