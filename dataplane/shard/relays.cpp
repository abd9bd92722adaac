#include "dataplane/shard/relays.h"

#include "dataplane/shard/shard.h"
#include "dataplane/shard/view_letters.h"

namespace switchyard {

TransactionalOutbox::TransactionalOutbox(
    Shard& shard, std::shared_ptr<const durable::UnfinishedTransactions> unfinished)
    : shard_(shard),
      unfinished_(std::move(unfinished)),
      first_of_run_(shard.state_log.next_serial() & ~(durable::first_serial(1, 0) - 1)) {}

TransactionalOutbox::Transaction& TransactionalOutbox::add(Transaction transaction,
                                                           Session* publisher) {
  if (transaction.serial == 0) transaction.serial = shard_.state_log.take_serial();
  transaction.answer.publisher = {{}, shard_.index};
  if (publisher != nullptr) {
    transaction.answer.publisher = shard_.address_of(*publisher);
    transaction.publisher = publisher->persistent->serial;
    transaction.author = shard_.views.authors.of(*publisher);
    ++publisher->staged;
  }
  bytes_ += transaction.message.footprint();
  return transactions_.emplace_back(std::move(transaction));
}

void TransactionalOutbox::record(Transaction& transaction, std::uint16_t packet_id) {
  StateLog& state_log = shard_.state_log;
  const StateLog::Written message = state_log.write_message(transaction.message);
  write_author(state_log, transaction.author);
  state_log.write(durable::record::Transaction{transaction.serial, transaction.publisher,
                                               transaction.group, state_log.reference_to(message),
                                               packet_id});
}

void TransactionalOutbox::commit(Transaction& transaction, std::uint16_t packet_id) {
  record(transaction, packet_id);
  transaction.ticket = shard_.commits.request();
}

void TransactionalOutbox::stage(Session& publisher, const Run& run, const AckToken& answer) {
  Transaction& transaction = add({.message = {shard_.pool, run.packets, run.version, shard_.now},
                                  .answer = answer,
                                  .is_recorded = run.qos() == mqtt::Qos::exactly_once},
                                 &publisher);
  if (transaction.is_recorded) commit(transaction, fields_of(run.packets, run.version).packet_id);
  has_answers_due_ = true;
  if (is_congested()) shard_.backpressure.hold(held_, answer.publisher);
  shard_.commits.hold_if_congested(answer.publisher);
}

void TransactionalOutbox::publish(Message message, Session* publisher) {
  commit(add({.message = std::move(message)}, publisher), 0);
}

void TransactionalOutbox::hand_back(Message message) {
  const durable::Recipient group = message.group();
  commit(add({.message = std::move(message), .group = group}, nullptr), 0);
}

bool TransactionalOutbox::is_still_due(durable::Serial transaction,
                                       durable::Recipient recipient) const {
  return !unfinished_->at(transaction).served.contains(recipient);
}

void TransactionalOutbox::write_receipt(const AckToken& token, durable::Recipient recipient) {
  if (token.transaction == 0) return;
  shard_.state_log.write(durable::record::Receipt{token.transaction, recipient});
  receipts_[token.publisher.shard].push_back({token.transaction, recipient});
}

TransactionalOutbox::Transaction& TransactionalOutbox::find(durable::Serial serial) {
  return *std::partition_point(
      transactions_.begin(), transactions_.end(),
      [&](const Transaction& transaction) { return transaction.serial < serial; });
}

std::size_t TransactionalOutbox::step() {
  std::size_t work = 0;
  Commits& commits = shard_.commits;
  for (; !is_paused_ && forwarded_ < transactions_.size() &&
         commits.has_passed(transactions_[forwarded_].ticket);
       ++work) {
    forward(transactions_[forwarded_++]);
    shard_.sender.flush_if_urgent();
  }
  for (; forwarded_ != 0 && transactions_.front().results_due == 0 &&
         commits.has_passed(transactions_.front().ticket);
       ++work, --forwarded_) {
    transactions_.pop_front();
  }
  if (work != 0) note_unsettled();
  if (has_news()) {
    has_answers_due_ = false;
    for (Transaction& transaction : transactions_) leave_in_doubt(transaction);
    ++work;
  }
  if (!held_.empty() && (!is_congested() || !has_answers_due_)) shard_.backpressure.release(held_);
  forget_receipts();
  return work;
}

void TransactionalOutbox::forget_receipts() {
  for (auto& [from, receipts] : receipts_) {
    // Relaxed: an older value only keeps a receipt for longer.
    const durable::Serial unsettled =
        shard_.fabric.port(from).first_unsettled_transaction.load(std::memory_order_relaxed);
    while (!receipts.empty() && receipts.front().transaction < unsettled) receipts.pop_front();
  }
  std::erase_if(receipts_, [](const auto& from) { return from.second.empty(); });
}

bool TransactionalOutbox::has_news() const {
  return has_answers_due_ && !transactions_.empty() &&
         shard_.fabric.storage_health() != log::Health::well;
}

void TransactionalOutbox::note_unsettled() {
  shard_.fabric.port(shard_.index)
      .first_unsettled_transaction.store(
          transactions_.empty() ? shard_.state_log.next_serial() : transactions_.front().serial,
          std::memory_order_relaxed);
}

void TransactionalOutbox::forward(Transaction& transaction) {
  const Run run{transaction.message.packet_at(shard_.now), 1, transaction.message.version()};
  const AckToken token =
      !transaction.is_recorded
          ? transaction.answer
          : AckToken{.publisher = transaction.answer.publisher,
                     .report = transaction.answer.awaits_results() ? AckToken::Report::result
                                                                   : AckToken::Report::storing,
                     .transaction = transaction.serial};
  if (transaction.message.has_expired(shard_.now)) {
    shard_.stats[DropCause::expired].add();
  } else if (transaction.group != 0) {
    expect(token);
    shard_.groups.return_to_owner(run, transaction.group, token);
  } else {
    const Authors::Scope scope(shard_.views.authors, transaction.author);
    shard_.publisher.publish(run, token);
  }
  if (Session* const publisher = shard_.sessions.find(token.publisher.id)) --publisher->staged;
  receive({{.transaction = transaction.serial}, kNoRecipient});
}

void TransactionalOutbox::receive(const record::AckResult& result) {
  Transaction& transaction = find(result.token.transaction);
  if (result.fault.reason != kNoRecipient.reason && !mqtt::is_failure(transaction.fault.reason))
    transaction.fault = result.fault;
  transaction.results_due -= result.token.weight;
  if (transaction.results_due == 0) finish(transaction);
}

void TransactionalOutbox::finish(Transaction& transaction) {
  if (transaction.is_recorded) {
    shard_.state_log.write(durable::record::TransactionEnd{transaction.serial});
    transaction.ticket = shard_.commits.storage.next_commit();
  }
  Session* const publisher = shard_.sessions.find(transaction.answer.publisher.id);
  if (publisher != nullptr && transaction.is_in_doubt)
    --publisher->persistent->transactions_in_doubt;
  if (mqtt::is_failure(transaction.fault.reason) && publisher != nullptr &&
      (transaction.answer.awaits_results() || transaction.is_in_doubt)) {
    // MQTT-4.3.3-9: once the client hears of a refusal, the id may stand for a new message.
    const Bytes packet = transaction.message.packet_at(shard_.now);
    shard_.sessions.free_id(*publisher, fields_of(packet, transaction.message.version()).packet_id);
    shard_.commits.report_after(std::exchange(transaction.answer, {}), transaction.fault, kInDoubt);
  }
  answer(transaction, transaction.fault);
  bytes_ -= std::exchange(transaction.message, {}).footprint();
}

// Its client will send it again. A recipient may yet refuse it, and then the repeat is a new
// message.
void TransactionalOutbox::leave_in_doubt(Transaction& transaction) {
  Session* const publisher = shard_.sessions.find(transaction.answer.publisher.id);
  if (transaction.answer.awaits_results() && transaction.is_recorded && publisher != nullptr) {
    transaction.is_in_doubt = true;
    ++publisher->persistent->transactions_in_doubt;
  }
  answer(transaction, kInDoubt);
}

void TransactionalOutbox::answer(Transaction& transaction, mqtt::Fault fault) {
  if (!transaction.answer.awaits_results()) return;
  const AckToken waiting = transaction.answer;
  transaction.answer.report = AckToken::Report::nothing;
  shard_.acks.report(waiting, fault);
}

void TransactionalOutbox::restore(durable::State& state) {
  for (const auto& [serial, stored] : state.transactions) {
    const auto publisher = state.sessions.find(durable::Serial{stored.head.publisher});
    const durable::Letter& letter = *stored.letter;
    add({.serial = serial,
         .message = shard_.state_log.revive(letter.packet, letter.version, letter.expires_at),
         .author = shard_.views.authors.from_bytes(letter.author),
         .group = stored.head.group},
        publisher != state.sessions.end() ? shard_.sessions.find(publisher->second.client_id)
                                          : nullptr);
  }
  for (const auto& [transaction, recipient] : state.receipts)
    receipts_[static_cast<ShardIndex>(unfinished_->at(transaction).shard)].push_back(
        {transaction, recipient});
  note_unsettled();
}

void TransactionalOutbox::write_snapshot() {
  for (Transaction& transaction : transactions_) {
    if (transaction.is_recorded && transaction.message) record(transaction, 0);
  }
  for (const auto& [from, receipts] : receipts_) {
    for (const Receipt& receipt : receipts)
      shard_.state_log.write(durable::record::Receipt{receipt.transaction, receipt.recipient});
  }
}

}  // namespace switchyard
