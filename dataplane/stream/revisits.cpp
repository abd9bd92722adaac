#include "dataplane/stream/revisits.h"

#include "dataplane/stream/letters.h"

namespace switchyard::stream {

Instant Revisits::next_deadline() const {
  return sweeps_resume_ > context_.now ? sweeps_resume_ : Instant::max();
}

bool Revisits::ask_for(const Pending& pending) {
  if (std::exchange(is_rereading_, true)) return false;
  ask(pending.source, pending.spot, Fetch::Purpose::reread);
  return true;
}

void Revisits::plan_sweep() {
  if (is_sweeping_ || ledger_.parked().empty() || context_.now < sweeps_resume_ ||
      !feeder_.has_room_to_read() || !feeder_.has_patience())
    return;
  const Chain* const chain = ledger_.hungriest();
  is_sweeping_ = chain != nullptr;
  if (is_sweeping_) ask(chain->parking->partition, chain->parking->from, Fetch::Purpose::sweep);
}

void Revisits::ask(SourceId source, const Spot& from, Fetch::Purpose purpose) {
  context_.outlet.fetch({from, feeder_.next_serial(), context_.bounds.read_bytes, source, purpose});
}

void Revisits::receive(const Fetch& fetch, const log::Reading& reading, SourceState state) {
  const bool is_readable = state.exists && reading.damage.empty();
  if (fetch.purpose == Fetch::Purpose::reread) {
    is_rereading_ = false;
    return restore_payloads(fetch, reading, is_readable);
  }
  is_sweeping_ = false;
  if (is_readable) return sweep(fetch, reading);
  sweeps_resume_ = context_.now + kRestAfterDamage;
}

// Its neighbours are likely to be wanted next, so they are taken too.
void Revisits::restore_payloads(const Fetch& fetch, const log::Reading& reading, bool is_readable) {
  const auto find = [&](std::uint64_t offset) {
    Pending* const pending = ledger_.payloads.find_missing(fetch.source, offset);
    return pending != nullptr && pending->state != Pending::State::leased ? pending : nullptr;
  };
  for (const log::Frame& frame : reading.frames) {
    for_each_message(fetch.source, frame,
                     [&](const Spot& spot, const Parcel& message, const mqtt::Publish& fields) {
                       if (Pending* const pending = find(spot.offset))
                         ledger_.give_payload(*pending, message, fields.properties);
                       return true;
                     });
  }
  Pending* const absent = find(fetch.from.offset);
  if (absent == nullptr) return;
  if (!is_readable) return ledger_.postpone_unreadable(*absent);
  context_.gauge().lost.add();
  ledger_.remove(*absent);
}

// Every key whose parked messages begin within the reading takes part.
void Revisits::sweep(const Fetch& fetch, const log::Reading& reading) {
  const Spot head = feeder_.source(fetch.source).head;
  if (reading.frames.empty()) {
    const bool was_overtaken = reading.next.offset > fetch.from.offset;
    return note_first(fetch.source, was_overtaken ? reading.next.offset : fetch.from.offset + 1);
  }
  const bool is_last = reading.next.offset >= head.offset;
  const Spot end = is_last ? head : Spot::at(reading.next);
  const std::uint64_t first = reading.frames[0].header.offset;
  const std::uint64_t begin = std::min(fetch.from.offset, first);
  const auto takes_part = [&](const Chain& chain, std::uint64_t before) {
    return chain.parking && chain.parking->partition == fetch.source &&
           chain.parking->from.offset >= begin && chain.parking->from.offset < before &&
           chain.halted_in != fetch.serial;
  };
  bool has_gap = first > begin;
  const auto visit = [&](const Spot& spot, const Parcel& message, const mqtt::Publish& fields) {
    if (spot.offset >= end.offset) return false;
    if (message.key.empty()) return true;
    Chain* const chain = ledger_.find_chain(chain_of_key(message.key));
    if (chain == nullptr || !takes_part(*chain, spot.offset + 1) || !context_.selects(fields))
      return true;
    Parking& parking = *chain->parking;
    parking.has_lost |= has_gap;
    if (ledger_.is_stuck(*chain) || !feeder_.has_room_to_admit()) {
      parking.from = spot;
      parking.time = message.time;
      chain->halted_in = fetch.serial;
    } else {
      parking.count -= std::min<std::uint64_t>(parking.count, 1);
      ledger_.add(fetch.source, spot, chain, message, fields.properties);
    }
    return true;
  };
  for (const log::Frame& frame : reading.frames) {
    has_gap |= frame.is_gap();
    if (!for_each_message(fetch.source, frame, visit)) break;
  }
  ledger_.parked().for_each([&](Chain& chain) {
    if (!takes_part(chain, end.offset + (is_last ? 1 : 0))) return;
    chain.parking->has_lost |= has_gap;
    chain.parking->time = reading.frames.back().header.time;
    move_on(chain, end);
  });
}

void Revisits::note_first(SourceId partition, std::uint64_t first) {
  ledger_.parked().for_each([&](Chain& chain) {
    if (chain.parking->partition != partition || chain.parking->from.offset >= first) return;
    chain.parking->has_lost = true;
    move_on(chain, {first});
  });
}

// Which of the lost messages were this key's is known only once the rest have been counted off.
void Revisits::move_on(Chain& chain, const Spot& to) {
  Parking& parking = *chain.parking;
  parking.from = to;
  context_.has_changed = true;
  if (to.offset < feeder_.source(parking.partition).head.offset) return;
  if (parking.has_lost) context_.gauge().lost.add(parking.count);
  ledger_.unpark(chain);
}

}  // namespace switchyard::stream
