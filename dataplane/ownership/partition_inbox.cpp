#include "dataplane/ownership/partition_inbox.h"

namespace switchyard::cluster {

// Which waiters of a repeated batch were refused is not stored, so then all of them are.
bool PartitionInbox::take(const Caller& caller, const frame::Append& append, Bytes entries) {
  Source& source = sources_.try_emplace(static_cast<std::uint16_t>(append.producer), runtime_.pool)
                       .first->second;
  durable::record::Sequence& sequence = source.sequence;
  if (sequence.producer != append.producer) sequence = {append.producer, 0, 0};
  if (!source.publisher.id) source.publisher = runtime_.backpressure.open();

  if (append.number > sequence.number) {
    if (append.number != append.oldest && append.number != sequence.number + 1) return false;
    const log::Ticket before = log_.next_commit();
    take_entries(source, entries, append.is_doubtful != 0);
    sequence.number = append.number;
    if (!refusals_.empty()) sequence.refused = append.number;
    if (!refusals_.empty() || log_.next_commit() != before) log_.state_log.write(sequence);
  } else if (append.number <= sequence.refused) {
    refusals_ = bytes_of(frame::Refusal{frame::Refusal::kEveryWaiter, frame::Refusal::kRefused});
  }
  if (source.waiters.empty()) waiting_.push_back(&source);
  source.waiters.push({log_.request_commit(), caller, append.number, std::exchange(refusals_, {})});
  return true;
}

void PartitionInbox::take_entries(const Source& source, Bytes entries, bool is_doubtful) {
  std::optional<entry::Context> context;
  for (durable::record::Reader reader(entries); reader.next();) {
    Bytes tail;
    if (entry::Messages messages; reader.is(messages, tail)) {
      take_messages(source, messages, tail, std::exchange(context, {}), is_doubtful);
      continue;
    }
    deliver_batch();
    if (entry::Context next; reader.is(next, tail)) {
      context = next;
    } else if (entry::Claim claim; reader.is(claim, tail)) {
      if (const Holders::Refusal cause = holders_.take(claim, tail)) refuse(claim.waiter, *cause);
    } else if (entry::Release release; reader.is(release, tail)) {
      holders_.take(release, tail);
    } else if (entry::Reclaim reclaim; reader.is(reclaim, tail)) {
      holders_.take(reclaim, tail);
    } else if (entry::Reclaimed reclaimed; reader.is(reclaimed, tail)) {
      holders_.take(reclaimed);
    } else if (entry::ImportQueue queue; reader.is(queue, tail)) {
      importer_.take_queue(log_.store, queue, tail);
    } else if (entry::Import import; reader.is(import, tail)) {
      importer_.take_session(log_.store, tail);
    }
  }
  deliver_batch();
}

// What an earlier leader did with a message at QoS 0 is not stored, and it may not come twice.
void PartitionInbox::take_messages(const Source& source, const entry::Messages& messages,
                                   Bytes tail, const std::optional<entry::Context>& context,
                                   bool is_doubtful) {
  const Run run{tail.substr(messages.client_id_size), messages.count, messages.version};
  const bool is_of_a_transaction = context && durable::is_replicated(context->transaction);
  if (is_of_a_transaction ? is_repeat(*context)
                          : is_doubtful && run.qos() == mqtt::Qos::at_most_once)
    return;
  if (sender_count_ == senders_.size()) deliver_batch();
  Sender& sender = senders_[sender_count_++] = {
      {.publisher = source.publisher,
       .report = messages.may_refuse != 0 ? AckToken::Report::result : AckToken::Report::storing,
       .depth = messages.depth,
       .transaction = is_of_a_transaction ? context->transaction : 0},
      messages.waiter};
  if (const Session* const own = messages.client_id_size != 0
                                     ? sessions_.find(tail.substr(0, messages.client_id_size))
                                     : nullptr)
    sender.token.publisher = address_of(*own, runtime_.index);

  const std::size_t refused = refusals_.size();
  if (!context || context->group == 0) {
    batch_.add_run(run, &sender, router_.most_run_bytes(), [this] {
      const std::size_t senders = sender_count_;
      deliver_batch();
      sender_count_ = senders;
    });
  } else if (groups_.deliver_in(log_.store, context->group, run, sender.token,
                                {NodeSet(context->tried_nodes), context->tried_partitions})) {
    refuse(sender.waiter, frame::Refusal::kRefused);
  }
  if (!is_of_a_transaction) return;
  deliver_batch();
  if (refusals_.size() != refused) return;
  received_[durable::partition_of(context->transaction)].receipts.emplace(
      durable::Serial{context->transaction}, durable::Recipient{context->group});
  log_.state_log.write(durable::record::Receipt{context->transaction, context->group});
}

bool PartitionInbox::is_repeat(const entry::Context& context) {
  Received& received = received_[durable::partition_of(context.transaction)];
  received.settled = std::max(received.settled, durable::Serial{context.settled});
  received.receipts.erase(received.receipts.begin(),
                          received.receipts.lower_bound({received.settled, 0}));
  return context.transaction < received.settled ||
         received.receipts.contains(
             {durable::Serial{context.transaction}, durable::Recipient{context.group}});
}

// Every node has seen to all but this partition's sessions.
void PartitionInbox::deliver_batch() {
  sender_count_ = 0;
  if (batch_.empty()) return;
  router_.match(batch_);
  router_.for_each_run(batch_, [&](const MatchedRun& matched, std::size_t first) {
    own_routes_.clear();
    bool has_subscribers = false;
    for (const matcher::Value value : matched.routes) {
      const RouteAddress address(value);
      if (address.shard() != runtime_.index) continue;
      const Route* const route =
          address.kind() == RouteKind::durable ? routes_.find(address.id()) : nullptr;
      const bool is_own = route != nullptr && route->partition() == log_.store.partition;
      if (is_own || address.kind() == RouteKind::exception) own_routes_.push_back(value);
      has_subscribers |= is_own;
    }
    if (!has_subscribers) return;
    std::ranges::sort(own_routes_);
    const Sender& sender = *static_cast<const Sender*>(batch_.entries[first].sender);
    if (fanout_.offer(matched.run, own_routes_, sender.token).refusal)
      refuse(sender.waiter, frame::Refusal::kRefused);
  });
}

void PartitionInbox::refuse(std::uint32_t waiter, frame::Refusal::Cause cause) {
  const frame::Refusal refusal{waiter, cause};
  if (waiter != entry::Messages::kNoWaiter && !refusals_.ends_with(bytes_of(refusal)))
    refusals_ += bytes_of(refusal);
}

// One answer covers all earlier batches that had no refusal.
bool PartitionInbox::answer() {
  bool is_held = false;
  std::erase_if(waiting_, [&](Source* source) {
    if (runtime_.backpressure.is_held(source->publisher)) return !(is_held = true);
    Ring<Waiter>& waiters = source->waiters;
    for (; !waiters.empty() && log_.is_replicated(waiters.front().ticket); waiters.pop()) {
      const Waiter& waiter = waiters.front();
      if (!waiter.refusals.empty() || waiters.size() == 1 || waiters[1].caller != waiter.caller ||
          waiters[1].number < waiter.number || !log_.is_replicated(waiters[1].ticket))
        peers_.answer(waiter.caller,
                      frame::Appended{log_.group, waiter.number, frame::Appended::kStored, 0},
                      waiter.refusals);
    }
    return waiters.empty();
  });
  return is_held;
}

void PartitionInbox::restore(const durable::State& state) {
  for (const auto& [shard, sequence] : state.sequences)
    sources_.try_emplace(shard, runtime_.pool).first->second.sequence = sequence;
  for (const auto& [partition, settled] : state.settled) received_[partition].settled = settled;
  for (const auto& receipt : state.receipts)
    received_[durable::partition_of(receipt.first)].receipts.insert(receipt);
}

void PartitionInbox::write_snapshot() {
  StateLog& log = log_.state_log;
  for (const auto& [shard, source] : sources_) log.write(source.sequence);
  for (const auto& [partition, received] : received_) {
    if (received.settled != 0) log.write(durable::record::Settled{received.settled});
    for (const auto& [transaction, group] : received.receipts)
      log.write(durable::record::Receipt{transaction, group});
  }
}

// A source keeps its address, since a queue may still hold it.
void PartitionInbox::clear() {
  for (auto& [shard, source] : sources_) {
    source.sequence = {};
    while (!source.waiters.empty()) source.waiters.pop();
  }
  waiting_.clear();
  received_.clear();
}

}  // namespace switchyard::cluster
