#include "dataplane/shard/references.h"

#include "dataplane/shard/shard.h"

namespace switchyard {
namespace {

constexpr std::size_t kChangeBytesATurn = 512 * kKiB;
constexpr std::size_t kBytesOfAChange = 512;
// About what a new topic costs beside its message, here, in the retained store and in the trie.
constexpr std::size_t kReferenceBytes = 768;

}  // namespace

References::References(Shard& shard)
    : shard_(shard), references_(shard.pool, shard.fabric.settings.seed), line_(shard.pool) {}

void References::count(views::ViewId view, views::Skip skip) {
  if (LiveView* const live = shard_.views.find(view)) ++live->counts[skip];
}

void References::receive(const record::Derived& derived, Bytes bytes, ShardIndex from) {
  take(derived, bytes.substr(0, derived.source_size),
       bytes.substr(derived.source_size, derived.ancestors_size),
       bytes.substr(derived.source_size + derived.ancestors_size), from);
}

void References::take(const record::Derived& derived, Bytes source, Bytes ancestors, Bytes packets,
                      ShardIndex from) {
  Pool& pool = shard_.pool;
  Change change{.origin = derived.origin.awaits_verdicts() ? shard_.tallies.open(derived.origin)
                                                           : derived.origin,
                .view = derived.view,
                .is_event = derived.is_event};
  if (!source.empty()) {
    change.provenance = std::allocate_shared<const Provenance>(
        PoolAllocator<Provenance>(pool),
        Provenance{derived.view, PooledText(source, pool), PooledText(ancestors, pool)});
  }
  while (!packets.empty()) {
    const Bytes packet = mqtt::take_frame(packets).packet;
    const mqtt::Publish fields = fields_of(packet, derived.version);
    const bool withdraws = fields.retain && fields.payload.empty();
    Message message = withdraws ? Message() : Message(pool, packet, derived.version, shard_.now);
    if (fields.retain) {
      take_claim(fields.topic, std::move(message), change);
    } else {
      line_.push(change).message = std::move(message);
    }
  }
  line_.push({.origin = change.origin, .cost = derived.cost, .from = from});
}

void References::take_claim(Bytes topic, Message message, const Change& change) {
  auto entry = references_.find(topic);
  std::size_t old_bytes = 0;
  bool was_first = false;
  if (entry != references_.end()) {
    auto& claims = entry->second.claims;
    if (const auto old = claims.find(change.provenance); old != claims.end()) {
      old_bytes = old->second.footprint();
      was_first = old == claims.begin();
      claims.erase(old);
    }
  }
  // No value is better than a stale one.
  if (message.footprint() > old_bytes &&
      !shard_.views.has_room(message.footprint() - old_bytes + kReferenceBytes)) {
    count(change.view, views::Skip::no_memory);
    message = {};
  }
  bool is_first = false;
  if (message) {
    if (entry == references_.end()) entry = references_.add(topic, shard_.pool);
    auto& claims = entry->second.claims;
    const auto claim = claims.emplace(change.provenance, std::move(message)).first;
    is_first = claim == claims.begin();
    if (!is_first || shard_.retained.has_real(topic)) count(change.view, views::Skip::outranked);
  }
  if (is_first || was_first) settle(*entry, change);
}

void References::review(Bytes topic, const Origin& origin) {
  const auto entry = references_.find(topic);
  if (entry == references_.end()) return;
  shard_.acks.expect(origin);
  settle(*entry, {.origin = origin});
  line_.push({.origin = origin});
}

void References::release(Bytes topic, std::uint8_t depth) {
  if (const auto entry = references_.find(topic); entry != references_.end())
    settle(*entry, {.origin = {.depth = depth}, .has_waited = true});
}

// Puts the topic's winner in line, or its removal.
void References::settle(Entry& entry, Change change) {
  Reference& reference = entry.second;
  auto& claims = reference.claims;
  while (!claims.empty() && claims.begin()->second.has_expired(shard_.now))
    claims.erase(claims.begin());
  const bool is_real = shard_.retained.has_real(entry.first);
  mark(entry, !is_real && !claims.empty());
  if (is_real) {
    set_shown(reference, nullptr);
    return erase_if_unused(entry);
  }
  if (!claims.empty()) {
    change.is_event &= claims.begin()->first == change.provenance;
    std::tie(change.provenance, change.message) = *claims.begin();
    change.view = change.provenance->view;
  }
  change.entry = &entry;
  change.ticket = ticket_;
  // A reference topic is the broker's own, even where a client's removal uncovers it.
  change.origin.depth = std::max<std::uint8_t>(change.origin.depth, 1);
  ++reference.in_line;
  line_.push(std::move(change));
}

void References::mark(Entry& entry, bool on) {
  if (std::exchange(entry.second.is_marked, on) == on) return;
  key_.assign(entry.first).push_back('/');
  ticket_ = shard_.outbox.change_route(Views::route_of(0), {key_}, on);
}

void References::set_shown(Reference& reference, Shared provenance) {
  if (LiveView* const live = reference.shown ? shard_.views.find(reference.shown->view) : nullptr)
    --live->counts.topics;
  if (LiveView* const live = provenance ? shard_.views.find(provenance->view) : nullptr)
    ++live->counts.topics;
  reference.shown = std::move(provenance);
}

std::shared_ptr<const Provenance> References::provenance_of(Bytes topic) const {
  const auto entry = references_.find(topic);
  return entry != references_.end() ? entry->second.shown : nullptr;
}

void References::erase_if_unused(Entry& entry) {
  const Reference& reference = entry.second;
  if (reference.claims.empty() && !reference.shown && reference.in_line == 0)
    references_.erase(references_.find(entry.first));
}

std::size_t References::work() {
  std::size_t bytes = 0;
  if (shard_.is_congested()) return 0;
  while (!line_.empty() && bytes < kChangeBytesATurn &&
         shard_.outbox.is_done(line_.front().ticket)) {
    const Change change = std::move(line_.front());
    line_.pop();
    bytes += kBytesOfAChange + change.message.footprint();
    apply(change);
    shard_.sender.flush_if_urgent();
  }
  return bytes != 0 ? 1 : 0;
}

void References::apply(const Change& change) {
  if (change.entry != nullptr) {
    Entry& entry = *change.entry;
    --entry.second.in_line;
    if (!shard_.retained.has_real(entry.first))
      change.message ? show(entry, change) : remove(entry, change.origin);
    return erase_if_unused(entry);
  }
  if (!change.message) {
    if (change.from == shard_.index) {
      shard_.view_queue.output.receive({change.cost});
    } else if (change.cost != 0) {
      shard_.outbox.send(change.from, record::Taken{change.cost});
    }
    return shard_.acks.report(change.origin, {});
  }
  const Run run{change.message.packet_at(shard_.now), 1, change.message.version()};
  if (LiveView* const live = shard_.views.find(change.view)) {
    if (shard_.view_throttles.keeps_back(*live, fields_of(run.packets, run.version).topic,
                                         change.message, change.origin.depth))
      return;
    ++live->counts.published;
  }
  shard_.publisher.publish_derived(run, change.origin);
}

void References::show(Entry& entry, const Change& change) {
  const Bytes topic = entry.first;
  const Run run{change.message.packet_at(shard_.now), 1, change.message.version()};
  LiveView* const live = shard_.views.find(change.view);
  const bool is_news = change.is_event || fields_of(run.packets, run.version).payload !=
                                              shard_.retained.payload_of(topic);
  // What a restart rebuilds was published before it.
  const bool is_published = is_news && shard_.restoration.has_rebuilt_views();
  if (live != nullptr) {
    if (is_published && !change.has_waited &&
        shard_.view_throttles.keeps_back(*live, topic, {}, change.origin.depth))
      return;
    live->counts.published += is_published ? 1 : 0;
    live->counts[views::Skip::unchanged] += is_news ? 0 : 1;
  }
  shard_.retained.put_reference(topic, change.message);
  set_shown(entry.second, change.provenance);
  if (is_published) shard_.publisher.publish_derived(run, change.origin);
  shard_.views.update(shard_.views.ids_for(topic), change.message, change.provenance,
                      change.origin);
}

// At the old value's QoS, so that whoever was promised that also learns of its end.
void References::remove(Entry& entry, const Origin& origin) {
  if (!entry.second.shown) return;
  const Bytes topic = entry.first;
  const Message old = shard_.retained.put_reference(topic, {});
  const Message removal = shard_.retained.removal_of(topic, Run{old.packet_at(shard_.now)}.qos());
  if (shard_.restoration.has_rebuilt_views()) {
    if (LiveView* const live = shard_.views.find(entry.second.shown->view)) ++live->counts.removed;
    shard_.publisher.publish_derived({removal.packet_at(shard_.now)}, origin);
  }
  set_shown(entry.second, nullptr);
  shard_.views.update(shard_.views.ids_for(topic), removal, nullptr, origin);
}

}  // namespace switchyard
