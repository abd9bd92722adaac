#include "dataplane/stream/dispatcher.h"

namespace switchyard::stream {
namespace {

// So that what was read for one pull is still there for the next.
constexpr Duration kIdleAfter = std::chrono::seconds(5);

}  // namespace

Dispatcher::Dispatcher(Context context) : context_(std::move(context)) {}

void Dispatcher::set_time(Instant now, WallTime wall) {
  context_.now = now;
  context_.wall = wall;
  pending_set_.note_time();
}

void Dispatcher::advance() {
  if (!consumers_.members().empty()) idle_from_ = context_.now + kIdleAfter;
  context_.is_idle = context_.now >= idle_from_;
  expire_leases();
  pending_set_.prepare();
  dead_letter_exhausted();
  const Consumer* const reserved = serve_isolated_queue();
  serve_own_queues(reserved);
  serve_common_queue(reserved);
  pending_set_.payloads.evict();
  fetcher_.plan(!refetcher_.is_rereading());
  if (!context_.is_idle) refetcher_.plan_sweep();
  context_.gauge().consumers.set(consumers_.members().size());
}

Instant Dispatcher::next_deadline() const {
  const Instant next = std::min({pending_set_.next_retry(), fetcher_.next_deadline(),
                                 refetcher_.next_deadline(), dead_letter_index_.next_deadline()});
  const Lease* const oldest = leases_.oldest();
  return oldest == nullptr ? next : std::min(next, oldest->since + subscription().ack_deadline);
}

void Dispatcher::receive(const Fetch& fetch, const log::Reading& reading, SourceState state) {
  if (fetch.purpose <= Fetch::Purpose::peek) return fetcher_.receive(fetch, reading, state);
  if (fetch.purpose == Fetch::Purpose::sweep && fetch.source == kDeadLetters)
    return dead_letter_index_.receive(fetch, reading, state);
  refetcher_.receive(fetch, reading, state);
  if (fetch.source == kDeadLetters) drop_covered_letters();
}

bool Dispatcher::settle(ConsumerId consumer, DeliveryTag tag, Outcome outcome) {
  Consumer& holder = consumers_[consumer];
  consumers_.refund(holder, tag);
  if (outcome == Outcome::acknowledged || outcome == Outcome::refused)
    holder.history.note_answer(tag.id, context_.now);
  Lease* const lease = leases_.find(tag.id);
  if (lease == nullptr || lease->consumer != consumer) return false;
  const bool was_awaited = lease->message != nullptr;
  end_lease(*lease, outcome);
  return was_awaited;
}

// The consumer's slot stays taken, since MQTT frees a packet id only by its acknowledgement.
void Dispatcher::expire_leases() {
  const Instant latest = context_.now - subscription().ack_deadline;
  for (Lease* lease = nullptr; (lease = leases_.oldest()) != nullptr && lease->since <= latest;)
    end_lease(*lease, Outcome::deadline_passed);
}

void Dispatcher::end_lease(Lease& lease, Outcome outcome) {
  Consumer& holder = consumers_[lease.consumer];
  --holder.live;
  leases_.close(lease);
  const Blame blame = blame_for(lease, outcome);
  if (holder.id != kPuller) {
    if (lease.is_trial) consumers_.set_has_suspect(holder, false);
    // The consumer has let a suspect's deadline pass too, and nothing shows that it ever reached
    // that delivery.
    const bool is_hung = lease.is_trial && outcome == Outcome::deadline_passed &&
                         blame == Blame::unknown &&
                         !holder.history.has_answered_since(lease.since + Duration(1));
    if (holder.live == 0 && holder.is_member && (is_hung || !holder.has_room())) {
      consumers_.retire(holder);
      context_.host.report_stalled(holder.id);
    }
  }
  if (lease.message == nullptr) return;
  if (outcome != Outcome::acknowledged)
    return pending_set_.take_back(*lease.message, outcome, blame);
  context_.gauge().acknowledged.add();
  pending_set_.remove(*lease.message);
}

// Call once for each lease, as it ends.
Blame Dispatcher::blame_for(const Lease& lease, Outcome outcome) {
  const bool is_unanswered =
      outcome == Outcome::disconnected || outcome == Outcome::deadline_passed;
  bool is_own = !is_unanswered;
  if (lease.consumer == kPuller) {
    OpenPull& pull = open_pulls_.at(lease.pull);
    --pull.live;
    if (is_unanswered) is_own = pull.history.note_unanswered(lease, pull.live != 0);
    if (pull.live == 0) open_pulls_.erase(lease.pull);
  } else if (is_unanswered) {
    Consumer& holder = consumers_[lease.consumer];
    is_own = holder.history.note_unanswered(lease, holder.live != 0) ||
             (outcome == Outcome::deadline_passed &&
              holder.history.has_passed_over(lease, context_.now));
  }
  return is_own ? Blame::own : Blame::unknown;
}

// The message's lease stays open, so that a consumer that never answers is still detected.
void Dispatcher::withdraw(Pending& pending) {
  if (pending.state == Pending::State::leased) leases_.of(pending).message = nullptr;
  pending_set_.remove(pending);
}

// Returns the consumer to reserve: it gets no other deliveries, so that it comes free for the next
// suspect.
Consumer* Dispatcher::serve_isolated_queue() {
  Consumer* least_busy = nullptr;
  for (Consumer* each = consumers_.open.first();
       each != nullptr && !pending_set_.isolated.empty();) {
    Consumer& consumer = *std::exchange(each, consumers_.open.after(*each));
    while (consumer.busy_with() == 0 && !pending_set_.isolated.empty() && !leases_.is_full()) {
      Pending& next = *pending_set_.isolated.first();
      if (next.payload == nullptr) {
        refetcher_.ask_for(next);
        return &consumer;
      }
      deliver(next, consumer);
    }
    if (consumer.has_room() &&
        (least_busy == nullptr || consumer.busy_with() < least_busy->busy_with()))
      least_busy = &consumer;
  }
  return pending_set_.isolated.empty() ? nullptr : least_busy;
}

void Dispatcher::serve_own_queues(const Consumer* reserved) {
  const auto can_take = [&](const Consumer& consumer, const Pending& next) {
    return &consumer != reserved && next.payload != nullptr && !leases_.is_full() &&
           (consumer.busy_with() == 0 || !pending_set_.needs_isolation(next));
  };
  List<Consumer, on::Due> unserved;
  Consumer* rereader = nullptr;
  while (Consumer* const consumer = consumers_.due.first()) {
    Pending* next = nullptr;
    while (consumer->has_room() && (next = consumer->queue.first()) != nullptr &&
           can_take(*consumer, *next))
      deliver(*next, *consumer);
    decltype(unserved)::remove(*consumer);
    if (next == nullptr || !consumer->has_room()) continue;
    unserved.push_back(*consumer);
    if (next->payload == nullptr && refetcher_.ask_for(*next)) rereader = consumer;
  }
  if (rereader != nullptr) unserved.push_back(*rereader);
  unserved.for_each([&](Consumer& each) { consumers_.due.push_back(each); });
}

void Dispatcher::serve_common_queue(const Consumer* reserved) {
  while (!pending_set_.common.empty() && !leases_.is_full()) {
    Consumer* consumer = consumers_.open.first();
    if (consumer != nullptr && consumer == reserved) consumer = consumers_.open.after(*consumer);
    if (consumer == nullptr) return;
    Pending& next = *pending_set_.common.first();
    if (next.payload == nullptr) return static_cast<void>(refetcher_.ask_for(next));
    consumers_.open.push_back(*consumer);
    deliver(next, *consumer);
  }
}

void Dispatcher::deliver(Pending& pending, Consumer& consumer) {
  if (context_.wall > pending.payload->expires) {
    context_.host.note_expired();
    return pending_set_.remove(pending);
  }
  if (!pending.is_checked && !is_still_wanted(pending)) return pending_set_.remove(pending);
  Lease& lease = leases_.open(pending, consumer.id, context_.now);
  lease.is_trial = pending_set_.needs_isolation(pending);
  if (lease.is_trial) consumers_.set_has_suspect(consumer, true);
  if (consumer.id == kPuller) ++open_pulls_[lease.pull = last_pull_].live;
  const DeliveryTag tag{lease.id, pending.bytes};
  ++consumer.live;
  consumers_.charge(consumer, tag);
  pending_set_.note_leased(pending, consumer.id);
  context_.gauge().delivered.add();
  if (pending.failures != 0) context_.gauge().redeliveries.add();
  context_.host.lease(consumer.id, tag, pending.failures + 1, pending.payload->ref());
}

}  // namespace switchyard::stream
