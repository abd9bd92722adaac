#include "dataplane/shard/delay_records.h"

#include <algorithm>

#include "dataplane/shard/shard.h"
#include "dataplane/shard/view_letters.h"

namespace switchyard {

DelayRecords::DelayRecords(Shard& shard) : shard_(shard), kept_(shard.pool) {}

void DelayRecords::write(const KeptItems::value_type& kept) {
  StateLog& state_log = shard_.state_log;
  const Item& item = kept.second.item;
  const StateLog::Written message = state_log.write_message(item.message);
  item.provenance ? write_provenance(state_log, *item.provenance)
                  : write_author(state_log, item.author);
  const durable::record::Delay head{kept.first, kept.second.since, item.view,
                                    state_log.reference_to(message), item.depth};
  item.is_throttled ? state_log.write(durable::record::Throttle{head}) : state_log.write(head);
}

bool DelayRecords::store(durable::Serial& serial, Item item, Instant since, const AckToken& token) {
  Commits& commits = shard_.commits;
  shard_.acks.expect(token);
  if (!commits.takes(token, item.message.footprint())) {
    commits.refuse(token, 1, DropCause::storage_unavailable, kDiskFault);
    return false;
  }
  if (serial == 0) serial = shard_.state_log.take_serial();
  std::int64_t time = shard_.wall_of(since).time_since_epoch().count();
  // The times order a delay's messages after a restart, so they never run backwards.
  if (!item.is_throttled) time = last_arrival_ = std::max(last_arrival_, time);
  write(*kept_.insert_or_assign(serial, Kept{std::move(item), time}).first);
  commits.report_after(token, {});
  commits.hold_if_congested(token.publisher);
  return true;
}

void DelayRecords::remove(durable::Serial serial) {
  if (serial == 0) return;
  kept_.erase(serial);
  shard_.state_log.write(durable::record::Delayed{serial});
}

void DelayRecords::restore(const durable::State& state) {
  std::vector<const KeptItems::value_type*> in_order;
  for (const auto& [serial, stored] : state.delays) {
    const durable::Letter& letter = *stored.letter;
    const views::ViewId view = stored.head.view;
    if (shard_.views.find(view) == nullptr) {
      shard_.stats[DropCause::view_removed].add();
      remove(serial);
      continue;
    }
    const Kept kept{
        {view, stored.is_throttled, stored.head.depth,
         shard_.state_log.revive(letter.packet, letter.version, letter.expires_at),
         shard_.views.authors.from_bytes(letter.author), revive_provenance(shard_, letter, view)},
        stored.head.arrived_at};
    in_order.push_back(&*kept_.emplace(serial, kept).first);
  }
  std::ranges::stable_sort(in_order, {}, [](const auto* kept) { return kept->second.since; });
  for (const KeptItems::value_type* const entry : in_order) {
    // Copies, since the view may remove the record.
    const auto [serial, kept] = *entry;
    LiveView& live = *shard_.views.find(kept.item.view);
    const Instant since = std::min(shard_.instant_of(kept.since), shard_.now);
    if (kept.item.is_throttled) {
      shard_.view_throttles.restore(live, serial, kept.item, since);
    } else {
      last_arrival_ = kept.since;
      shard_.view_delays.restore(live, serial, kept.item, since);
    }
  }
}

bool DelayRecords::write_some(durable::Serial& next, const std::function<bool()>& has_time) {
  auto at = kept_.lower_bound(next);
  for (; at != kept_.end() && has_time(); ++at) write(*at);
  if (at != kept_.end()) next = at->first;
  return at == kept_.end();
}

}  // namespace switchyard
