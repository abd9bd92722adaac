#include "dataplane/delivery/transactional_outbox.h"

#include <algorithm>

#include "dataplane/delivery/groups.h"
#include "dataplane/delivery/sessions.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/routing/router.h"

namespace switchyard {

TransactionalOutbox::Queue& TransactionalOutbox::queue_of(SessionStore& store) {
  return queues_.try_emplace(store.partition, runtime_.pool, store).first->second;
}

TransactionalOutbox::Queue* TransactionalOutbox::queue_of(const AckToken& token) {
  const bool is_replicated = durable::is_replicated(token.transaction);
  Queue& queue =
      queues_.at(is_replicated ? durable::partition_of(token.transaction) : kNoPartition);
  return token.ack >> 1 == queue.term ? &queue : nullptr;
}

TransactionalOutbox::Transaction& TransactionalOutbox::add(Queue& queue, Transaction transaction,
                                                           Session* publisher) {
  if (transaction.serial == 0) transaction.serial = queue.store.log.take_serial();
  transaction.answer.publisher = {{}, runtime_.index};
  if (publisher != nullptr) {
    transaction.answer.publisher = address_of(*publisher, runtime_.index);
    transaction.publisher = publisher->persistent->serial;
    transaction.author = authors_.of(publisher_of(*publisher, PublishSource::client));
    ++publisher->staged;
  }
  queue.bytes += transaction.message.footprint();
  ++count_;
  return queue.transactions.emplace_back(std::move(transaction));
}

void TransactionalOutbox::record(Queue& queue, Transaction& transaction, std::uint16_t packet_id) {
  StateLog& log = queue.store.log;
  const StateLog::Written message = log.write_message(transaction.message);
  log.write_author(transaction.author);
  log.write(durable::record::Transaction{transaction.serial, transaction.publisher,
                                         transaction.group, log.reference_to(message), packet_id});
  for (const auto& [group, partition] : transaction.choices)
    log.write(durable::record::GroupChoice{transaction.serial, group, partition});
}

void TransactionalOutbox::commit(Queue& queue, Transaction& transaction, std::uint16_t packet_id) {
  record(queue, transaction, packet_id);
  transaction.ticket = queue.store.commits.request();
}

void TransactionalOutbox::stage(Session& publisher, const Run& run, const AckToken& answer) {
  Queue& queue = queue_of(*publisher.persistent->store);
  Transaction& transaction =
      add(queue,
          {.message = {runtime_.pool, run.packets, run.version, runtime_.now},
           .answer = answer,
           .is_recorded = run.qos() == mqtt::Qos::exactly_once},
          &publisher);
  if (transaction.is_recorded)
    commit(queue, transaction, fields_of(run.packets, run.version).packet_id);
  queue.has_answers_due = true;
  if (queue.is_congested()) runtime_.backpressure.hold(queue.held, answer.publisher);
  commits_.hold_if_congested(answer.publisher);
}

void TransactionalOutbox::publish(Message message, Session* publisher) {
  Queue& queue = queue_of(publisher != nullptr ? *publisher->persistent->store : own_store_);
  commit(queue, add(queue, {.message = std::move(message)}, publisher), 0);
}

void TransactionalOutbox::publish(SessionStore& store, Message message,
                                  const Publisher& publisher) {
  Queue& queue = queue_of(store);
  commit(queue,
         add(queue, {.message = std::move(message), .author = authors_.of(publisher)}, nullptr), 0);
}

// The next leader still has the delivery that a closed log could not finish.
void TransactionalOutbox::hand_back(SessionStore& store, Message message, Tried tried) {
  if (!store.log.is_open()) return;
  Queue& queue = queue_of(store);
  const durable::Recipient group = message.group();
  commit(queue,
         add(queue, {.message = std::move(message), .group = group, .tried = tried}, nullptr), 0);
}

TransactionalOutbox::Transaction& TransactionalOutbox::find(Queue& queue, durable::Serial serial) {
  // Their serials are consecutive unless something else has taken one.
  if (const std::size_t place = serial - queue.transactions.front().serial;
      place < queue.transactions.size() && queue.transactions[place].serial == serial)
    return queue.transactions[place];
  const auto found = std::ranges::lower_bound(queue.transactions, serial, {}, &Transaction::serial);
  SWITCHYARD_ASSERT(found != queue.transactions.end() && found->serial == serial);
  return *found;
}

durable::Serial TransactionalOutbox::first_unsettled(const AckToken& token) const {
  const auto found = queues_.find(durable::partition_of(token.transaction));
  return found == queues_.end() || found->second.transactions.empty()
             ? 0
             : found->second.transactions.front().serial;
}

std::size_t TransactionalOutbox::step() {
  std::size_t work = 0;
  for (auto& [partition, queue] : queues_) work += queue.transactions.empty() ? 0 : step(queue);
  return work;
}

std::size_t TransactionalOutbox::step(Queue& queue) {
  std::deque<Transaction>& transactions = queue.transactions;
  const CommitQueue& commits = queue.store.commits;
  std::size_t work = 0;
  for (; !is_paused_ && queue.forwarded < transactions.size() &&
         commits.has_passed(transactions[queue.forwarded].ticket);
       ++work) {
    forward(queue, transactions[queue.forwarded++]);
  }
  for (; !queue.choices.empty() && commits.has_passed(queue.choices.front().first); ++work) {
    const record::GroupChoice choice = queue.choices.front().second;
    queue.choices.pop();
    forwarding_->forward_to_partition(choice.partition, choice.group,
                                      run_of(find(queue, choice.token.transaction)), choice.token,
                                      choice.tried);
  }
  for (; queue.forwarded != 0 && transactions.front().results_due == 0 &&
         commits.has_passed(transactions.front().ticket);
       ++work, --queue.forwarded, --count_) {
    transactions.pop_front();
  }
  if (work != 0) note_unsettled(queue);
  if (must_give_up(queue)) {
    queue.has_answers_due = false;
    for (Transaction& transaction : transactions) leave_in_doubt(transaction);
    ++work;
  }
  if (!queue.held.empty() && (!queue.is_congested() || !queue.has_answers_due))
    runtime_.backpressure.release(queue.held);
  return work;
}

bool TransactionalOutbox::must_give_up(const Queue& queue) const {
  return queue.has_answers_due && !queue.transactions.empty() &&
         runtime_.fabric.storage_health() != log::Health::well;
}

bool TransactionalOutbox::has_news() const {
  return count_ != 0 && std::ranges::any_of(queues_, [this](const auto& each) {
           return must_give_up(each.second);
         });
}

void TransactionalOutbox::note_unsettled(const Queue& queue) {
  if (queue.store.is_replicated()) return;
  runtime_.fabric.port(runtime_.index)
      .first_unsettled_transaction.store(queue.transactions.empty()
                                             ? queue.store.log.next_serial()
                                             : queue.transactions.front().serial,
                                         std::memory_order_relaxed);
}

Run TransactionalOutbox::run_of(const Transaction& transaction) const {
  return {transaction.message.packet_at(runtime_.now), 1, transaction.message.version()};
}

void TransactionalOutbox::forward(Queue& queue, Transaction& transaction) {
  const Run run = run_of(transaction);
  const AckToken own{.publisher = transaction.answer.publisher,
                     .ack = queue.term << 1 | (transaction.is_restored ? 1 : 0),
                     .report = transaction.answer.awaits_results() ? AckToken::Report::result
                                                                   : AckToken::Report::storing,
                     .transaction = transaction.serial};
  const AckToken token = transaction.is_recorded ? own : transaction.answer;
  Session* const session = sessions_.find(token.publisher);
  if (transaction.message.has_expired(runtime_.now)) {
    runtime_.stats[DropCause::expired].add();
  } else if (transaction.group != 0) {
    expect(token);
    groups_.return_to_owner(run, transaction.group, token, transaction.tried);
  } else {
    Publisher publisher = session != nullptr ? publisher_of(*session, PublishSource::accepted)
                                             : Publisher{PublishSource::accepted};
    publisher.author = &transaction.author;
    const PublishDecision decision = router_.publish(run, publisher, token);
    if (decision.is_refused()) runtime_.acks.refuse(token, decision.fault);
  }
  if (session != nullptr) --session->staged;
  receive({own, kNoRecipient});
}

void TransactionalOutbox::expect(const AckToken& token) {
  if (Queue* const queue = queue_of(token)) ++find(*queue, token.transaction).results_due;
}

void TransactionalOutbox::receive(const record::AckResult& result) {
  Queue* const queue = queue_of(result.token);
  if (queue == nullptr) return;
  Transaction& transaction = find(*queue, result.token.transaction);
  if (result.fault.reason != kNoRecipient.reason && !mqtt::is_failure(transaction.fault.reason))
    transaction.fault = result.fault;
  SWITCHYARD_ASSERT(transaction.results_due >= result.token.weight);
  transaction.results_due -= result.token.weight;
  if (transaction.results_due == 0) finish(*queue, transaction);
}

void TransactionalOutbox::receive(const record::GroupChoice& choice) {
  Queue* const queue = queue_of(choice.token);
  if (queue == nullptr) return;
  Transaction& transaction = find(*queue, choice.token.transaction);
  record::GroupChoice chosen = choice;
  const auto earlier = std::ranges::find(transaction.choices, choice.group,
                                         [](const auto& each) { return each.first; });
  if (earlier != transaction.choices.end()) {
    chosen.partition = earlier->second;
  } else if (choice.partition == kNoPartition) {
    chosen.token.ack &= ~1U;
    return groups_.return_to_owner(run_of(transaction), choice.group, chosen.token, choice.tried);
  } else {
    transaction.choices.emplace_back(choice.group, choice.partition);
    queue->store.log.write(
        durable::record::GroupChoice{transaction.serial, choice.group, choice.partition});
  }
  queue->choices.push({queue->store.commits.request(), chosen});
}

void TransactionalOutbox::finish(Queue& queue, Transaction& transaction) {
  CommitQueue& commits = queue.store.commits;
  if (transaction.is_recorded) {
    queue.store.log.write(durable::record::TransactionEnd{transaction.serial});
    transaction.ticket = commits.next_commit();
  }
  Session* const publisher = sessions_.find(transaction.answer.publisher);
  if (publisher != nullptr && transaction.is_in_doubt)
    --publisher->persistent->transactions_in_doubt;
  if (mqtt::is_failure(transaction.fault.reason) && publisher != nullptr &&
      (transaction.answer.awaits_results() || transaction.is_in_doubt)) {
    // MQTT-4.3.3-9: once the client hears of a refusal, the id may stand for a new message.
    sessions_.free_id(*publisher, transaction.message.fields_at(runtime_.now).packet_id);
    commits.report_after(std::exchange(transaction.answer, {}), transaction.fault, kInDoubt);
  }
  answer(transaction, transaction.fault);
  queue.bytes -= std::exchange(transaction.message, {}).footprint();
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

void TransactionalOutbox::restore(const durable::State& state, SessionStore& store) {
  Queue& queue = queue_of(store);
  for (const auto& [serial, stored] : state.transactions) {
    const auto publisher = state.sessions.find(durable::Serial{stored.head.publisher});
    add(queue,
        {.serial = serial,
         .message = store.log.revive(*stored.message),
         .author = authors_.from_bytes(stored.message->author),
         .group = stored.head.group,
         .is_restored = true,
         .choices = {stored.choices.begin(), stored.choices.end()}},
        publisher != state.sessions.end() ? sessions_.find(publisher->second.client_id) : nullptr);
  }

  // Restoring the sessions may have ended one, whose will is a newer transaction.
  SWITCHYARD_ASSERT(queue.forwarded == 0);
  std::ranges::sort(queue.transactions, {}, &Transaction::serial);
  note_unsettled(queue);
}

void TransactionalOutbox::abandon(SessionStore& store) {
  Queue& queue = queue_of(store);
  count_ -= std::exchange(queue.transactions, {}).size();
  while (!queue.choices.empty()) queue.choices.pop();
  queue.forwarded = queue.bytes = 0;
  ++queue.term;
  runtime_.backpressure.release(queue.held);
}

void TransactionalOutbox::write_snapshot(SessionStore& store) {
  Queue& queue = queue_of(store);
  for (Transaction& transaction : queue.transactions) {
    if (transaction.is_recorded && transaction.message) record(queue, transaction, 0);
  }
}

}  // namespace switchyard
