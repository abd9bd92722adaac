#include "dataplane/delivery/transactional_outbox.h"

#include <algorithm>

#include "dataplane/delivery/groups.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/routing/router.h"

namespace switchyard {

TransactionalOutbox::Transaction& TransactionalOutbox::add(Transaction transaction,
                                                           Session* publisher) {
  if (transaction.serial == 0) transaction.serial = state_log_.take_serial();
  transaction.answer.publisher = {{}, runtime_.index};
  if (publisher != nullptr) {
    transaction.answer.publisher = address_of(*publisher, runtime_.index);
    transaction.publisher = publisher->persistent->serial;
    transaction.author = authors_.of(publisher_of(*publisher, PublishSource::client));
    ++publisher->staged;
  }
  bytes_ += transaction.message.footprint();
  return transactions_.emplace_back(std::move(transaction));
}

void TransactionalOutbox::record(Transaction& transaction, std::uint16_t packet_id) {
  const StateLog::Written message = state_log_.write_message(transaction.message);
  state_log_.write_author(transaction.author);
  state_log_.write(durable::record::Transaction{transaction.serial, transaction.publisher,
                                                transaction.group, state_log_.reference_to(message),
                                                packet_id});
}

void TransactionalOutbox::commit(Transaction& transaction, std::uint16_t packet_id) {
  record(transaction, packet_id);
  transaction.ticket = commits_.request();
}

void TransactionalOutbox::stage(Session& publisher, const Run& run, const AckToken& answer) {
  Transaction& transaction =
      add({.message = {runtime_.pool, run.packets, run.version, runtime_.now},
           .answer = answer,
           .is_recorded = run.qos() == mqtt::Qos::exactly_once},
          &publisher);
  if (transaction.is_recorded) commit(transaction, fields_of(run.packets, run.version).packet_id);
  has_answers_due_ = true;
  if (is_congested()) runtime_.backpressure.hold(held_, answer.publisher);
  commits_.hold_if_congested(answer.publisher);
}

void TransactionalOutbox::publish(Message message, Session* publisher) {
  commit(add({.message = std::move(message)}, publisher), 0);
}

void TransactionalOutbox::hand_back(Message message) {
  const durable::Recipient group = message.group();
  commit(add({.message = std::move(message), .group = group}, nullptr), 0);
}

TransactionalOutbox::Transaction& TransactionalOutbox::find(durable::Serial serial) {
  const auto found = std::partition_point(
      transactions_.begin(), transactions_.end(),
      [&](const Transaction& transaction) { return transaction.serial < serial; });
  SWITCHYARD_ASSERT(found != transactions_.end() && found->serial == serial);
  return *found;
}

std::size_t TransactionalOutbox::step() {
  std::size_t work = 0;
  for (; !is_paused_ && forwarded_ < transactions_.size() &&
         commits_.has_passed(transactions_[forwarded_].ticket);
       ++work) {
    forward(transactions_[forwarded_++]);
  }
  for (; forwarded_ != 0 && transactions_.front().results_due == 0 &&
         commits_.has_passed(transactions_.front().ticket);
       ++work, --forwarded_) {
    transactions_.pop_front();
  }
  if (work != 0) note_unsettled();
  if (has_news()) {
    has_answers_due_ = false;
    for (Transaction& transaction : transactions_) leave_in_doubt(transaction);
    ++work;
  }
  if (!held_.empty() && (!is_congested() || !has_answers_due_))
    runtime_.backpressure.release(held_);

  return work;
}

bool TransactionalOutbox::has_news() const {
  return has_answers_due_ && !transactions_.empty() &&
         runtime_.fabric.storage_health() != log::Health::well;
}

void TransactionalOutbox::note_unsettled() {
  runtime_.fabric.port(runtime_.index)
      .first_unsettled_transaction.store(
          transactions_.empty() ? state_log_.next_serial() : transactions_.front().serial,
          std::memory_order_relaxed);
}

void TransactionalOutbox::forward(Transaction& transaction) {
  const Run run{transaction.message.packet_at(runtime_.now), 1, transaction.message.version()};
  const AckToken token =
      !transaction.is_recorded
          ? transaction.answer
          : AckToken{.publisher = transaction.answer.publisher,
                     .report = transaction.answer.awaits_results() ? AckToken::Report::result
                                                                   : AckToken::Report::storing,
                     .transaction = transaction.serial};
  Session* const session = sessions_.find(token.publisher);
  if (transaction.message.has_expired(runtime_.now)) {
    runtime_.stats[DropCause::expired].add();
  } else if (transaction.group != 0) {
    expect(token);
    groups_.return_to_owner(run, transaction.group, token);
  } else {
    Publisher publisher = session != nullptr ? publisher_of(*session, PublishSource::accepted)
                                             : Publisher{PublishSource::accepted};
    publisher.author = &transaction.author;
    const PublishDecision decision = router_.publish(run, publisher, token);
    if (decision.is_refused()) runtime_.acks.refuse(token, decision.fault);
  }
  if (session != nullptr) --session->staged;
  receive({{.transaction = transaction.serial}, kNoRecipient});
}

void TransactionalOutbox::receive(const record::AckResult& result) {
  Transaction& transaction = find(result.token.transaction);
  if (result.fault.reason != kNoRecipient.reason && !mqtt::is_failure(transaction.fault.reason))
    transaction.fault = result.fault;
  SWITCHYARD_ASSERT(transaction.results_due >= result.token.weight);
  transaction.results_due -= result.token.weight;
  if (transaction.results_due == 0) finish(transaction);
}

void TransactionalOutbox::finish(Transaction& transaction) {
  if (transaction.is_recorded) {
    state_log_.write(durable::record::TransactionEnd{transaction.serial});
    transaction.ticket = commits_.storage.next_commit();
  }
  Session* const publisher = sessions_.find(transaction.answer.publisher);
  if (publisher != nullptr && transaction.is_in_doubt)
    --publisher->persistent->transactions_in_doubt;
  if (mqtt::is_failure(transaction.fault.reason) && publisher != nullptr &&
      (transaction.answer.awaits_results() || transaction.is_in_doubt)) {
    // MQTT-4.3.3-9: once the client hears of a refusal, the id may stand for a new message.
    sessions_.free_id(*publisher, transaction.message.fields_at(runtime_.now).packet_id);
    commits_.report_after(std::exchange(transaction.answer, {}), transaction.fault, kInDoubt);
  }
  answer(transaction, transaction.fault);
  bytes_ -= std::exchange(transaction.message, {}).footprint();
}

// Its client will send it again. A recipient may yet refuse it, and then the repeat is a new
// message.
void TransactionalOutbox::leave_in_doubt(Transaction& transaction) {
  Session* const publisher = sessions_.find(transaction.answer.publisher);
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
  runtime_.acks.report(waiting, fault);
}

void TransactionalOutbox::restore(const durable::State& state) {
  for (const auto& [serial, stored] : state.transactions) {
    const auto publisher = state.sessions.find(durable::Serial{stored.head.publisher});
    add({.serial = serial,
         .message = state_log_.revive(*stored.message),
         .author = authors_.from_bytes(stored.message->author),
         .group = stored.head.group},
        publisher != state.sessions.end() ? sessions_.find(publisher->second.client_id) : nullptr);
  }

  // After a repair, restoring the sessions may have ended one, whose will is a newer transaction.
  std::ranges::sort(transactions_, {}, &Transaction::serial);
  note_unsettled();
}

void TransactionalOutbox::write_snapshot() {
  for (Transaction& transaction : transactions_) {
    if (transaction.is_recorded && transaction.message) record(transaction, 0);
  }
}

}  // namespace switchyard
