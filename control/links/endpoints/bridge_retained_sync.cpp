#include "control/links/endpoints/bridge_retained_sync.h"

#include <algorithm>

#include "control/links/endpoints/site.h"
#include "dataplane/base/hash.h"

namespace switchyard::links {
namespace {

// How long a message may wait in the far broker's queue behind its acknowledgement of a later one.
constexpr Duration kCrossingTime = std::chrono::seconds(1);
constexpr Duration kBetweenSnapshots = std::chrono::seconds(2);
constexpr Duration kSnapshotSilence = std::chrono::seconds(30);  // Then a snapshot is over.
// Under MQTT 3.1.1 a snapshot waits in the broker's queue, where a larger one could crowd out live
// messages. Mosquitto's holds 1,000.
constexpr std::size_t kLargestRepeatedSnapshot = 500;
constexpr std::size_t kMostTaken = 65'536;
constexpr std::uint32_t kMostSubscriptionId = 268'435'455;

}  // namespace

BridgeRetainedSync::BridgeRetainedSync(Site& site, LinkEndpoint& endpoint, const Link& bridge)
    : site_(site), endpoint_(endpoint), url_(bridge.url), scan_(site.watch.request_scan()),
      sessions_lost_(site.store.number(bridge.id, MetaKind::session)),
      delivered_(
          std::min(site.store.number(bridge.id, MetaKind::delivered), site.retained.last_number())),
      confirmed_(delivered_), delivered_at_tick_(delivered_),
      has_too_many_(!site.store.metadata(bridge.id, MetaKind::too_many_retained).empty()) {
  renew_token();
}

void BridgeRetainedSync::renew_token() { token_ = hash_of(url_, endpoint_.id() + sessions_lost_); }

bool BridgeRetainedSync::has_scanned() const { return site_.watch.has_scanned(scan_); }

void BridgeRetainedSync::note_connected(bool has_session, bool is_v5) {
  if (is_v5 || !has_session) {
    has_too_many_ = false;
    site_.store.erase_all(endpoint_.id(), MetaKind::too_many_retained);
  }
  if (!has_session && !site_.store.metadata(endpoint_.id(), MetaKind::session).empty()) {
    ++sessions_lost_;
    renew_token();
    cursor_ = delivered_ = confirmed_ = delivered_at_tick_ = 0;
    checkpoint_.reset();
    taken_.clear();
  }
  site_.store.put(endpoint_.id(), MetaKind::session, {}, bytes_of(sessions_lost_));
  snapshot_after_ = site_.retained.last_number();
  before_snapshot_ = delivered_;
  snapshot_size_ = snapshot_id_ = 0;
  // Under MQTT 3.1.1 the first subscription brings a snapshot anyway.
  next_snapshot_ = site_.now + (is_v5 || has_session ? Duration() : kBetweenSnapshots);
}

void BridgeRetainedSync::note_taken(const std::string& topic, ValueVersion version) {
  if (taken_.size() == kMostTaken) taken_.clear();
  taken_[topic] = version;
}

bool BridgeRetainedSync::is_to_send(const RetainedRecord& record) const {
  return record.version && record.source != endpoint_.id() &&
         endpoint_.exports_retained(record.topic);
}

bool BridgeRetainedSync::is_unsettled(const RetainedRecord& record) const {
  const auto taken = taken_.find(record.topic);
  return !record.is_covered_by(token_) ||
         (record.number > delivered_ && endpoint_.spool().messages != 0 &&
          (taken == taken_.end() || taken->second != record.version));
}

void BridgeRetainedSync::advance_checkpoint() {
  if (!checkpoint_ && cursor_ > delivered_) checkpoint_ = {endpoint_.spool().last, cursor_};
  if (checkpoint_ && endpoint_.has_settled(checkpoint_->spooled)) {
    delivered_ = std::exchange(checkpoint_, {})->record;
    site_.store.put(endpoint_.id(), MetaKind::delivered, {}, bytes_of(delivered_));
    if (delivered_ == site_.retained.last_number()) taken_.clear();
  }
  if (site_.now < tick_ + kCrossingTime) return;
  tick_ = site_.now;
  confirmed_ = std::exchange(delivered_at_tick_, delivered_);
  if (site_.now > snapshot_ends_) in_snapshot_.clear();
}

bool BridgeRetainedSync::pump() {
  advance_checkpoint();
  if (cursor_ == site_.retained.last_number() || !endpoint_.has_room_for_records()) return false;
  for (RetainedRecord& record : site_.retained.take_after(cursor_)) {
    if (record.is_covered_by(token_) || !is_to_send(record)) continue;
    std::string scratch;
    LinkEnvelope value = record.value_at(site_.wall, scratch);
    value.message.qos = std::max(value.message.qos, mqtt::Qos::at_least_once);
    endpoint_.offer(value, value.encode());
    record.covered_by.push_back(token_);
    site_.retained.store(record);
    // The record may already count as delivered, for example after `export` was widened.
    delivered_ = std::min(delivered_, record.number - 1);
  }
  return true;
}

std::uint32_t BridgeRetainedSync::begin_snapshot() {
  if (!snapshot_after_ || has_too_many_ || site_.now < next_snapshot_ || !has_scanned()) return 0;
  // The scan may have found values since the connection began.
  if (!std::exchange(is_after_scan_, true)) snapshot_after_ = site_.retained.last_number();
  if (std::min(cursor_, delivered_) < *snapshot_after_) return 0;
  snapshot_after_.reset();
  before_snapshot_ = delivered_;
  next_snapshot_ = site_.now + kBetweenSnapshots;
  snapshot_ends_ = site_.now + kSnapshotSilence;
  in_snapshot_.clear();
  snapshot_size_ = 0;
  snapshot_id_ =
      static_cast<std::uint32_t>(site_.context.environment.random() % kMostSubscriptionId) + 1;
  return snapshot_id_;
}

// With the snapshot's identifier, a topic's first message is its retained value if it has one.
void BridgeRetainedSync::take(mqtt::Publish message, std::uint32_t subscription_id, bool is_v5) {
  const bool is_of_snapshot = !is_v5 || (snapshot_id_ != 0 && subscription_id == snapshot_id_ &&
                                         site_.now <= snapshot_ends_ &&
                                         in_snapshot_.insert(hash_of(message.topic, 0)).second);
  if (!is_v5 && ++snapshot_size_ > kLargestRepeatedSnapshot && !std::exchange(has_too_many_, true))
    site_.store.put(endpoint_.id(), MetaKind::too_many_retained, {});
  const RetainedRecord record = site_.retained.find(message.topic);
  std::string scratch;
  const Bytes known = record.value_at(site_.wall, scratch).message.payload;
  std::string properties;
  if (is_of_snapshot) {
    next_snapshot_ = site_.now + kBetweenSnapshots;
    const bool is_held = record.is_pending() || record.held == record.digest_at(site_.wall);
    if (record.is_covered_by(token_) && known == message.payload && is_held &&
        (!is_v5 || !is_to_send(record) || !is_unsettled(record))) {
      snapshot_ends_ = site_.now + kSnapshotSilence;
      return;
    }
    // It may be this site's own value, which must not be taken for a loop.
    message.properties = without_properties(message.properties, is_path_property, properties);
  }
  bool must_return = false;
  if (is_to_send(record)) {
    // An acknowledgement can overtake a snapshot that is older than its message.
    if (is_unsettled(record) || (is_of_snapshot && record.number > before_snapshot_)) {
      snapshot_after_ = std::max(snapshot_after_.value_or(0), record.number);
      // If that removal came second after all, no snapshot would show it.
      if (message.payload.empty() && !known.empty()) site_.retained.send_again(record, endpoint_);
      if (!is_v5) return;
      message.retain = false;
    } else if (record.number > confirmed_ && !is_of_snapshot && known != message.payload) {
      snapshot_after_ = snapshot_after_.value_or(0);
      // If this site's removal came second, no snapshot would show it.
      must_return = known.empty();
    }
  }
  site_.originate(endpoint_, message);
  if (!must_return) return;
  RetainedRecord latest = site_.retained.find(message.topic);
  if (latest.version == record.version) return;
  latest.source = kLocal;
  site_.retained.send_again(std::move(latest), endpoint_);
}

}  // namespace switchyard::links
