// The part of a `Dispatcher` that stores and restores its cursor, seeks, and measures its backlog.
#include "dataplane/stream/dispatcher.h"

namespace switchyard::stream {

Cursor Dispatcher::take_cursor() {
  context_.has_changed = false;
  Cursor cursor{
      .dead_head = fetcher_.dead().head, .redriven = redriven(), .purged = fetcher_.purged()};
  for (const FetchSource& source : fetcher_.partitions()) {
    cursor.heads.push_back(source.head);
    if (source.seeks != SeekMark()) cursor.seeks.push_back({source.id, source.seeks});
  }
  pending_set_.parked().for_each([&](const Chain& chain) {
    cursor.parked.push_back({chain.id, *chain.parking});
  });
  cursor.unacknowledged.reserve(pending_set_.size());
  pending_set_.all().for_each([&](const Pending& pending) {
    const auto chain = pending.chain != nullptr ? std::optional(pending.chain->id) : std::nullopt;
    cursor.unacknowledged.push_back({pending.source, pending.location, pending.time, chain,
                                     pending.failures, pending.last, pending.is_suspect,
                                     pending.excused});
  });
  return cursor;
}

void Dispatcher::restore(const Cursor& cursor) {
  const std::size_t partitions = std::min<std::size_t>(cursor.heads.size(), stream().partitions());
  const auto exists = [&](SourceId source) {
    return source < partitions || source == kDeadLetters;
  };
  for (SourceId id = 0; id < partitions; ++id) fetcher_.move_head(id, cursor.heads[id]);
  fetcher_.move_head(kDeadLetters, cursor.dead_head);
  for (const Cursor::Purge& purge : cursor.purged) fetcher_.pass_over(purge);
  for (const auto& [partition, mark] : cursor.seeks) {
    if (exists(partition)) fetcher_.source(partition).seeks = mark;
  }
  fetcher_.redrive(cursor.redriven);
  for (const Cursor::Message& message : cursor.unacknowledged) {
    if (exists(message.source)) pending_set_.restore(message);
  }
  has_unchecked_letters_ = !cursor.seeks.empty();
  for (const auto& [chain, parking] : cursor.parked) {
    if (exists(parking.partition)) pending_set_.park(pending_set_.chain(chain), parking);
  }
  fetcher_.reconsider();
}

void Dispatcher::redefine(std::shared_ptr<const Stream> stream,
                          std::shared_ptr<const Subscription> subscription) {
  const Subscription& old = *context_.subscription;
  const bool selects_others =
      old.topics != subscription->topics || old.filter != subscription->filter;
  context_.stream = std::move(stream);
  context_.subscription = std::move(subscription);
  if (selects_others) pending_set_.all().for_each([](Pending& each) { each.is_checked = false; });
  fetcher_.reconsider();
  // Exhausted messages may now have more attempts, and suspects may now need isolation.
  Queue affected;
  pending_set_.exhausted.for_each([&](Pending& each) { affected.push_back(each); });
  for (Queue* const queue : {&pending_set_.isolated, &pending_set_.common}) {
    queue->for_each([&](Pending& each) {
      if (each.is_suspect) affected.push_back(each);
    });
  }
  affected.for_each([&](Pending& each) { pending_set_.requeue(each); });
}

void Dispatcher::seek(std::span<const std::optional<std::uint64_t>> offsets) {
  offsets = offsets.first(std::min<std::size_t>(offsets.size(), stream().partitions()));
  const auto moves = [&](SourceId source) { return source < offsets.size() && offsets[source]; };
  pending_set_.all().for_each([&](Pending& pending) {
    if (pending.source == kDeadLetters) pending.is_checked = false;
    if (moves(pending.source)) withdraw(pending);
  });
  pending_set_.parked().for_each([&](Chain& chain) {
    if (moves(chain.parking->partition)) pending_set_.unpark(chain);
  });
  for (std::size_t id = 0; id < offsets.size(); ++id) {
    if (offsets[id]) fetcher_.seek(static_cast<SourceId>(id), *offsets[id]);
  }
  has_unchecked_letters_ = true;
  drop_covered_letters();
  fetcher_.reconsider();
  context_.has_changed = true;
}

void Dispatcher::review() {
  for (const FetchSource& source : fetcher_.partitions())
    follow_retention(fetcher_.source(source.id), stream().gauges[source.id]->first_offset.get());
  pending_set_.trim_stuck_keys();
  drop_covered_letters();
  dead_letter_index_.review();
  if (context_.is_idle) leases_.shrink();
  write_gauge();
}

// Leased messages stay, since they may still be acknowledged. Exhausted ones stay, since their
// payloads may be in memory.
void Dispatcher::follow_retention(FetchSource& source, std::uint64_t first) {
  if (first <= source.first) return;
  source.first = first;
  fetcher_.skip_to(source, first);
  pending_set_.all().for_each([&](Pending& pending) {
    if (pending.source != source.id || pending.location.offset >= first ||
        pending.state == Pending::State::leased || pending.state == Pending::State::exhausted)
      return;
    context_.gauge().lost.add();
    pending_set_.remove(pending);
  });
  refetcher_.note_first(source.id, first);
}

void Dispatcher::write_gauge() {
  std::uint64_t backlog = pending_set_.size();
  WallTime oldest = WallTime::max();
  const auto add_unread = [&](const FetchSource& source, std::uint64_t end) {
    if (end <= source.head.offset) return;
    backlog += end - source.head.offset;
    oldest = std::min(oldest, source.head_time.value_or(context_.wall));
  };
  for (const FetchSource& source : fetcher_.partitions())
    add_unread(source, std::max(source.end, stream().gauges[source.id]->next_offset.get()));
  add_unread(fetcher_.dead(), redriven().offset - fetcher_.purged_unread());
  pending_set_.parked().for_each([&](const Chain& chain) {
    backlog += chain.parking->count;
    if (chain.parking->count != 0) oldest = std::min(oldest, chain.parking->time);
  });
  std::uint64_t exhausted = 0;
  pending_set_.all().for_each([&](const Pending& pending) {
    oldest = std::min(oldest, pending.time);
    exhausted += pending.state == Pending::State::exhausted ? 1 : 0;
  });
  context_.gauge().exhausted.set(exhausted);
  context_.gauge().backlog.set(backlog);
  context_.gauge().oldest_unacknowledged_ms.set(backlog == 0 ? 0
                                                             : oldest.time_since_epoch().count());
}

}  // namespace switchyard::stream
