#include "control/links/endpoints/retained_table.h"

#include <algorithm>

#include "control/links/endpoints/site.h"

namespace switchyard::links {
namespace {

// The broker and a record each count an expiry down in whole seconds.
constexpr std::chrono::seconds kExpirySlack{2};

mqtt::Publish message_of(const RetainedQuery::Value& value) {
  mqtt::Publish message{.topic = value.topic};
  if (Bytes packet = value.packet; !packet.empty())
    mqtt::split_publish(mqtt::take_frame(packet), mqtt::Version::v5, message);
  message.retain = true;
  return message;
}

}  // namespace

RetainedTable::RetainedTable(Site& site)
    : site_(site), last_number_(site.store.last_value_number()) {}

bool RetainedTable::may_leave(Bytes topic) const {
  return std::ranges::any_of(site_.endpoints, [&](const auto& each) {
    return each.first != kLocal && each.second->exports_retained(topic);
  });
}

bool RetainedTable::follows(Bytes topic) const {
  return may_leave(topic) || std::ranges::any_of(site_.endpoints, [&](const auto& each) {
           return each.first != kLocal && each.second->imports_retained(topic);
         });
}

RetainedRecord RetainedTable::find(Bytes topic) {
  const std::optional<LinkStore::Value> stored = site_.store.find_value(topic);
  return stored ? RetainedRecord::decode(*stored) : RetainedRecord{std::string(topic)};
}

void RetainedTable::store(const RetainedRecord& record) {
  site_.store.put_value({record.topic, record.number, record.encode()});
}

void RetainedTable::send_again(RetainedRecord record, const LinkEndpoint& endpoint) {
  std::erase(record.covered_by, endpoint.sync_token());
  record.number = ++last_number_;
  store(record);
}

std::vector<RetainedRecord> RetainedTable::take_after(Number& cursor) {
  constexpr std::size_t kMostRecords = 256;
  std::vector<RetainedRecord> records;
  std::size_t bytes = 0;
  const bool is_through = site_.store.scan_values(cursor, [&](const LinkStore::Value& stored) {
    cursor = stored.number;
    bytes += stored.record.size();
    if (RetainedRecord record = RetainedRecord::decode(stored); record.version)
      records.push_back(std::move(record));
    return records.size() < kMostRecords && bytes < kMiB;
  });
  if (is_through) cursor = last_number_;
  return records;
}

ValueVersion RetainedTable::next_version(const RetainedRecord& record, WallTime time) const {
  const std::int64_t microseconds = std::chrono::microseconds(time.time_since_epoch()).count();
  return {std::max<std::uint64_t>(std::max<std::int64_t>(microseconds, 0),
                                  record.version.microseconds + 1),
          site_.routing.self()};
}

void RetainedTable::replace(RetainedRecord& record, const LinkEnvelope& envelope,
                            const LinkEndpoint& from) {
  record.number = ++last_number_;
  record.version = envelope.version;
  record.envelope = envelope.encode();
  record.recorded = site_.wall;
  record.source = from.id();
  record.covered_by = {from.sync_token()};
  record.is_unversioned = false;
  if (from.id() != kLocal) return;
  record.settled = envelope.version;
  record.held = digest_of_value(envelope.message);
}

void RetainedTable::pass(LinkEndpoint& from, LinkEnvelope& envelope,
                         const std::vector<EndpointId>& onward) {
  const Bytes topic = envelope.message.topic;
  if (from.id() == kLocal ? !may_leave(topic) : !follows(topic)) return;
  site_.watch.touch(topic);
  RetainedRecord record = find(topic);
  if (!envelope.version) envelope.version = next_version(record, site_.wall);
  if (envelope.version == record.version) return;
  if (envelope.version < record.version) {
    envelope.message.retain = false;
    envelope.version = {};
    return;
  }
  replace(record, envelope, from);
  for (const EndpointId id : onward) {
    const LinkEndpoint& endpoint = *site_.endpoints.at(id);
    if (endpoint.spools(envelope)) record.covered_by.push_back(endpoint.sync_token());
  }
  store(record);
}

// A record of the same version restores a value that was refused here, or changed here while it
// could not be exported.
void RetainedTable::merge(LinkEndpoint& from, LinkEnvelope envelope) {
  RetainedRecord record = find(envelope.message.topic);
  const bool was_pending = record.is_pending();
  if (envelope.version < record.version || (envelope.version == record.version && was_pending))
    return;
  const bool is_new = envelope.version != record.version;
  if (is_new) {
    envelope.path.resize(std::min(envelope.path.size(), kLongestPath - 1));
    envelope.path.push_back(site_.routing.self());
    replace(record, envelope, from);
  }
  const bool is_held = !was_pending && record.held == record.digest_at(site_.wall);
  if (is_held && !is_new) return;
  record.settled = is_held ? record.version : ValueVersion();
  store(record);
  if (is_held) return;
  ++from.counts().received;
  site_.watch.touch(record.topic);
  publish_locally(record);
}

void RetainedTable::publish_locally(const RetainedRecord& record) {
  std::string scratch;
  const LinkEnvelope value = record.value_at(site_.wall, scratch);
  site_.endpoints.at(kLocal)->offer(value, value.encode());
}

// A repeat must not replace a later value, whose own repeat may be passed over at QoS 2.
bool RetainedTable::keeps_flag(const LinkEndpoint& endpoint, const LinkEnvelope& envelope,
                               bool is_repeat) {
  if (!is_repeat && endpoint.id() != kLocal) return true;
  const RetainedRecord record = find(envelope.message.topic);
  return envelope.version >= (is_repeat ? record.version : record.settled);
}

// This value may have replaced a later local one. The watch finds out which the broker holds.
void RetainedTable::note_published(Bytes topic, ValueVersion version,
                                   std::optional<std::uint64_t> digest) {
  site_.watch.touch(topic);
  RetainedRecord record = find(topic);
  if (version < record.settled || version > record.version) return;
  record.settled = version;
  if (digest) {
    record.held = *digest;
    record.is_unversioned = false;
  }
  store(record);
}

// An expired value must still remove the value that it would have replaced.
bool RetainedTable::note_expired(LinkEndpoint& endpoint, const LinkEnvelope& envelope) {
  RetainedRecord record = find(envelope.message.topic);
  if (record.version != envelope.version) return false;
  if (endpoint.id() != kLocal) {
    send_again(std::move(record), endpoint);
    return false;
  }
  if (record.held != 0) return true;
  record.settled = record.version;
  store(record);
  return false;
}

bool RetainedTable::differs(const RetainedQuery::Value& value) {
  const RetainedRecord record = find(value.topic);
  return digest_of_value(message_of(value)) != record.held ||
         (record.is_unversioned && may_leave(value.topic));
}

bool RetainedTable::is_obsolete(const RetainedRecord& record) const {
  if (record.held != 0) return false;
  if (!record.version) return true;
  const auto has_had_it = [&](const auto& each) {
    return each.first == kLocal || !each.second->exports_retained(record.topic) ||
           each.second->retained_delivered() >= record.number;
  };
  return site_.wall - record.recorded > kRemovalLife && record.digest_at(site_.wall) == 0 &&
         std::ranges::all_of(site_.endpoints, has_had_it);
}

// A change of unknown age gets the least version that follows the record's.
void RetainedTable::take_local(const RetainedQuery::Value& value, bool is_recent) {
  RetainedRecord record = find(value.topic);
  if (record.is_pending()) return;
  if (!follows(value.topic)) return site_.store.erase_value(value.topic);
  LinkEnvelope envelope{.message = message_of(value)};
  const std::uint64_t digest = digest_of_value(envelope.message);
  const bool leaves = may_leave(value.topic);
  if (digest == record.held && !(record.is_unversioned && leaves)) {
    if (is_obsolete(record)) site_.store.erase_value(value.topic);
    return;
  }
  envelope.path = take_path_property(envelope.message);
  const bool is_known =
      (record.version && (digest == record.digest_at(site_.wall) ||
                          digest == record.digest_at(site_.wall + kExpirySlack))) ||
      std::ranges::count(envelope.path, site_.routing.self()) != 0;
  record.held = digest;
  record.is_unversioned = !is_known;
  if (!is_known && leaves && value.packet.size() <= kLargestMessage) {
    envelope.path.resize(std::min(envelope.path.size(), kLongestPath - 1));
    envelope.path.push_back(site_.routing.self());
    envelope.version =
        next_version(record, value.since.value_or(is_recent ? site_.wall : WallTime()));
    replace(record, envelope, *site_.endpoints.at(kLocal));
  }
  store(record);
}

}  // namespace switchyard::links
