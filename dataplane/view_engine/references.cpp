#include "dataplane/view_engine/references.h"

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/recovery.h"
#include "dataplane/routing/router.h"
#include "dataplane/view_engine/view_output.h"
#include "dataplane/view_engine/view_throttles.h"
#include "dataplane/view_engine/views.h"

namespace switchyard {
namespace {

constexpr std::size_t kChangeBytesATurn = 512 * kKiB;
constexpr std::size_t kBytesOfAChange = 512;
// About what a new topic costs beside its message, here, in the retained store and in the trie.
constexpr std::size_t kReferenceBytes = 768;

}  // namespace

void References::count(views::ViewId view, views::Skip skip) {
  if (LiveView* const live = views_.find(view)) ++live->counts[skip];
}

void References::receive(const record::Derived& derived, Bytes bytes, ShardIndex from) {
  const Bytes rest = bytes.substr(derived.source_size + derived.ancestors_size);
  take(derived, bytes.substr(0, derived.source_size),
       bytes.substr(derived.source_size, derived.ancestors_size),
       authors_.from_bytes(rest.substr(0, derived.author_size)), rest.substr(derived.author_size),
       from);
}

void References::take(const record::Derived& derived, Bytes source, Bytes ancestors,
                      const Author& author, Bytes packets, ShardIndex from) {
  Pool& pool = runtime_.pool;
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
  ViewLog::Changes* stored = nullptr;
  if (derived.fingerprint != 0) {
    stored = &view_log_.open_claims(change.provenance, derived.token, derived.is_promised);
    change.token = stored->token;
  } else if (derived.token.awaits_results()) {
    change.token = runtime_.aggregators.open(derived.token);
  }
  while (!packets.empty()) {
    const Bytes packet = mqtt::take_frame(packets).packet;
    const mqtt::Publish fields = fields_of(packet, derived.version);
    const bool withdraws = fields.retain && fields.payload.empty();
    Message message = withdraws ? Message() : Message(pool, packet, derived.version, runtime_.now);
    if (fields.retain) {
      take_claim(fields.topic, std::move(message), change, stored);
    } else {
      changes_.push(change).message = std::move(message);
    }
  }
  changes_.push({.token = change.token, .cost = derived.cost, .from = from});
}

// False if it has been refused.
bool References::admits(const Message& message, std::size_t old_bytes, const Change& change) {
  const std::size_t size = message.footprint();
  if (size > old_bytes && !views_.has_room(size - old_bytes + kReferenceBytes)) {
    if (LiveView* const live = views_.find(change.view))
      views_.refuse(*live, views::Skip::no_memory, change.token);
    return false;
  }
  // A retained source is stored or refused by its own owner, and an event only here.
  const Provenance& provenance = *change.provenance;
  if (provenance.fingerprint == 0 || !provenance.is_of_event || commits_.takes(change.token, size))
    return true;
  runtime_.stats[DropCause::storage_unavailable].add();
  runtime_.acks.refuse(change.token, kDiskFault);
  return false;
}

void References::take_claim(Bytes topic, Message message, const Change& change,
                            ViewLog::Changes* stored) {
  auto entry = references_.find(topic);
  SharedProvenance replaced;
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
  if (stored != nullptr) {
    view_log_.add_claim(*stored, topic, message);
  } else if (replaced && replaced->fingerprint != 0) {
    view_log_.remove_claim(replaced, topic);
  }
  bool is_first = false;
  if (message) {
    if (entry == references_.end()) entry = references_.add(topic, runtime_.pool);
    auto& claims = entry->second.claims;
    const auto claim = claims.emplace(change.provenance, std::move(message)).first;
    is_first = claim == claims.begin();
    if (!is_first || retained_.has_real(topic)) count(change.view, views::Skip::outranked);
  }
  if (is_first || was_first) settle(*entry, change);
}

void References::review(Bytes topic, const AckToken& token, bool has_waited) {
  const auto entry = references_.find(topic);
  if (entry == references_.end()) return;
  runtime_.acks.expect(token);
  settle(*entry, {.token = token, .has_waited = has_waited});
  changes_.push({.token = token});
}

void References::restore_claim(Bytes topic, SharedProvenance provenance, Message message) {
  references_.add(topic, runtime_.pool)
      ->second.claims.emplace(std::move(provenance), std::move(message));
}

void References::restore_shown(Bytes topic, SharedProvenance provenance, Message message) {
  if (retained_.has_real(topic)) return;
  retained_.put_reference(topic, std::move(message));
  set_shown(references_.add(topic, runtime_.pool)->second, std::move(provenance));
}

void References::settle_restored() {
  is_restoring_ = true;
  const AckToken token =
      runtime_.aggregators.open_for({}, [this](mqtt::Fault) { is_restoring_ = false; });
  for (auto next = references_.begin(); next != references_.end();) {
    if (Entry& entry = *next++; !entry.second.claims.empty()) settle(entry, {.token = token});
  }
  changes_.push({.token = token});
}

// Queues the topic's winning claim, or its removal.
void References::settle(Entry& entry, Change change) {
  Reference& reference = entry.second;
  auto& claims = reference.claims;
  while (!claims.empty() && claims.begin()->second.has_expired(runtime_.now)) {
    if (const SharedProvenance& expired = claims.begin()->first; expired->fingerprint != 0)
      view_log_.remove_claim(expired, entry.first);
    claims.erase(claims.begin());
  }
  const bool is_real = retained_.has_real(entry.first);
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
  ++reference.users;
  changes_.push(std::move(change));
}

void References::mark(Entry& entry, bool on) {
  if (std::exchange(entry.second.is_marked, on) == on) return;
  key_.assign(entry.first).push_back('/');
  ticket_ = runtime_.outbox.change_route(reference_mark(), {key_}, on);
}

void References::set_shown(Reference& reference, SharedProvenance provenance) {
  if (LiveView* const live = reference.shown ? views_.find(reference.shown->view) : nullptr)
    --live->counts.topics;
  if (LiveView* const live = provenance ? views_.find(provenance->view) : nullptr)
    ++live->counts.topics;
  reference.shown = std::move(provenance);
}

SharedProvenance References::provenance_of(Bytes topic) const {
  const auto entry = references_.find(topic);
  return entry != references_.end() ? entry->second.shown : nullptr;
}

void References::erase_if_unused(Entry& entry) {
  const Reference& reference = entry.second;
  if (reference.claims.empty() && !reference.shown && reference.users == 0)
    references_.erase(references_.find(entry.first));
}

std::size_t References::work() {
  std::size_t bytes = 0;
  if (commits_.is_shard_congested()) return 0;
  while (!changes_.empty() && bytes < kChangeBytesATurn &&
         runtime_.outbox.is_done(changes_.front().ticket)) {
    const Change change = std::move(changes_.front());
    changes_.pop();
    bytes += kBytesOfAChange + change.message.footprint();
    apply(change);
    bytes += views_.take_effort();
  }
  while (repeats_due_ != 0 && bytes < kChangeBytesATurn) bytes += kBytesOfAChange + repeat_next();
  return bytes != 0 ? 1 : 0;
}

void References::apply(const Change& change) {
  if (change.entry != nullptr) {
    Entry& entry = *change.entry;
    --entry.second.users;
    if (!retained_.has_real(entry.first))
      change.message ? show(entry, change) : remove(entry, change.token);
    return erase_if_unused(entry);
  }
  if (!change.message) {
    if (change.from == runtime_.index) {
      output_.receive({change.cost});
    } else if (change.cost != 0) {
      runtime_.outbox.send(change.from, record::Taken{change.cost});
    }
    return runtime_.acks.report(change.token, {});
  }
  if (LiveView* const live = views_.find(change.view)) {
    if (throttles_.keeps_back(*live, change.message, change.author, change.token)) return;
    ++live->counts.published;
  }
  views_.publish_at_owner(change.message, change.author, change.token);
}

void References::show(Entry& entry, const Change& change) {
  const Bytes topic = entry.first;
  const Message& message = change.message;
  LiveView* const live = views_.find(change.view);
  const bool is_news = change.is_event || entry.second.is_refused ||
                       message.fields_at(runtime_.now).payload != retained_.payload_of(topic);
  // What a restart rebuilds was published before it, unless a throttle kept it back.
  const bool is_rebuilt = !recovery_.has_rebuilt_views();
  const bool is_published = is_news && !is_rebuilt;
  if (live != nullptr) {
    if (is_rebuilt && ViewThrottles::is_behind(*live, topic)) return;
    if (is_published && !change.has_waited &&
        throttles_.keeps_back(*live, message, {}, change.token))
      return;
    live->counts.published += is_published ? 1 : 0;
    live->counts[views::Skip::unchanged] += is_news ? 0 : 1;
  }
  retained_.put_reference(topic, message);
  set_shown(entry.second, change.provenance);
  if (is_published) publish(entry, message, change.token);
  views_.update(views_.ids_for(topic), message, change.token);
}

// At the old value's QoS, so that whoever was promised that also learns of its end.
void References::remove(Entry& entry, const AckToken& token) {
  if (!entry.second.shown) return;
  const Bytes topic = entry.first;
  const Message old = retained_.put_reference(topic, {});
  const Message removal = retained_.removal_of(topic, Run{old.packet_at(runtime_.now)}.qos());
  if (recovery_.has_rebuilt_views()) {
    if (LiveView* const live = views_.find(entry.second.shown->view)) {
      ++live->counts.removed;
      throttles_.note_removed(*live, topic);
    }
    publish(entry, removal, token);
  }
  set_shown(entry.second, nullptr);
  views_.update(views_.ids_for(topic), removal, token);
}

void References::publish(Entry& entry, const Message& message, const AckToken& token) {
  const Run run{message.packet_at(runtime_.now), 1, message.version()};
  entry.second.is_refused = false;
  if (run.qos() == mqtt::Qos::at_most_once) {
    router_.publish(run, {PublishSource::reference_owner}, token);
    return;
  }
  ++entry.second.users;
  runtime_.acks.expect(token);
  const AckToken own = runtime_.aggregators.open(
      token, [this, &entry](mqtt::Fault fault) { finish_publishing(entry, fault); });
  router_.publish(run, {PublishSource::reference_owner}, own);
  runtime_.acks.report(own, {});
}

void References::finish_publishing(Entry& entry, mqtt::Fault fault) {
  if (!mqtt::is_failure(fault.reason) || std::exchange(entry.second.is_refused, true)) {
    --entry.second.users;
    return erase_if_unused(entry);
  }
  repeat_later(entry);
}

void References::repeat_later(Entry& entry) {
  if (refused_.size() == repeats_due_) {
    // The pause starts short again once nothing has been refused for a while.
    pause_ = next_pause(runtime_.now > repeated_at_ + 2 * pause_ ? Duration::zero() : pause_);
    repeated_at_ = runtime_.now + pause_;
    runtime_.set_timer(timer_, TimerKind::view, 0, repeated_at_);
  }
  refused_.push(std::ref(entry));
}

// Publishes the present state of a topic whose last change was refused, and gives its size.
std::size_t References::repeat_next() {
  SWITCHYARD_ASSERT(repeats_due_ <= refused_.size());
  Entry& entry = refused_.front();
  refused_.pop();
  --repeats_due_;
  // A delay that is trying again has earlier values to publish first.
  const LiveView* const live = entry.second.shown ? views_.find(entry.second.shown->view) : nullptr;
  if (entry.second.is_refused && live != nullptr && live->delayed.pause != Duration::zero()) {
    repeat_later(entry);
    return 0;
  }
  Message message;
  if (std::exchange(entry.second.is_refused, false) && !retained_.has_real(entry.first)) {
    message = entry.second.shown ? retained_.store().find(entry.first)
                                 : retained_.removal_of(entry.first, mqtt::Qos::at_least_once);
    if (!message.has_expired(runtime_.now)) publish(entry, message, {.depth = 1});
  }
  --entry.second.users;
  erase_if_unused(entry);
  return message.footprint();
}

}  // namespace switchyard
