#include "dataplane/tcp/receiver.h"

#include "dataplane/tcp/settings.h"

namespace switchyard::tcp {

Receiver::Outcome Receiver::accept(const Segment& segment, bool may_pass, Pool& pool) {
  Outcome outcome;
  outcome.was_irregular = segment.sequence != at.next || reassembly != nullptr || at.finished;
  if (at.finished) return outcome;

  const Range given{segment.sequence,
                    segment.sequence + static_cast<std::uint32_t>(segment.payload.size())};
  const Range wanted{std::max(given.begin, at.next), std::min(given.end, at.next + window())};
  outcome.was_irregular |= wanted.end != given.end;
  if (segment.has(kFin) && wanted.end == given.end) {
    at.has_fin = true;
    at.fin_at = given.end;
  }
  if (wanted.begin < wanted.end) {
    const Bytes bytes(segment.payload.data() + (wanted.begin - given.begin), wanted.size());
    if (wanted.begin != at.next) {
      outcome.lacked_memory = !keep_for_later(wanted.begin, bytes, pool);
    } else {
      while (at.next < wanted.end && !outcome.lacked_memory)
        accept_in_order(bytes.substr(at.next - wanted.begin), may_pass, pool, outcome);
    }
  }
  if (at.has_fin && at.fin_at <= at.next) {
    at.has_fin = false;
    // One that data has overrun was not the end of the stream.
    at.finished = at.fin_at == at.next;
    if (at.finished) {
      at.next = at.next + 1;
      reassembly.reset();
    }
  }
  return outcome;
}

// It stops at the first byte that is already held, since the first copy to arrive counts.
void Receiver::accept_in_order(Bytes bytes, bool may_pass, const Pool& pool, Outcome& outcome) {
  if (reassembly != nullptr) bytes = bytes.substr(0, reassembly->first_held() - at.next);
  const std::size_t after = unread.size() + bytes.size();
  if (may_pass && unread.empty()) {
    outcome.passed = bytes;
  } else if (after <= kGuaranteedBuffer || bytes.size() <= unread.spare() ||
             pool.can_spare(2 * after)) {
    unread.append(bytes);
  } else {
    outcome.lacked_memory = true;
    return;
  }
  at.next = at.next + static_cast<std::uint32_t>(bytes.size());
  if (reassembly == nullptr) return;
  at.next = reassembly->take(at.next, unread);
  if (reassembly->empty()) reassembly.reset();
}

// The peer will send these again if it must, so they never get more than half of the memory.
bool Receiver::keep_for_later(Sequence sequence, Bytes bytes, Pool& pool) {
  if (pool.used() > pool.budget() / 2) return false;
  if (reassembly == nullptr) reassembly = std::make_unique<Reassembly>(pool);
  return reassembly->add(sequence, bytes);
}

}  // namespace switchyard::tcp
