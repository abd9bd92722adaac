#include "dataplane/shard/delay_records.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {

DelayRecords::DelayRecords(Shard& shard) : shard_(shard), kept_(shard.pool) {}

void DelayRecords::write(Kept& kept) {
  Ledger& ledger = shard_.ledger;
  kept.head.message = ledger.reference_to(ledger.write_message(kept.message));
  ledger.write(kept.head);
}

// The times order the events after a restart, so they never run backwards.
durable::Serial DelayRecords::add(views::ViewId view, const ViewInput& input) {
  const durable::Serial serial = shard_.ledger.take_serial();
  last_arrival_ = std::max(last_arrival_, shard_.wall_of(shard_.now).time_since_epoch().count());
  const Kept kept{{serial, last_arrival_, view, 0, input.origin.depth}, input.message};
  write(kept_.emplace(serial, kept).first->second);
  return serial;
}

void DelayRecords::remove(durable::Serial serial) {
  kept_.erase(serial);
  shard_.ledger.write(durable::record::Delayed{serial});
}

void DelayRecords::restore(const durable::State& state) {
  std::vector<const Kept*> in_order;
  for (const auto& [serial, stored] : state.delays) {
    if (shard_.views.find(stored.head.view) == nullptr) {
      shard_.stats[DropCause::view_removed].add();
      remove(serial);
      continue;
    }
    const durable::Letter& letter = *stored.letter;
    const Kept kept{stored.head,
                    shard_.ledger.revive(letter.packet, letter.version, letter.expires_at)};
    in_order.push_back(&kept_.emplace(serial, kept).first->second);
  }
  std::stable_sort(in_order.begin(), in_order.end(), [](const Kept* left, const Kept* right) {
    return left->head.arrived_at < right->head.arrived_at;
  });
  for (const Kept* const kept : in_order) {
    const durable::record::Delay head = kept->head;
    const views::ViewId view = head.view;
    last_arrival_ = head.arrived_at;
    shard_.view_delays.append(
        *shard_.views.find(view),
        {std::min(shard_.instant_of(head.arrived_at), shard_.now),
         {kept->message, {shard_.pool, bytes_of(view)}, {.depth = head.depth}, nullptr, true, true},
         head.event});
  }
}

bool DelayRecords::write_some(durable::Serial& next, const std::function<bool()>& has_time) {
  auto at = kept_.lower_bound(next);
  for (; at != kept_.end() && has_time(); ++at) write(at->second);
  if (at != kept_.end()) next = at->first;
  return at == kept_.end();
}

}  // namespace switchyard
