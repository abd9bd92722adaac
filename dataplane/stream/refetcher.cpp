#include "dataplane/stream/refetcher.h"

#include "dataplane/stream/dead_letter_log.h"

namespace switchyard::stream {

Instant Refetcher::next_deadline() const {
  return sweeps_resume_ > context_.now ? sweeps_resume_ : Instant::max();
}

bool Refetcher::ask_for(const Pending& pending) {
  if (std::exchange(is_rereading_, true)) return false;
  ask(pending.source, pending.location, Fetch::Purpose::reread);
  return true;
}

void Refetcher::plan_sweep() {
  if (is_sweeping_ || pending_set_.parked().empty() || context_.now < sweeps_resume_ ||
      !fetcher_.has_room_to_read() || !fetcher_.may_read_ahead())
    return;
  const Chain* const chain = pending_set_.next_to_refill();
  is_sweeping_ = chain != nullptr;
  if (is_sweeping_) ask(chain->parking->partition, chain->parking->from, Fetch::Purpose::sweep);
}

void Refetcher::ask(SourceId source, const LogLocation& from, Fetch::Purpose purpose) {
  context_.host.fetch({from, fetcher_.next_serial(), context_.limits.read_bytes, source, purpose});
}

void Refetcher::receive(const Fetch& fetch, const log::Reading& reading, SourceState state) {
  const bool is_readable = state.exists && reading.damage.empty();
  if (fetch.purpose == Fetch::Purpose::reread) {
    is_rereading_ = false;
    return restore_payloads(fetch, reading, is_readable);
  }
  is_sweeping_ = false;
  if (is_readable) return sweep(fetch, reading);
  sweeps_resume_ = context_.now + kPauseAfterDamage;
}

// The messages around the wanted one are likely to be needed next, so their payloads are kept too.
void Refetcher::restore_payloads(const Fetch& fetch, const log::Reading& reading,
                                 bool is_readable) {
  const auto find = [&](std::uint64_t offset) {
    Pending* const pending = pending_set_.payloads.find_missing(fetch.source, offset);
    return pending != nullptr && pending->state != Pending::State::leased ? pending : nullptr;
  };
  for (const log::Frame& frame : reading.frames) {
    for_each_message(
        fetch.source, frame,
        [&](const LogLocation& location, const MessageRef& message, const mqtt::Publish& fields) {
          if (Pending* const pending = find(location.offset))
            pending_set_.give_payload(*pending, message, fields.properties);
          return true;
        });
  }
  Pending* const absent = find(fetch.from.offset);
  if (absent == nullptr) return;
  if (!is_readable) return pending_set_.postpone_unreadable(*absent);
  context_.gauge().lost.add();
  pending_set_.remove(*absent);
}

// Every key whose parked messages begin within the reading takes part.
void Refetcher::sweep(const Fetch& fetch, const log::Reading& reading) {
  const LogLocation head = fetcher_.source(fetch.source).head;
  if (reading.frames.empty()) {
    const bool was_overtaken = reading.next.offset > fetch.from.offset;
    return note_first(fetch.source, was_overtaken ? reading.next.offset : fetch.from.offset + 1);
  }
  const bool is_last = reading.next.offset >= head.offset;
  const LogLocation end = is_last ? head : LogLocation::at(reading.next);
  const std::uint64_t first = reading.frames[0].header.offset;
  const std::uint64_t begin = std::min(fetch.from.offset, first);
  const auto takes_part = [&](const Chain& chain, std::uint64_t before) {
    return chain.parking && chain.parking->partition == fetch.source &&
           chain.parking->from.offset >= begin && chain.parking->from.offset < before &&
           chain.halted_in != fetch.serial;
  };
  bool has_gap = first > begin;
  const auto visit = [&](const LogLocation& location, const MessageRef& message,
                         const mqtt::Publish& fields) {
    if (location.offset >= end.offset) return false;
    if (message.key.empty()) return true;
    Chain* const chain = pending_set_.find_chain(chain_of_key(message.key));
    if (chain == nullptr || !takes_part(*chain, location.offset + 1) || !context_.selects(fields))
      return true;
    Parking& parking = *chain->parking;
    parking.has_lost |= has_gap;
    if (pending_set_.is_stuck(*chain) || !fetcher_.has_room_to_admit()) {
      parking.from = location;
      parking.time = message.time;
      chain->halted_in = fetch.serial;
    } else {
      parking.count -= std::min<std::uint64_t>(parking.count, 1);
      pending_set_.add(fetch.source, location, chain, message, fields.properties);
    }
    return true;
  };
  for (const log::Frame& frame : reading.frames) {
    has_gap |= frame.is_gap();
    if (!for_each_message(fetch.source, frame, visit)) break;
  }
  pending_set_.parked().for_each([&](Chain& chain) {
    if (!takes_part(chain, end.offset + (is_last ? 1 : 0))) return;
    chain.parking->has_lost |= has_gap;
    chain.parking->time = reading.frames.back().header.time;
    move_on(chain, end);
  });
}

void Refetcher::note_first(SourceId partition, std::uint64_t first) {
  pending_set_.parked().for_each([&](Chain& chain) {
    if (chain.parking->partition != partition || chain.parking->from.offset >= first) return;
    chain.parking->has_lost = true;
    move_on(chain, {first});
  });
}

// How many lost messages were this key's is known only once all its other messages have been read.
void Refetcher::move_on(Chain& chain, const LogLocation& to) {
  Parking& parking = *chain.parking;
  parking.from = to;
  context_.has_changed = true;
  if (to.offset < fetcher_.source(parking.partition).head.offset) return;
  if (parking.has_lost) context_.gauge().lost.add(parking.count);
  pending_set_.unpark(chain);
}

}  // namespace switchyard::stream
