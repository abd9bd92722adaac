// The part of a `Dispatcher` that moves, stores and measures its place.
#include "dataplane/stream/dispatcher.h"

namespace switchyard::stream {

Place Dispatcher::take_place() {
  context_.has_changed = false;
  Place place{.dead_head = feeder_.dead().head, .redriven = redriven()};
  for (const Source& source : feeder_.partitions()) place.heads.push_back(source.head);
  ledger_.parked().for_each([&](const Chain& chain) {
    place.parked.push_back({chain.id, *chain.parking});
  });
  place.unacknowledged.reserve(ledger_.size());
  ledger_.all().for_each([&](const Pending& pending) {
    const auto chain = pending.chain != nullptr ? std::optional(pending.chain->id) : std::nullopt;
    place.unacknowledged.push_back(
        {pending.source, pending.spot, pending.time, chain, pending.failures, pending.last});
  });
  return place;
}

void Dispatcher::restore(const Place& place) {
  const std::size_t partitions = std::min<std::size_t>(place.heads.size(), stream().partitions());
  const auto exists = [&](SourceId source) {
    return source < partitions || source == kDeadLetters;
  };
  for (SourceId id = 0; id < partitions; ++id) feeder_.move_head(id, place.heads[id]);
  feeder_.move_head(kDeadLetters, place.dead_head);
  feeder_.redrive(place.redriven);
  for (const Place::Message& message : place.unacknowledged) {
    if (!exists(message.source)) continue;
    ledger_.restore(message.source, message.spot,
                    message.chain ? &ledger_.chain(*message.chain) : nullptr, message.time,
                    message.failures, message.last);
  }
  for (const auto& [chain, parking] : place.parked) {
    if (exists(parking.partition)) ledger_.park(ledger_.chain(chain), parking);
  }
  feeder_.reconsider();
}

void Dispatcher::redefine(std::shared_ptr<const Stream> stream,
                          std::shared_ptr<const Subscription> subscription) {
  const Subscription& old = *context_.subscription;
  const bool selects_others =
      old.topics != subscription->topics || old.filter != subscription->filter;
  context_.stream = std::move(stream);
  context_.subscription = std::move(subscription);
  if (selects_others) ledger_.all().for_each([](Pending& each) { each.is_vetted = false; });
  feeder_.reconsider();
  // They may have been given more attempts.
  Queue doomed;
  ledger_.doomed.for_each([&](Pending& each) { doomed.push_back(each); });
  doomed.for_each([&](Pending& each) { ledger_.requeue(each); });
}

void Dispatcher::seek(std::span<const std::optional<std::uint64_t>> offsets) {
  offsets = offsets.first(std::min<std::size_t>(offsets.size(), stream().partitions()));
  const auto moves = [&](SourceId source) { return source < offsets.size() && offsets[source]; };
  ledger_.all().for_each([&](Pending& pending) {
    if (!moves(pending.source)) return;
    // Its lease stays open, so that a consumer that sits on it is still found out.
    if (pending.state == Pending::State::leased) leases_.of(pending).message = nullptr;
    ledger_.remove(pending);
  });
  ledger_.parked().for_each([&](Chain& chain) {
    if (moves(chain.parking->partition)) ledger_.unpark(chain);
  });
  for (std::size_t id = 0; id < offsets.size(); ++id) {
    if (!offsets[id]) continue;
    const PartitionGauge& gauge = *stream().gauges[id];
    feeder_.move_head(
        static_cast<SourceId>(id),
        {std::min(std::max(*offsets[id], gauge.first_offset.get()), gauge.next_offset.get())});
  }
  feeder_.reconsider();
  context_.has_changed = true;
}

void Dispatcher::redrive(const log::Point& end) {
  feeder_.redrive(Spot::at(end));
  context_.has_changed = true;
}

std::uint64_t Dispatcher::first_letter_needed() const {
  std::uint64_t first = feeder_.dead().head.offset;
  ledger_.all().for_each([&](const Pending& pending) {
    if (pending.source == kDeadLetters) first = std::min(first, pending.spot.offset);
  });
  return first;
}

void Dispatcher::note_first_letter(const log::Point& first) {
  if (redriven().offset < first.offset) redrive(first);
  follow_retention(feeder_.source(kDeadLetters), first.offset);
}

void Dispatcher::review() {
  for (const Source& source : feeder_.partitions())
    follow_retention(feeder_.source(source.id), stream().gauges[source.id]->first_offset.get());
  ledger_.trim_stuck_keys();
  if (context_.is_idle) leases_.shrink();
  write_gauge();
}

// What is out with a consumer may still be acknowledged, and what is doomed may have its payload.
void Dispatcher::follow_retention(Source& source, std::uint64_t first) {
  if (first <= source.first) return;
  source.first = first;
  feeder_.skip_to(source, first);
  ledger_.all().for_each([&](Pending& pending) {
    if (pending.source != source.id || pending.spot.offset >= first ||
        pending.state == Pending::State::leased || pending.state == Pending::State::doomed)
      return;
    context_.gauge().lost.add();
    ledger_.remove(pending);
  });
  revisits_.note_first(source.id, first);
}

void Dispatcher::write_gauge() {
  std::uint64_t backlog = ledger_.size();
  WallTime oldest = WallTime::max();
  const auto add_unread = [&](const Source& source, std::uint64_t end) {
    if (end <= source.head.offset) return;
    backlog += end - source.head.offset;
    oldest = std::min(oldest, source.head_time.value_or(context_.wall));
  };
  for (const Source& source : feeder_.partitions())
    add_unread(source, std::max(source.end, stream().gauges[source.id]->next_offset.get()));
  add_unread(feeder_.dead(), redriven().offset);
  ledger_.parked().for_each([&](const Chain& chain) {
    backlog += chain.parking->count;
    if (chain.parking->count != 0) oldest = std::min(oldest, chain.parking->time);
  });
  ledger_.all().for_each([&](const Pending& pending) { oldest = std::min(oldest, pending.time); });
  context_.gauge().backlog.set(backlog);
  context_.gauge().oldest_unacknowledged_ms.set(backlog == 0 ? 0
                                                             : oldest.time_since_epoch().count());
}

}  // namespace switchyard::stream
