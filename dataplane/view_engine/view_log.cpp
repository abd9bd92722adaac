#include "dataplane/view_engine/view_log.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/routing/authors.h"
#include "dataplane/view_engine/references.h"
#include "dataplane/view_engine/view_delays.h"
#include "dataplane/view_engine/view_throttles.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {

void ViewLog::write_provenance(const Provenance& provenance) {
  state_log_.write_author(provenance.author);
  state_log_.write(
      durable::record::Derivation{1, static_cast<std::uint16_t>(provenance.source.size())},
      Bytes(provenance.source), Bytes(provenance.ancestors));
}

SharedProvenance ViewLog::revive_provenance(const durable::StoredMessage& stored_message,
                                            views::ViewId view, std::uint64_t fingerprint,
                                            bool is_of_event) {
  if (stored_message.source.empty()) return nullptr;
  return share_provenance({view, PooledText(stored_message.source, runtime_.pool),
                           PooledText(stored_message.ancestors, runtime_.pool),
                           authors_.from_bytes(stored_message.author), fingerprint, is_of_event});
}

void ViewLog::write(const KeptItems::value_type& kept) {
  const Item& item = kept.second.item;
  const StateLog::Written message = state_log_.write_message(item.message);
  item.provenance ? write_provenance(*item.provenance) : state_log_.write_author(item.author);
  const durable::record::Delay head{kept.first, kept.second.since, item.view,
                                    state_log_.reference_to(message), item.depth};
  item.is_throttled ? state_log_.write(durable::record::Throttle{head}) : state_log_.write(head);
}

bool ViewLog::store(durable::Serial& serial, Item item, Instant since, const AckToken& token) {
  runtime_.acks.expect(token);
  if (!commits_.takes(token, item.message.footprint())) {
    commits_.refuse(token, 1, DropCause::storage_unavailable, kDiskFault);
    return false;
  }
  if (serial == 0) serial = state_log_.take_serial();
  std::int64_t time = runtime_.wall_of(since).time_since_epoch().count();
  // The times order a delay's messages after a restart, so they never run backwards.
  if (!item.is_throttled) time = last_arrival_ = std::max(last_arrival_, time);
  write(*items_.insert_or_assign(serial, KeptItem{std::move(item), time}).first);
  commits_.report_after(token, {});
  commits_.hold_if_congested(token.publisher);
  return true;
}

void ViewLog::remove(durable::Serial serial) {
  if (serial == 0) return;
  items_.erase(serial);
  state_log_.write(durable::record::Delayed{serial});
}

void ViewLog::restore_items(const durable::State& state) {
  std::vector<const KeptItems::value_type*> in_order;
  for (const auto& [serial, stored] : state.delays) {
    const durable::StoredMessage& stored_message = *stored.message;
    const views::ViewId view = stored.head.view;
    if (views_.find(view) == nullptr) {
      runtime_.stats[DropCause::view_removed].add();
      remove(serial);
      continue;
    }
    const KeptItem kept{
        {view, stored.is_throttled, stored.head.depth, state_log_.revive(stored_message),
         authors_.from_bytes(stored_message.author), revive_provenance(stored_message, view)},
        stored.head.arrived_at};
    in_order.push_back(&*items_.emplace(serial, kept).first);
  }
  std::ranges::stable_sort(in_order, {}, [](const auto* kept) { return kept->second.since; });
  for (const KeptItems::value_type* const entry : in_order) {
    // Copies, since the view may remove the record.
    const auto [serial, kept] = *entry;
    LiveView& live = *views_.find(kept.item.view);
    const Instant since = std::min(runtime_.instant_of(kept.since), runtime_.now);
    if (kept.item.is_throttled) {
      throttles_.restore(live, serial, kept.item, since);
    } else {
      last_arrival_ = kept.since;
      delays_.restore(live, serial, kept.item, since);
    }
  }
}

bool ViewLog::write_items(durable::Serial& next, const std::function<bool()>& has_time) {
  auto at = items_.lower_bound(next);
  for (; at != items_.end() && has_time(); ++at) write(*at);
  if (at != items_.end()) next = at->first;
  return at == items_.end();
}

ViewLog::Changes& ViewLog::open_claims(const SharedProvenance& provenance, const AckToken& parent,
                                       bool is_promised) {
  const auto changes =
      std::make_shared<Changes>(Changes{provenance, decltype(Changes::list)(runtime_.pool)});
  changes->token = runtime_.aggregators.open_for(parent, [=, this](mqtt::Fault fault) {
    for (const Change& change : changes->list) end_change(changes->provenance, change);
    commits_.hold_if_congested(parent.publisher);
    if (!parent.awaits_results()) return;
    is_promised ? commits_.report_after(parent, fault) : runtime_.acks.report(parent, fault);
  });
  return *changes;
}

void ViewLog::add_claim(Changes& changes, Bytes topic, Message message) {
  changes.list.push_back(begin_change(*changes.provenance, topic, std::move(message)));
}

void ViewLog::remove_claim(const SharedProvenance& provenance, Bytes topic) {
  end_change(provenance, begin_change(*provenance, topic, {}));
}

ViewLog::Change ViewLog::begin_change(const Provenance& provenance, Bytes topic, Message message) {
  const std::uint64_t key =
      hash_of(topic, hash_of(provenance.source, runtime_.fabric.settings.seed + provenance.view));
  const auto kept = claims_.try_emplace(key).first;
  ++kept->second.pending;
  return {kept, ++last_number_, message ? std::move(message) : retained_.removal_of(topic)};
}

void ViewLog::end_change(const SharedProvenance& provenance, const Change& change) {
  KeptClaim& kept = change.kept->second;
  if (change.number > kept.number) {
    kept.number = change.number;
    const Message& message = change.message;
    const bool withdraws = message.fields_at(runtime_.now).payload.empty();
    if (withdraws ? static_cast<bool>(kept.message) : !has_already(kept, *provenance, message))
      write(*provenance, message);
    withdraws ? set(kept, nullptr, {}) : set(kept, provenance, message);
  }
  if (--kept.pending == 0 && !kept.message) claims_.erase(change.kept);
}

// A start makes most claims anew, and they need not all be written again.
bool ViewLog::has_already(const KeptClaim& kept, const Provenance& provenance,
                          const Message& message) const {
  return kept.message && kept.message.expires() == message.expires() &&
         kept.message.version() == message.version() &&
         kept.message.packet_at(runtime_.now) == message.packet_at(runtime_.now) &&
         kept.provenance->fingerprint == provenance.fingerprint &&
         kept.provenance->is_of_event == provenance.is_of_event &&
         kept.provenance->ancestors == provenance.ancestors &&
         kept.provenance->author.bytes() == provenance.author.bytes();
}

void ViewLog::set(KeptClaim& kept, SharedProvenance provenance, Message message) {
  const auto size_of = [](const SharedProvenance& each) {
    return each ? each->source.size() + each->author.bytes().size() : 0;
  };
  repeated_bytes_.set(repeated_bytes_.bytes() + size_of(provenance) - size_of(kept.provenance));
  kept.provenance = std::move(provenance);
  kept.message = std::move(message);
}

void ViewLog::write(const Provenance& provenance, const Message& message) {
  const StateLog::Written written = state_log_.write_message(message);
  write_provenance(provenance);
  state_log_.write(durable::record::ViewClaim{
      provenance.fingerprint, provenance.view, state_log_.reference_to(written),
      provenance.is_of_event ? std::uint8_t{1} : std::uint8_t{0}});
}

// Each claim was given to the owners of its topic and of its source. One whose view was deleted or
// replaced just before a crash is removed.
void ViewLog::restore(const durable::State& state) {
  SWITCHYARD_ASSERT(items_.empty() && claims_.empty());
  restore_items(state);
  for (const auto& [key, stored] : state.claims) {
    const durable::StoredMessage& stored_message = *stored.message;
    const durable::record::ViewClaim head = stored.head;
    const Bytes topic = stored_message.fields().topic;
    const Message message = state_log_.revive(stored_message);
    LiveView* const live = views_.find(head.view);
    const bool stands = live != nullptr && live->view->fingerprint() == head.fingerprint &&
                        !message.has_expired(runtime_.now);
    if (stands && runtime_.fabric.owner_of(stored_message.source) == runtime_.index) {
      MappedSource& source =
          live->add_source(stored_message.source, runtime_.fabric.settings.seed)->second;
      source.topics.add(topic);
      source.edition = live->edition;
      source.is_of_events |= head.is_of_event != 0;
    }
    if (runtime_.fabric.owner_of(topic) != runtime_.index) continue;
    const SharedProvenance provenance =
        revive_provenance(stored_message, head.view, head.fingerprint, head.is_of_event != 0);
    if (!stands) {
      write(*provenance, retained_.removal_of(topic));
      continue;
    }
    KeptClaim& kept = begin_change(*provenance, topic, message).kept->second;
    --kept.pending;
    set(kept, provenance, message);
    references_.restore_claim(topic, provenance, message);
  }
  references_.settle_restored();
}

bool ViewLog::write_claims(std::uint64_t& next, const std::function<bool()>& has_time) {
  auto at = claims_.lower_bound(next);
  for (; at != claims_.end() && has_time(); ++at) {
    if (at->second.message) write(*at->second.provenance, at->second.message);
  }
  if (at != claims_.end()) next = at->first;
  return at == claims_.end();
}

}  // namespace switchyard
