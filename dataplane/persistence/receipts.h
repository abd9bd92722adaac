// Makes a transaction's message reach each recipient once, even across a crash. A recipient commits
// a receipt with its copy, and a transaction that is repeated skips those that have one. See
// `TransactionalOutbox`. One shard's thread only.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "dataplane/durable/startup.h"
#include "dataplane/persistence/fwd.h"
#include "dataplane/runtime/ack_token.h"

namespace switchyard {

class Receipts {
 public:
  Receipts(Runtime& runtime, StateLog& state_log);

  // False if the recipient has the message already, or is not meant to get it.
  bool is_due(const AckToken& token, durable::Recipient recipient) const {
    return !is_repeated(token) || !unfinished_->at(token.transaction).served.contains(recipient);
  }
  // The message was taken before a restart, so it can no longer be refused.
  bool is_repeated(const AckToken& token) const { return token.transaction - 1 < first_of_run_; }
  // Does nothing unless the token is for a transaction in a shard's own state log.
  void write(const AckToken& token, durable::Recipient recipient);

  void restore(const durable::RecoveredShard& recovered);
  void write_snapshot();
  void forget_settled() {
    if (!receipts_.empty()) forget_some();
  }

 private:
  struct Receipt {
    durable::Serial transaction;
    durable::Recipient recipient;
  };

  void forget_some();

  Runtime& runtime_;
  StateLog& state_log_;
  const durable::Serial first_of_run_;
  std::shared_ptr<const durable::UnfinishedTransactions> unfinished_;
  // By the shard that has the transaction. Each is kept for snapshots until that shard is done.
  std::map<ShardIndex, std::deque<Receipt>> receipts_;
};

}  // namespace switchyard
