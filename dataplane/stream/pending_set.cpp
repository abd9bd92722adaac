#include "dataplane/stream/pending_set.h"

namespace switchyard::stream {
namespace {

constexpr std::size_t kPlus = 1;
constexpr std::size_t kMinus = SIZE_MAX;

}  // namespace

PendingSet::PendingSet(Context& context, Consumers& consumers)
    : payloads(context), context_(context), consumers_(consumers), backoffs_(context),
      chains_(context.pool, context.seed), window_(context.now) {}

PendingSet::~PendingSet() {
  while (!all_.empty()) remove(*all_.last());
}

Chain* PendingSet::find_chain(std::uint64_t id) {
  const auto found = chains_.find(id);
  return found == chains_.end() ? nullptr : &found->second;
}

Chain& PendingSet::chain(std::uint64_t id) {
  Chain& found = chains_[id];
  found.id = id;
  return found;
}

Pending& PendingSet::create(SourceId source, const LogLocation& location, Chain* chain,
                            WallTime time) {
  Pending& pending = *new (context_.pool.take(sizeof(Pending))) Pending;
  pending.location = location;
  pending.time = time;
  pending.since = context_.now;
  pending.chain = chain;
  pending.source = source;
  all_.push_back(pending);
  ++size_;
  if (chain == nullptr) return pending;
  if (chain->size++ != 0) pending.rank = chain->messages.last()->rank + 1;
  chain->messages.push_back(pending);
  if (chain->next == nullptr) chain->next = &pending;
  return pending;
}

Pending& PendingSet::add(SourceId source, const LogLocation& location, Chain* chain,
                         const MessageRef& message, Bytes properties) {
  Pending& pending = create(source, location, chain, message.time);
  pending.bytes = static_cast<std::uint32_t>(message.packet.size());
  pending.is_checked = true;
  payloads.keep(pending, message, properties);
  add_to_totals(pending, kPlus);
  offer(pending);
  return pending;
}

void PendingSet::restore(const Cursor::Message& message) {
  Chain* const its_chain = message.chain ? &chain(*message.chain) : nullptr;
  Pending& pending = create(message.source, message.location, its_chain, message.time);
  pending.failures = message.failures;
  pending.last = message.last;
  pending.is_suspect = message.is_suspect;
  pending.excused = message.excused;
  if (its_chain != nullptr && pending.was_rejected()) ++its_chain->rejected;
  payloads.note_missing(pending);
  add_to_totals(pending, kPlus);
  requeue(pending);
}

void PendingSet::give_payload(Pending& pending, const MessageRef& message, Bytes properties) {
  add_to_totals(pending, kMinus);
  pending.bytes = static_cast<std::uint32_t>(message.packet.size());
  add_to_totals(pending, kPlus);
  payloads.keep(pending, message, properties);
}

void PendingSet::remove(Pending& pending) {
  Chain* const chain = pending.chain;
  if (chain != nullptr) {
    if (chain->next == &pending) pass(*chain);
    if (pending.state == Pending::State::leased) --chain->leased;
    if (pending.was_rejected()) --chain->rejected;
    --chain->size;
  }
  add_to_totals(pending, kMinus);
  payloads.forget(pending);
  std::destroy_at(&pending);
  context_.pool.give_back(&pending, sizeof pending);
  --size_;
  context_.has_changed = true;
  if (chain == nullptr) return;
  if (chain->parking) {
    may_need_refill_ |= chain->size <= context_.limits.behind_stuck_key / 2;
  } else if (chain->size == 0) {
    chains_.erase(std::uint64_t{chain->id});
    return;
  }
  offer_next(*chain);
}

void PendingSet::note_leased(Pending& pending, ConsumerId consumer) {
  set_state(pending, Pending::State::leased);
  if (Chain* const chain = pending.chain) {
    ++chain->leased;
    chain->holder = consumer;
    pass(*chain);
    offer_next(*chain);
  }
}

void PendingSet::note_failure(Pending& pending, Outcome outcome, Blame blame) {
  const bool is_excused = blame == Blame::unknown;
  const bool is_answered = outcome == Outcome::refused || outcome == Outcome::too_large;
  if (is_excused ? pending.excused < UINT8_MAX : pending.failures < UINT32_MAX - 1) {
    pending.failures = std::min(pending.failures + 1, UINT32_MAX - 1);
    pending.excused = static_cast<std::uint8_t>(pending.excused + (is_excused ? 1 : 0));
  }
  // Once a suspect has failed twice by itself, it is taken to have caused the failure before.
  if (!is_excused && pending.is_suspect && outcome == pending.last && pending.excused != 0 &&
      pending.failures - pending.excused == 2)
    --pending.excused;
  pending.is_suspect =
      !is_answered && (is_excused || pending.is_suspect || outcome == Outcome::disconnected);
  pending.last = outcome;
  pending.since = context_.now;
  context_.has_changed = true;
}

void PendingSet::take_back(Pending& pending, Outcome outcome, Blame blame) {
  Chain* const chain = pending.chain;
  const bool was_rejected = pending.was_rejected();
  if (outcome != Outcome::unsent) note_failure(pending, outcome, blame);
  if (chain != nullptr) {
    --chain->leased;
    chain->rejected += (pending.was_rejected() ? 1 : 0) - (was_rejected ? 1 : 0);
    if (chain->next == nullptr || static_cast<std::int32_t>(pending.rank - chain->next->rank) < 0) {
      if (chain->next != nullptr && chain->next->state == Pending::State::queued)
        Queue::remove(*chain->next);
      chain->next = &pending;
    }
  }
  if (outcome == Outcome::unsent || is_exhausted(pending)) {
    requeue(pending);
  } else {
    set_state(pending, Pending::State::waiting);
    backoffs_.add_failed(pending);
  }
  if (chain != nullptr) offer_next(*chain);
}

void PendingSet::postpone_unreadable(Pending& pending) {
  set_state(pending, Pending::State::waiting);
  pending.since = context_.now;
  backoffs_.add_unreadable(pending);
}

void PendingSet::requeue(Pending& pending) {
  if (is_exhausted(pending)) {
    set_state(pending, Pending::State::exhausted);
    return exhausted.push_back(pending);
  }
  set_state(pending, Pending::State::queued);
  offer(pending);
}

bool PendingSet::is_exhausted(const Pending& pending) const {
  const auto& dead_letter = context_.subscription->dead_letter;
  const std::uint32_t used = pending.failures - pending.excused;
  return dead_letter && used != 0 && used >= dead_letter->max_attempts;
}

// Without dead letters no attempts are at stake, so one disconnect isolates nothing. But a message
// that keeps crashing its consumers must not make the others fail for ever.
bool PendingSet::needs_isolation(const Pending& pending) const {
  return pending.is_suspect && (context_.subscription->dead_letter ||
                                (pending.last == Outcome::disconnected && pending.failures > 1));
}

void PendingSet::add_to_totals(const Pending& pending, std::size_t sign) {
  if (pending.state != Pending::State::queued) return;
  queued_.count += sign;
  queued_.bytes += sign * pending.bytes;
  if (pending.since < window_) return;
  fresh_.count += sign;
  fresh_.bytes += sign * pending.bytes;
}

void PendingSet::set_state(Pending& pending, Pending::State state) {
  Queue::remove(pending);
  add_to_totals(pending, kMinus);
  pending.state = state;
  add_to_totals(pending, kPlus);
}

void PendingSet::offer(Pending& pending) {
  if (pending.chain == nullptr)
    return (needs_isolation(pending) ? isolated : common).push_back(pending);
  if (pending.chain->next == &pending) offer_next(*pending.chain);
}

void PendingSet::offer_next(Chain& chain) {
  Pending* const next = chain.next;
  if (next == nullptr || next->state != Pending::State::queued || Queue::is_listed(*next)) return;
  if (chain.leased != 0 &&
      (context_.ordering() == Ordering::key || (chain.rejected != 0 && next->failures == 0)))
    return;
  Consumer* const owner = consumers_.owner_of(chain.id);
  if (owner == nullptr || (chain.leased != 0 && chain.holder != owner->id)) return;
  owner->queue.push_back(*next);
  if (!decltype(consumers_.due)::is_listed(*owner)) consumers_.due.push_back(*owner);
}

void PendingSet::pass(Chain& chain) {
  do {
    chain.next = chain.messages.after(*chain.next);
  } while (chain.next != nullptr && chain.next->state == Pending::State::leased);
}

bool PendingSet::is_stuck(const Chain& chain) const {
  if (chain.size < context_.limits.behind_stuck_key) return false;
  const Pending& first = *chain.messages.first();
  return first.failures != 0 || context_.now - first.since >= kStallTime;
}

void PendingSet::park(Chain& chain, const Parking& parking) {
  chain.parking = parking;
  parked_.push_back(chain);
  ++parked_count_;
  may_need_refill_ = true;
}

void PendingSet::unpark(Chain& chain) {
  chain.parking.reset();
  decltype(parked_)::remove(chain);
  --parked_count_;
  context_.has_changed = true;
  if (chain.size == 0) chains_.erase(std::uint64_t{chain.id});
}

void PendingSet::trim_stuck_keys() {
  if (context_.ordering() != Ordering::key || size_ < context_.limits.ahead) return;
  for (auto& [id, each] : chains_) {
    if (each.size > 2 * context_.limits.behind_stuck_key && is_stuck(each)) trim(each);
  }
}

// Only a key's first message can have been sent, so its tail is unsent and can be read again later.
void PendingSet::trim(Chain& chain) {
  while (chain.size > context_.limits.behind_stuck_key) {
    Pending& last = *chain.messages.last();
    if (last.source == kDeadLetters) return;
    if (!chain.parking && can_park()) park(chain, {.partition = last.source});
    if (!chain.parking || chain.parking->partition != last.source) return;
    chain.parking->from = last.location;
    chain.parking->time = last.time;
    ++chain.parking->count;
    remove(last);
  }
}

// Serving the key that is furthest behind lets it catch up with others, and then share their reads.
Chain* PendingSet::next_to_refill() {
  if (!may_need_refill_) return nullptr;
  Chain* found = nullptr;
  const auto lag_of = [](const Chain& each) {
    return std::pair(each.parking->time, each.parking->from.offset);
  };
  parked_.for_each([&](Chain& each) {
    if (each.size <= context_.limits.behind_stuck_key / 2 &&
        (found == nullptr || lag_of(each) < lag_of(*found)))
      found = &each;
  });
  may_need_refill_ = found != nullptr;
  return found;
}

void PendingSet::note_time() {
  if (context_.now < end_of_window()) return;
  window_ = context_.now;
  fresh_ = {};
}

void PendingSet::prepare() {
  backoffs_.release_due([&](Pending& pending) { requeue(pending); });
  if (!consumers_.take_change() || chains_.empty()) return;
  for (const ConsumerId member : consumers_.members()) consumers_[member].queue.clear();
  all_.for_each([&](Pending& pending) {
    if (pending.chain != nullptr) offer(pending);
  });
}

}  // namespace switchyard::stream
