#include "control/links/endpoints/retained_watch.h"

#include <algorithm>

#include "control/links/endpoints/site.h"

namespace switchyard::links {
namespace {

constexpr Duration kBetweenRounds = std::chrono::milliseconds(20);
constexpr Duration kMarkerTimeout = std::chrono::seconds(1);  // At QoS 0 it may be dropped.
constexpr Duration kBetweenScans = std::chrono::days(1);      // A scan forgets old removals.

}  // namespace

void RetainedWatch::touch(Bytes topic) {
  if (const auto asked = asked_.find(topic); asked != asked_.end()) asked_.erase(asked);
  if (changed_.size() < kMostChanged) {
    changed_.emplace(topic);
  } else {
    request_scan();
  }
}

bool RetainedWatch::has_work() const {
  return scans_done_ < scans_wanted_ || !changed_.empty() ||
         site_.context.gateway.has_retained_changes();
}

Instant RetainedWatch::poll() {
  if (has_news()) on_query_done();
  if (query_ != nullptr) return Instant::max();
  if (!marker_.empty() && !has_marker_) {
    if (site_.now >= marker_sent_ + kMarkerTimeout) {
      marker_sent_ = site_.now;
      site_.context.gateway.publish_marker(kLinksClientId, marker_);
    }
    return Instant::max();
  }
  if (!marker_.empty()) end_round();
  if (site_.now > scan_began_ + kBetweenScans && !is_scanning()) request_scan();
  if (!has_work()) return Instant::max();
  if (site_.now < next_round_ && scans_done_ >= scans_wanted_) return next_round_;
  begin_round();
  return Instant::max();
}

void RetainedWatch::begin_scan() {
  ++scans_begun_;
  scan_began_ = site_.now;
  cursors_.assign(site_.context.gateway.shards(), std::string());
  last_record_.emplace();
}

// A removal shows only as a record whose topic has no value.
void RetainedWatch::list_records() {
  std::size_t count = 0;
  const std::string after = *last_record_;
  const bool is_through =
      site_.store.scan_values(Bytes(after), [&](const LinkStore::Value& stored) {
        last_record_ = listed_.emplace_back(stored.topic);
        return ++count < kTopicsARound;
      });
  if (is_through) last_record_.reset();
}

void RetainedWatch::begin_round() {
  LinkGateway& gateway = site_.context.gateway;
  if (!is_scanning() && scans_wanted_ > scans_begun_) begin_scan();
  query_ = std::make_shared<RetainedQuery>(gateway.shards());
  if (is_scanning() && listed_.empty()) {
    if (last_record_) list_records();
    for (std::size_t shard = 0; shard < cursors_.size(); ++shard)
      query_->parts[shard].cursor.swap(cursors_[shard]);
  }
  while (!changed_.empty() && asked_.size() < kTopicsARound)
    asked_.emplace(std::move(changed_.extract(changed_.begin()).value()), true);
  for (; !listed_.empty() && asked_.size() < 2 * kTopicsARound; listed_.pop_back())
    asked_.emplace(std::move(listed_.back()), false);
  for (const auto& [topic, is_recent] : asked_)
    query_->parts[gateway.owner_of(topic)].unread.push_back(topic);
  gateway.begin_query(query_);
}

void RetainedWatch::on_query_done() {
  const std::shared_ptr<RetainedQuery> query = std::move(query_);
  RetainedTable& table = site_.retained;
  for (std::size_t shard = 0; shard < query->parts.size(); ++shard) {
    RetainedQuery::Part& part = query->parts[shard];
    if (part.cursor) cursors_[shard] = std::move(part.cursor);
    std::erase_if(part.listed, [&](const std::string& topic) { return !table.follows(topic); });
    std::ranges::move(part.listed, std::back_inserter(listed_));
    for (std::string& topic : part.unread) {
      const auto asked = asked_.find(topic);
      if (asked != asked_.end() && !asked->second) {
        listed_.push_back(std::move(topic));
      } else {
        touch(topic);
      }
    }
    // What has been read is no older than these changes, so it still counts.
    if (part.changes.has_overflowed) request_scan();
    for (Bytes rest = part.changes.topics; !rest.empty();) {
      const Bytes topic = rest.substr(0, rest.find('\0'));
      rest.remove_prefix(topic.size() + 1);
      if (const auto asked = asked_.find(topic); asked != asked_.end()) {
        asked->second = true;
      } else if (table.follows(topic)) {
        touch(topic);
      }
    }
    for (RetainedQuery::Value& value : part.values) {
      if (!asked_.contains(value.topic)) continue;
      if (table.differs(value)) {
        differing_.push_back(std::move(value));
      } else {
        table.take_local(value, false);
      }
    }
  }
  if (differing_.empty()) return end_round();
  marker_ = std::to_string(site_.context.environment.random());
  marker_sent_ = site_.now - kMarkerTimeout;
}

void RetainedWatch::end_round() {
  for (const RetainedQuery::Value& value : std::exchange(differing_, {})) {
    if (const auto asked = asked_.find(value.topic); asked != asked_.end())
      site_.retained.take_local(value, asked->second);
  }
  asked_.clear();
  marker_.clear();
  has_marker_ = false;
  next_round_ = site_.now + (changed_.size() < kTopicsARound ? kBetweenRounds : Duration());
  const auto is_open = [](const std::optional<std::string>& cursor) { return cursor.has_value(); };
  if (listed_.empty() && !last_record_ && std::ranges::none_of(cursors_, is_open))
    scans_done_ = scans_begun_;
}

}  // namespace switchyard::links
