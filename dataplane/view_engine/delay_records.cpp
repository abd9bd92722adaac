#include "dataplane/view_engine/delay_records.h"

#include <algorithm>

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/routing/authors.h"
#include "dataplane/runtime/runtime.h"
#include "dataplane/view_engine/stored_provenance.h"
#include "dataplane/view_engine/view_delays.h"
#include "dataplane/view_engine/view_throttles.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {

DelayRecords::DelayRecords(Runtime& runtime, Commits& commits, StateLog& state_log,
                           Authors& authors, Views& views, ViewDelays& view_delays,
                           ViewThrottles& view_throttles)
    : runtime_(runtime), commits_(commits), state_log_(state_log), authors_(authors), views_(views),
      view_delays_(view_delays), view_throttles_(view_throttles), kept_(runtime.pool) {}

void DelayRecords::write(const KeptItems::value_type& kept) {
  StateLog& state_log = state_log_;
  const Item& item = kept.second.item;
  const StateLog::Written message = state_log.write_message(item.message);
  item.provenance ? write_provenance(state_log, *item.provenance)
                  : state_log.write_author(item.author);
  const durable::record::Delay head{kept.first, kept.second.since, item.view,
                                    state_log.reference_to(message), item.depth};
  item.is_throttled ? state_log.write(durable::record::Throttle{head}) : state_log.write(head);
}

bool DelayRecords::store(durable::Serial& serial, Item item, Instant since, const AckToken& token) {
  Commits& commits = commits_;
  runtime_.acks.expect(token);
  if (!commits.takes(token, item.message.footprint())) {
    commits.refuse(token, 1, DropCause::storage_unavailable, kDiskFault);
    return false;
  }
  if (serial == 0) serial = state_log_.take_serial();
  std::int64_t time = runtime_.wall_of(since).time_since_epoch().count();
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
  state_log_.write(durable::record::Delayed{serial});
}

void DelayRecords::restore(const durable::State& state) {
  std::vector<const KeptItems::value_type*> in_order;
  for (const auto& [serial, stored] : state.delays) {
    const durable::Letter& letter = *stored.letter;
    const views::ViewId view = stored.head.view;
    if (views_.find(view) == nullptr) {
      runtime_.stats[DropCause::view_removed].add();
      remove(serial);
      continue;
    }
    const Kept kept{{view, stored.is_throttled, stored.head.depth,
                     state_log_.revive(letter.packet, letter.version, letter.expires_at),
                     authors_.from_bytes(letter.author),
                     revive_provenance(runtime_.pool, authors_, letter, view)},
                    stored.head.arrived_at};
    in_order.push_back(&*kept_.emplace(serial, kept).first);
  }
  std::ranges::stable_sort(in_order, {}, [](const auto* kept) { return kept->second.since; });
  for (const KeptItems::value_type* const entry : in_order) {
    // Copies, since the view may remove the record.
    const auto [serial, kept] = *entry;
    LiveView& live = *views_.find(kept.item.view);
    const Instant since = std::min(runtime_.instant_of(kept.since), runtime_.now);
    if (kept.item.is_throttled) {
      view_throttles_.restore(live, serial, kept.item, since);
    } else {
      last_arrival_ = kept.since;
      view_delays_.restore(live, serial, kept.item, since);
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
