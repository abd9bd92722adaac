// The part of a `Dispatcher` that dead-letters messages, and redrives or purges them.
#include "dataplane/stream/dispatcher.h"

namespace switchyard::stream {

void Dispatcher::dead_letter_exhausted() {
  while (Pending* const pending = pending_set_.exhausted.first()) {
    if (!context_.host.has_room_for_dead_letters()) return;
    if (pending->payload == nullptr) return static_cast<void>(refetcher_.ask_for(*pending));
    if (!is_still_wanted(*pending)) {
      pending_set_.remove(*pending);
      continue;
    }
    const MessageRef message = pending->payload->ref();
    const std::optional<bool> is_dead =
        fetcher_.may_be_dead(message) ? dead_letter_index_.contains(message) : false;
    if (!is_dead.has_value()) return;
    if (!*is_dead) {
      if (!context_.host.add_dead_letter(message, pending->failures, pending->last)) return;
      dead_letter_index_.add(message);
      context_.gauge().dead_lettered.add();
    }
    pending_set_.remove(*pending);
  }
}

// The payload must be loaded. A redriven dead letter is not filtered again, but a seek may have
// superseded it.
bool Dispatcher::is_still_wanted(Pending& pending) {
  if (std::exchange(pending.is_checked, true)) return true;
  const MessageRef message = pending.payload->ref();
  return pending.source == kDeadLetters ? !fetcher_.is_covered(pending.location.offset, message)
                                        : context_.selects(message.fields());
}

// Only its payload tells which partition a dead letter came from, so some must be read first.
void Dispatcher::drop_covered_letters() {
  if (!std::exchange(has_unchecked_letters_, false)) return;
  pending_set_.all().for_each([&](Pending& pending) {
    if (pending.source != kDeadLetters || pending.is_checked) return;
    if (pending.payload != nullptr) {
      if (!is_still_wanted(pending)) withdraw(pending);
      return;
    }
    has_unchecked_letters_ = true;
    if (pending.state == Pending::State::queued || pending.state == Pending::State::exhausted)
      refetcher_.ask_for(pending);
  });
}

void Dispatcher::redrive(const log::Point& end) {
  fetcher_.redrive(LogLocation::at(end));
  dead_letter_index_.clear();
  context_.has_changed = true;
}

bool Dispatcher::purge(const log::Point& end) {
  if (!fetcher_.pass_over({redriven().offset, LogLocation::at(end)})) return false;
  redrive(end);
  return true;
}

std::uint64_t Dispatcher::first_letter_needed() const {
  std::uint64_t first = fetcher_.dead().head.offset;
  pending_set_.all().for_each([&](const Pending& pending) {
    if (pending.source == kDeadLetters) first = std::min(first, pending.location.offset);
  });
  return first;
}

void Dispatcher::note_first_letter(const log::Point& first) {
  if (redriven().offset < first.offset) redrive(first);
  follow_retention(fetcher_.source(kDeadLetters), first.offset);
}

}  // namespace switchyard::stream
