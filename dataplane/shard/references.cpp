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
    : records(shard),
      shard_(shard),
      references_(shard.pool, shard.fabric.settings.seed),
      line_(shard.pool),
      refused_(shard.pool) {}

void References::count(views::ViewId view, views::Skip skip) {
  if (LiveView* const live = shard_.views.find(view)) ++live->counts[skip];
}

void References::receive(const record::Derived& derived, Bytes bytes, ShardIndex from) {
  const Bytes rest = bytes.substr(derived.source_size + derived.ancestors_size);
  take(derived, bytes.substr(0, derived.source_size),
       bytes.substr(derived.source_size, derived.ancestors_size),
       shard_.views.authors.from_bytes(rest.substr(0, derived.author_size)),
       rest.substr(derived.author_size), from);
}

void References::take(const record::Derived& derived, Bytes source, Bytes ancestors,
                      const Author& author, Bytes packets, ShardIndex from) {
  Pool& pool = shard_.pool;
  Change change{.token = derived.token,
                .view = derived.view,
                .is_event = derived.is_event || derived.is_repeat};
  if (source.empty()) {
    change.author = author;
  } else {
    change.provenance =
        share_provenance({derived.view, PooledText(source, pool), PooledText(ancestors, pool),
                          author, derived.fingerprint, derived.is_event});
  }
  if (derived.fingerprint != 0) {
    change.token = records.open(change.provenance, derived.token, derived.is_promised);
  } else if (derived.token.awaits_results()) {
    change.token = shard_.aggregators.open(derived.token);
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
  line_.push({.token = change.token, .cost = derived.cost, .from = from});
}

// False if it has been refused.
bool References::admits(const Message& message, std::size_t old_bytes, const Change& change) {
  const std::size_t size = message.footprint();
  if (size > old_bytes && !shard_.views.has_room(size - old_bytes + kReferenceBytes)) {
    if (LiveView* const live = shard_.views.find(change.view))
      shard_.views.refuse(*live, views::Skip::no_memory, change.token);
    return false;
  }
  // A retained source is stored or refused by its own owner, and an event only here.
  const Provenance& provenance = *change.provenance;
  if (provenance.fingerprint == 0 || !provenance.is_of_event ||
      shard_.commits.takes(change.token, size))
    return true;
  shard_.acks.expect(change.token);
  shard_.commits.refuse(change.token, 1, DropCause::storage_unavailable, kDiskFault);
  return false;
}

void References::take_claim(Bytes topic, Message message, const Change& change) {
  auto entry = references_.find(topic);
  Shared replaced;
  std::size_t old_bytes = 0;
  if (entry != references_.end()) {
    auto& claims = entry->second.claims;
    if (const auto old = claims.find(change.provenance); old != claims.end()) {
      replaced = old->first;
      old_bytes = old->second.footprint();
    }
  }
  // An event that is refused changes nothing. For a retained source, which has changed, no value
  // is better than a stale one.
  if (message && !admits(message, old_bytes, change)) {
    if (change.provenance->is_of_event) return;
    message = {};
  }
  bool was_first = false;
  if (replaced) {
    was_first = entry->second.claims.begin()->first == replaced;
    entry->second.claims.erase(replaced);
  }
  if (change.provenance->fingerprint != 0) {
    records.add(topic, message);
  } else if (replaced && replaced->fingerprint != 0) {
    records.remove(replaced, topic);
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

void References::review(Bytes topic, const AckToken& token, bool has_waited) {
  const auto entry = references_.find(topic);
  if (entry == references_.end()) return;
  shard_.acks.expect(token);
  settle(*entry, {.token = token, .has_waited = has_waited});
  line_.push({.token = token});
}

void References::restore_claim(Bytes topic, Shared provenance, Message message) {
  references_.add(topic, shard_.pool)
      ->second.claims.emplace(std::move(provenance), std::move(message));
}

void References::restore_shown(Bytes topic, Shared provenance, Message message) {
  if (shard_.retained.has_real(topic)) return;
  shard_.retained.put_reference(topic, std::move(message));
  set_shown(references_.add(topic, shard_.pool)->second, std::move(provenance));
}

void References::settle_restored() {
  is_restoring_ = true;
  const AckToken token =
      shard_.aggregators.open_for({}, [this](mqtt::Fault) { is_restoring_ = false; });
  for (auto next = references_.begin(); next != references_.end();) {
    if (Entry& entry = *next++; !entry.second.claims.empty()) settle(entry, {.token = token});
  }
  line_.push({.token = token});
}

// Puts the topic's winner in line, or its removal.
void References::settle(Entry& entry, Change change) {
  Reference& reference = entry.second;
  auto& claims = reference.claims;
  while (!claims.empty() && claims.begin()->second.has_expired(shard_.now)) {
    if (const Shared& expired = claims.begin()->first; expired->fingerprint != 0)
      records.remove(expired, entry.first);
    claims.erase(claims.begin());
  }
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
  change.token.depth = std::max<std::uint8_t>(change.token.depth, 1);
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
    bytes += shard_.views.take_effort();
    shard_.sender.flush_if_urgent();
  }
  while (repeats_due_ != 0 && bytes < kChangeBytesATurn) bytes += kBytesOfAChange + repeat_next();
  return bytes != 0 ? 1 : 0;
}

void References::apply(const Change& change) {
  if (change.entry != nullptr) {
    Entry& entry = *change.entry;
    --entry.second.in_line;
    if (!shard_.retained.has_real(entry.first))
      change.message ? show(entry, change) : remove(entry, change.token);
    return erase_if_unused(entry);
  }
  if (!change.message) {
    if (change.from == shard_.index) {
      shard_.view_queue.output.receive({change.cost});
    } else if (change.cost != 0) {
      shard_.outbox.send(change.from, record::Taken{change.cost});
    }
    return shard_.acks.report(change.token, {});
  }
  if (LiveView* const live = shard_.views.find(change.view)) {
    if (shard_.view_throttles.keeps_back(*live, change.message, change.author, change.token))
      return;
    ++live->counts.published;
  }
  shard_.views.publish_at_owner(change.message, change.author, change.token);
}

void References::show(Entry& entry, const Change& change) {
  const Bytes topic = entry.first;
  const Message& message = change.message;
  LiveView* const live = shard_.views.find(change.view);
  const bool is_news = change.is_event || entry.second.is_refused ||
                       fields_of(message.packet_at(shard_.now), message.version()).payload !=
                           shard_.retained.payload_of(topic);
  // What a restart rebuilds was published before it, unless a throttle kept it back.
  const bool is_rebuilt = !shard_.recovery.has_rebuilt_views();
  const bool is_published = is_news && !is_rebuilt;
  if (live != nullptr) {
    if (is_rebuilt && ViewThrottles::is_behind(*live, topic)) return;
    if (is_published && !change.has_waited &&
        shard_.view_throttles.keeps_back(*live, message, {}, change.token))
      return;
    live->counts.published += is_published ? 1 : 0;
    live->counts[views::Skip::unchanged] += is_news ? 0 : 1;
  }
  shard_.retained.put_reference(topic, message);
  set_shown(entry.second, change.provenance);
  if (is_published) publish(entry, message, change.token);
  shard_.views.update(shard_.views.ids_for(topic), message, change.token);
}

// At the old value's QoS, so that whoever was promised that also learns of its end.
void References::remove(Entry& entry, const AckToken& token) {
  if (!entry.second.shown) return;
  const Bytes topic = entry.first;
  const Message old = shard_.retained.put_reference(topic, {});
  const Message removal = shard_.retained.removal_of(topic, Run{old.packet_at(shard_.now)}.qos());
  if (shard_.recovery.has_rebuilt_views()) {
    if (LiveView* const live = shard_.views.find(entry.second.shown->view)) {
      ++live->counts.removed;
      shard_.view_throttles.note_removed(*live, topic);
    }
    publish(entry, removal, token);
  }
  set_shown(entry.second, nullptr);
  shard_.views.update(shard_.views.ids_for(topic), removal, token);
}

void References::publish(Entry& entry, const Message& message, const AckToken& token) {
  const Run run{message.packet_at(shard_.now), 1, message.version()};
  entry.second.is_refused = false;
  if (run.qos() == mqtt::Qos::at_most_once) return shard_.publisher.publish_derived(run, token);
  ++entry.second.in_line;
  shard_.acks.expect(token);
  const AckToken own = shard_.aggregators.open(
      token, [this, &entry](mqtt::Fault fault) { finish_publishing(entry, fault); });
  shard_.publisher.publish_derived(run, own);
  shard_.acks.report(own, {});
}

void References::finish_publishing(Entry& entry, mqtt::Fault fault) {
  if (!mqtt::is_failure(fault.reason) || std::exchange(entry.second.is_refused, true)) {
    --entry.second.in_line;
    return erase_if_unused(entry);
  }
  repeat_later(entry);
}

void References::repeat_later(Entry& entry) {
  if (refused_.size() == repeats_due_) {
    // The pause starts short again once nothing has been refused for a while.
    pause_ = next_pause(shard_.now > repeated_at_ + 2 * pause_ ? Duration::zero() : pause_);
    repeated_at_ = shard_.now + pause_;
    shard_.set_timer(timer_, TimerKind::view, 0, repeated_at_);
  }
  refused_.push(std::ref(entry));
}

// Publishes the present state of a topic whose last change was refused, and gives its size.
std::size_t References::repeat_next() {
  Entry& entry = refused_.front();
  refused_.pop();
  --repeats_due_;
  // A delay that is trying again has earlier values to publish first.
  const LiveView* const live =
      entry.second.shown ? shard_.views.find(entry.second.shown->view) : nullptr;
  if (entry.second.is_refused && live != nullptr && live->delayed.pause != Duration::zero()) {
    repeat_later(entry);
    return 0;
  }
  Message message;
  if (std::exchange(entry.second.is_refused, false) && !shard_.retained.has_real(entry.first)) {
    message = entry.second.shown
                  ? shard_.retained.store().find(entry.first)
                  : shard_.retained.removal_of(entry.first, mqtt::Qos::at_least_once);
    if (!message.has_expired(shard_.now)) publish(entry, message, {.depth = 1});
    shard_.sender.flush_if_urgent();
  }
  --entry.second.in_line;
  erase_if_unused(entry);
  return message.footprint();
}

}  // namespace switchyard
