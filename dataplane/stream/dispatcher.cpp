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
  ledger_.note_time();
}

void Dispatcher::advance() {
  if (!consumers_.members().empty()) idle_from_ = context_.now + kIdleAfter;
  context_.is_idle = context_.now >= idle_from_;
  expire_leases();
  ledger_.prepare();
  bury_doomed();
  serve_own_queues();
  serve_common_queue();
  ledger_.payloads.evict();
  feeder_.plan(!revisits_.is_rereading());
  if (!context_.is_idle) revisits_.plan_sweep();
  context_.gauge().consumers.set(consumers_.members().size());
}

Instant Dispatcher::next_deadline() const {
  const Instant next =
      std::min({ledger_.next_retry(), feeder_.next_deadline(), revisits_.next_deadline()});
  const Lease* const oldest = leases_.oldest();
  return oldest == nullptr ? next : std::min(next, oldest->since + subscription().ack_deadline);
}

void Dispatcher::receive(const Fetch& fetch, const log::Reading& reading, SourceState state) {
  if (fetch.purpose == Fetch::Purpose::reread || fetch.purpose == Fetch::Purpose::sweep)
    return revisits_.receive(fetch, reading, state);
  feeder_.receive(fetch, reading, state);
}

bool Dispatcher::settle(ConsumerId consumer, Ticket ticket, Outcome outcome) {
  Consumer& holder = consumers_[consumer];
  consumers_.refund(holder, ticket);
  Lease* const lease = leases_.find(ticket.id);
  if (lease == nullptr || lease->consumer != consumer) return false;
  --holder.live;
  dismiss_if_stalled(holder);
  leases_.close(*lease);
  if (lease->message == nullptr) return false;
  if (outcome == Outcome::acknowledged) {
    context_.gauge().acknowledged.add();
    ledger_.remove(*lease->message);
  } else {
    ledger_.take_back(*lease->message, outcome);
  }
  return true;
}

// The consumer's slot stays taken, since MQTT frees a packet id only by its acknowledgement.
void Dispatcher::expire_leases() {
  const Instant latest = context_.now - subscription().ack_deadline;
  for (Lease* lease = nullptr; (lease = leases_.oldest()) != nullptr && lease->since <= latest;) {
    leases_.close(*lease);
    if (lease->message != nullptr) ledger_.take_back(*lease->message, Outcome::deadline_passed);
    Consumer& holder = consumers_[lease->consumer];
    --holder.live;
    dismiss_if_stalled(holder);
  }
}

void Dispatcher::dismiss_if_stalled(Consumer& consumer) {
  if (consumer.live != 0 || consumer.id == kPuller || !consumer.is_member || consumer.has_room())
    return;
  consumers_.retire(consumer);
  context_.outlet.dismiss(consumer.id);
}

void Dispatcher::bury_doomed() {
  while (Pending* const pending = ledger_.doomed.first()) {
    if (pending->payload == nullptr) return static_cast<void>(revisits_.ask_for(*pending));
    if (!context_.outlet.bury(pending->payload->parcel(), pending->failures, pending->last)) return;
    context_.gauge().dead_lettered.add();
    ledger_.remove(*pending);
  }
}

void Dispatcher::serve_own_queues() {
  List<Consumer, on::Due> unserved;
  Consumer* rereader = nullptr;
  while (Consumer* const consumer = consumers_.due.first()) {
    Pending* next = nullptr;
    while (consumer->has_room() && (next = consumer->queue.first()) != nullptr &&
           next->payload != nullptr && !leases_.is_full())
      hand(*next, *consumer);
    decltype(unserved)::remove(*consumer);
    if (next == nullptr || !consumer->has_room()) continue;
    unserved.push_back(*consumer);
    if (next->payload == nullptr && revisits_.ask_for(*next)) rereader = consumer;
  }
  if (rereader != nullptr) unserved.push_back(*rereader);
  unserved.for_each([&](Consumer& each) { consumers_.due.push_back(each); });
}

void Dispatcher::serve_common_queue() {
  while (!ledger_.common.empty() && !consumers_.open.empty() && !leases_.is_full()) {
    Pending& next = *ledger_.common.first();
    if (next.payload == nullptr) return static_cast<void>(revisits_.ask_for(next));
    Consumer& consumer = *consumers_.open.first();
    consumers_.open.push_back(consumer);
    hand(next, consumer);
  }
}

void Dispatcher::hand(Pending& pending, Consumer& consumer) {
  const Parcel message = pending.payload->parcel();
  if (context_.wall > pending.payload->expires) {
    context_.outlet.note_expired();
    return ledger_.remove(pending);
  }
  if (!std::exchange(pending.is_vetted, true) && pending.source != kDeadLetters &&
      !context_.selects(message.fields()))
    return ledger_.remove(pending);
  const Ticket ticket{leases_.open(pending, consumer.id, context_.now).id, pending.bytes};
  ++consumer.live;
  consumers_.charge(consumer, ticket);
  ledger_.note_leased(pending, consumer.id);
  context_.gauge().delivered.add();
  if (pending.failures != 0) context_.gauge().redeliveries.add();
  context_.outlet.lease(consumer.id, ticket, pending.failures + 1, message);
}

}  // namespace switchyard::stream
