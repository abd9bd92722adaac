#include "dataplane/shard/views.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {

// It matches while the publisher's matcher is in use, so it is a second reader of the trie.
Views::Views(Shard& shard)
    : shard_(shard), matcher_(shard.fabric.trie, shard.fabric.shards() + shard.index) {}

bool Views::has_room(std::size_t bytes) const {
  return shard_.pool.can_spare(bytes + shard_.pool.budget() / 4);
}

void Views::learn(const views::Directory& directory) {
  directory.for_each_change_since(learnt_, [&](views::ViewId id, auto, const auto* view) {
    LiveView& live =
        live_.try_emplace(id, id, shard_.pool, shard_.fabric.settings.seed).first->second;
    if (view == nullptr) {
      replace(live, nullptr);
      removed_.push_back(id);
    } else if (live.view != *view) {
      replace(live, *view);
    }
  });
  learnt_ = directory;
}

void Views::replace(LiveView& live, std::shared_ptr<const views::View> view) {
  live.view = std::move(view);
  ++live.edition;
  changed_.push_back(live.id);
  shard_.view_delays.note_replaced(live);
  wake(live.id);
}

// New keys go in before old ones go out, so that a topic which both match is never missed.
void Views::change_routes() {
  if (shard_.index != 0) return;
  learnt_.for_each_change_since(routed_, [&](views::ViewId id, const auto* old, const auto* fresh) {
    const auto change = [&](const auto* has, const auto* lacks, bool insert) {
      if (has == nullptr) return;
      for (const std::string& key : (*has)->keys()) {
        if (lacks == nullptr || std::ranges::count((*lacks)->keys(), key) == 0)
          shard_.outbox.change_route(route_of(id), {key}, insert);
      }
    };
    change(fresh, old, true);
    change(old, fresh, false);
  });
  routed_ = learnt_;
}

void Views::forget_removed() {
  for (const views::ViewId id : std::exchange(removed_, {})) {
    const LiveView* const live = find(id);
    if (live == nullptr || live->view != nullptr) continue;
    shard_.stats[DropCause::view_removed].add(live->counts.waiting);
    live_.erase(id);
  }
}

Bytes Views::ids_in(Routes routes) {
  ids_.clear();
  for (const matcher::Value value : routes) {
    const auto id = static_cast<views::ViewId>(value);
    if (RouteAddress(value).kind() == RouteKind::view && id != 0) ids_.push_back(id);
  }
  std::sort(ids_.begin(), ids_.end());
  ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
  return {reinterpret_cast<const char*>(ids_.data()), ids_.size() * sizeof(views::ViewId)};
}

Views::Routes Views::routes_of(Bytes topic) {
  matcher_.match({&topic, 1});
  return matcher_.values(0);
}

Bytes Views::ids_for(Bytes topic) { return ids_in(routes_of(topic)); }

// Such a view keeps something for the source, or must keep its events in line with what it keeps.
bool Views::needs_owner(Bytes ids) {
  while (!ids.empty()) {
    const LiveView* const live = find(record::take<views::ViewId>(ids));
    if (live == nullptr || live->view == nullptr) continue;
    const views::Manner& manner = live->view->manner();
    if (manner.retain.value_or(false) || manner.delay != Duration::zero()) return true;
  }
  return false;
}

std::uint32_t Views::key_of(Bytes topic) const {
  return static_cast<std::uint32_t>(hash_of(topic, shard_.fabric.settings.seed));
}

bool Views::is_any_followed(const Run& run) const {
  for (Bytes packets = run.packets; followed_.size() != 0 && !packets.empty();) {
    if (followed_.find(key_of(fields_of(mqtt::take_frame(packets).packet, run.version).topic)))
      return true;
  }
  return false;
}

Origin Views::follow(Bytes topic, const Origin& parent) {
  const std::uint32_t key = key_of(topic);
  if (IndexTable::Entry* const entry = followed_.find(key)) {
    ++entry->value;
  } else {
    followed_.insert(key, 1);
  }
  return shard_.tallies.open(parent, [this, key](mqtt::Fault) {
    IndexTable::Entry& entry = *followed_.find(key);
    if (--entry.value == 0) followed_.erase(entry);
  });
}

void Views::take(const Run& run, Routes routes, const Origin& origin) {
  if (run.retain() || !shard_.relays.is_due(origin, durable::kViews)) return;
  const Bytes ids = ids_in(routes);
  if (ids.empty()) return;
  shard_.acks.expect(origin);
  const bool is_for_owner = needs_owner(ids);
  if (!is_for_owner && !is_any_followed(run)) return add_event(run, ids, origin, false);

  for (Bytes packets = run.packets; !packets.empty();) {
    const Run one{mqtt::take_frame(packets).packet, 1, run.version};
    if (!is_for_owner && !is_any_followed(one)) {
      add_event(one, ids, origin.for_one(), false);
      continue;
    }
    const Bytes topic = fields_of(one.packets, one.version).topic;
    const Origin followed = follow(topic, origin.for_one());
    if (const ShardIndex owner = shard_.fabric.owner_of(topic); owner == shard_.index) {
      add_event(one, ids, followed, true);
    } else {
      const record::Source source{followed, static_cast<std::uint32_t>(ids.size()), one.version};
      shard_.outbox.forward(owner, source, ids, one.packets);
    }
  }
}

void Views::receive(const record::Source& source, Bytes bytes) {
  add_event({bytes.substr(source.views), 1, source.version}, bytes.substr(0, source.views),
            source.origin, true);
}

void Views::add_event(const Run& run, Bytes ids, const Origin& origin, bool is_at_owner) {
  if (shard_.view_queue.has_room(run.packets.size(), origin)) {
    return shard_.view_queue.add({{shard_.pool, run.packets, run.version, shard_.now},
                                  {shard_.pool, ids},
                                  origin,
                                  nullptr,
                                  is_at_owner});
  }
  while (!ids.empty()) {
    if (LiveView* const live = find(record::take<views::ViewId>(ids)))
      live->counts[views::Skip::overloaded] += run.count;
  }
  // A publisher can send its own message again. What its views multiplied would only overflow
  // again.
  constexpr mqtt::Fault kNoMemory{mqtt::Reason::quota_exceeded,
                                  "the broker has no memory to pass this message to its views"};
  if (origin.awaits_verdicts())
    shard_.acks.report(origin, origin.is_derived() ? mqtt::Fault{} : kNoMemory);
}

void Views::update(Bytes ids, Message message, std::shared_ptr<const Provenance> provenance,
                   const Origin& origin) {
  if (ids.empty()) return;
  shard_.acks.expect(origin);
  const Origin followed =
      follow(fields_of(message.packet_at(shard_.now), message.version()).topic, origin);
  shard_.view_queue.add(
      {std::move(message), {shard_.pool, ids}, followed, std::move(provenance), true});
}

// Each gives up after a share of a turn, and then says that it is due at once.
std::size_t Views::serve_due() {
  if (!shard_.restoration.is_over() || shard_.view_queue.is_congested()) return 0;
  serving_.swap(due_);
  std::sort(serving_.begin(), serving_.end());
  serving_.erase(std::unique(serving_.begin(), serving_.end()), serving_.end());
  for (const views::ViewId id : serving_) {
    LiveView* const live = find(id);
    if (live == nullptr || live->view == nullptr) continue;
    const Instant next =
        std::min(shard_.view_delays.release(*live), shard_.view_throttles.end_periods(*live));
    if (next <= shard_.now) {
      wake(id);
    } else if (next != Instant::max()) {
      shard_.set_timer(live->timer, TimerKind::view, id, next);
    }
  }
  serving_.clear();
  return 1;
}

}  // namespace switchyard
