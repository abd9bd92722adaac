#include "dataplane/persistence/receipts.h"

#include "dataplane/persistence/state_log.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

Receipts::Receipts(Runtime& runtime, StateLog& state_log)
    : runtime_(runtime), state_log_(state_log),
      first_of_run_(state_log.next_serial() & ~(durable::first_serial(1, 0) - 1)) {}

void Receipts::write(const AckToken& token, durable::Recipient recipient) {
  if (token.transaction == 0 || durable::is_replicated(token.transaction)) return;
  state_log_.write(durable::record::Receipt{token.transaction, recipient});
  receipts_[token.publisher.shard].push_back({token.transaction, recipient});
}

void Receipts::restore(const durable::RecoveredShard& recovered) {
  unfinished_ = recovered.unfinished;
  for (const auto& [transaction, recipient] : recovered.state.receipts)
    receipts_[static_cast<ShardIndex>(unfinished_->at(transaction).shard)].push_back(
        {transaction, recipient});
}

void Receipts::write_snapshot() {
  for (const auto& [from, receipts] : receipts_) {
    for (const Receipt& receipt : receipts)
      state_log_.write(durable::record::Receipt{receipt.transaction, receipt.recipient});
  }
}

void Receipts::forget_some() {
  for (auto& [from, receipts] : receipts_) {
    // Relaxed: an older value only keeps a receipt for longer.
    const durable::Serial unsettled =
        runtime_.fabric.port(from).first_unsettled_transaction.load(std::memory_order_relaxed);
    while (!receipts.empty() && receipts.front().transaction < unsettled) receipts.pop_front();
  }
  std::erase_if(receipts_, [](const auto& from) { return from.second.empty(); });
}

}  // namespace switchyard
