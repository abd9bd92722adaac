#include "dataplane/shard/retained.h"

#include <algorithm>

#include "dataplane/shard/shard.h"
#include "dataplane/shard/view_letters.h"

namespace switchyard {

namespace {

// It counts from when every node was last in reach.
constexpr Duration kRemovalLifeInACluster = std::chrono::days(7);

RetainedStore store_for(Shard& shard) {
  const ShardSettings& settings = shard.fabric.settings;
  if (settings.node) return {shard.pool, settings.seed, kRemovalLifeInACluster};
  return {shard.pool, settings.seed};
}

}  // namespace

Retained::Retained(Shard& shard)
    : shard_(shard), store_(store_for(shard)), unwritten_(shard.pool, shard.fabric.settings.seed) {}

void Retained::keep(const Run& run, Bytes topic, const AckToken& token,
                    std::optional<std::span<const matcher::Value>> routes, bool has_views) {
  const std::optional<NodeSettings>& node = shard_.fabric.settings.node;
  const Duration lead = node ? node->stamp_lead->load(std::memory_order_relaxed) : Duration::zero();
  last_stamp_ = std::max(shard_.now + lead, last_stamp_ + Duration(1));
  const Stamp stamp{last_stamp_, shard_.number_in_cluster()};
  if (node && !is_system_topic(topic)) shard_.peers->spread(run, stamp, routes, token);
  send_to_owner(run, topic, stamp, token, has_views);
}

// Whatever is published here from now on is newer, even if this node's clock is behind.
void Retained::keep_foreign(const Run& run, durable::record::Stamp stamp, const AckToken& token) {
  const Bytes topic = fields_of(run.packets, run.version).topic;
  if (is_system_topic(topic)) return;
  send_to_owner(run, topic, own(stamp), token, shard_.views.any());
}

Stamp Retained::own(durable::record::Stamp stamp) const {
  const std::optional<NodeSettings>& node = shard_.fabric.settings.node;
  if (stamp.nanoseconds == 0 || stamp.nanoseconds >= log::kFurthestPosition || !node) return {};
  const Instant clock(Duration(stamp.nanoseconds) - node->wall_lead);
  std::atomic<Duration>& lead = *node->stamp_lead;
  const Duration needed = clock + Duration(1) - shard_.now;
  for (Duration known = lead.load(std::memory_order_relaxed);
       known < needed && !lead.compare_exchange_weak(known, needed, std::memory_order_relaxed);) {
  }
  return {clock, stamp.stamper};
}

durable::record::Stamp Retained::portable(Stamp stamp) const {
  const std::optional<NodeSettings>& node = shard_.fabric.settings.node;
  if (stamp == Stamp{} || !node) return {};
  return {static_cast<std::uint64_t>((stamp.clock.time_since_epoch() + node->wall_lead).count()),
          stamp.shard};
}

void Retained::send_to_owner(const Run& run, Bytes topic, Stamp stamp, const AckToken& token,
                             bool has_views) {
  record::Retain retain{token, {}, stamp, run.version};
  shard_.acks.expect(token);
  const ShardIndex owner = shard_.fabric.owner_of(topic);
  // A view that is made later may need the author too.
  const Author author = shard_.views.authors.of(token);
  if (has_views) retain.fence = shard_.views.fences.request(owner);
  if (owner == shard_.index) return take(retain, run.packets, author);
  if (has_views) retain.follower = shard_.views.follow(topic, {});
  retain.author_size = static_cast<std::uint16_t>(author.bytes().size());
  shard_.outbox.forward(owner, retain, author.bytes(), run.packets);
}

void Retained::receive(const record::Retain& retain, Bytes bytes) {
  take(retain, bytes.substr(retain.author_size),
       shard_.views.authors.from_bytes(bytes.substr(0, retain.author_size)));
}

void Retained::take(const record::Retain& retain, Bytes packet, const Author& author) {
  const Bytes topic = fields_of(packet, retain.version).topic;
  const std::optional<Outcome> outcome = put(retain, topic, packet, author);
  if (outcome == Outcome::changed && shard_.views.any()) {
    const Bytes views = shard_.views.ids_for(topic);
    if (!views.empty() || shard_.references.is_claimed(topic))
      return pass_to_views(retain, packet, author, views);
  }
  shard_.acks.report(retain.follower, {});
  if (!outcome) return;
  // One that changes nothing waits too, since what it found may not be on disk yet.
  if (outcome == Outcome::changed || unwritten_.contains(topic))
    write(retain, packet, Message::expiry_of(packet, retain.version, shard_.now), author);
  answer_publisher(retain.token, topic, {});
}

// Nothing when the message is not taken. Then the token has had its result.
std::optional<Retained::Outcome> Retained::put(const record::Retain& retain, Bytes topic,
                                               Bytes packet, const Author& author) {
  const AckToken& token = retain.token;
  if (!shard_.transactions.is_due(token, durable::kRetainedSet)) {
    shard_.acks.report(token, {});
    return {};
  }
  if (!is_system_topic(topic) && !shard_.commits.takes(token, packet.size())) {
    shard_.commits.refuse(token, 1, DropCause::storage_unavailable, kDiskFault);
    return {};
  }
  const Outcome outcome = store_.put(packet, retain.version, retain.stamp, shard_.now, author);
  if (outcome == Outcome::no_memory) {
    shard_.stats[DropCause::retained_no_memory].add();
    shard_.acks.report(
        token, {mqtt::Reason::quota_exceeded, "the broker has no memory to retain this message"});
    return {};
  }
  shard_.stats[Stat::retained].set(store_.size());
  if (outcome == Outcome::changed) shard_.fabric.tunnels.note_retained(shard_.index, topic);
  return outcome;
}

// A restart rebuilds reference topics without publishing them, and a repeat of the source would
// then change nothing. So a source that is to be acknowledged goes to disk only after all that it
// gives, and so does a client's next value, which may rely on that. For the same reason a value is
// not written if its publisher is refused.
void Retained::pass_to_views(const record::Retain& retain, Bytes packet, const Author& author,
                             Bytes views) {
  const mqtt::Publish fields = fields_of(packet, retain.version);
  const Message message = fields.payload.empty()
                              ? Message(shard_.pool, packet, retain.version, shard_.now)
                              : store_.find(fields.topic);
  const bool writes_later = fields.qos != mqtt::Qos::at_most_once ||
                            (retain.token.publisher.id && unwritten_.contains(fields.topic));
  const AckToken token = shard_.aggregators.open_for(
      retain.token, [this, retain, message, author, writes_later](mqtt::Fault fault) {
        const Bytes kept = message.packet_at(shard_.now);
        const mqtt::Publish value = fields_of(kept, retain.version);
        const Bytes topic = value.topic;
        const bool is_refused = mqtt::is_failure(fault.reason) && retain.token.awaits_results() &&
                                retain.token.transaction == 0;
        if (writes_later) {
          if (!is_refused || value.payload.empty()) write(retain, kept, message.expires(), author);
          let_next_be_written(topic);
        }
        shard_.acks.report(retain.follower, {});
        answer_publisher(retain.token, topic,
                         retain.token.awaits_results() ? fault : mqtt::Fault{});
      });
  if (!writes_later) {
    write(retain, packet, message.expires(), author);
  } else if (const auto earlier = unwritten_.find(fields.topic); earlier != unwritten_.end()) {
    shard_.acks.expect(earlier->second.behind.emplace_back(token));
  } else {
    unwritten_.add(fields.topic, shard_.pool);
  }
  shard_.views.update(views, message, token, retain.fence);
  shard_.references.review(fields.topic, token);
  shard_.acks.report(token, {});
}

void Retained::let_next_be_written(Bytes topic) {
  const auto at = unwritten_.find(topic);
  if (at->second.behind.empty()) {
    unwritten_.erase(at);
    return;
  }
  shard_.acks.report(at->second.behind.front(), {});
  at->second.behind.pop_front();
}

void Retained::write(const record::Retain& retain, Bytes packet, Instant expires,
                     const Author& author) {
  const Bytes topic = fields_of(packet, retain.version).topic;
  if (is_system_topic(topic)) return;
  if (const auto at = unwritten_.find(topic); at != unwritten_.end()) {
    if (retain.stamp < at->second.written) return;
    at->second.written = retain.stamp;
  }
  write_value(packet, retain.version, expires, retain.stamp, author);
}

void Retained::write_value(Bytes packet, mqtt::Version version, Instant expires, Stamp stamp,
                           const Author& author) {
  StateLog& state_log = shard_.state_log;
  const durable::record::Stamp stored = portable(stamp);
  const StateLog::Written message = state_log.write_message(packet, version, expires);
  write_author(state_log, author);
  state_log.write(durable::record::Retain{state_log.reference_to(message)},
                  shard_.peers ? bytes_of(stored) : Bytes());
}

void Retained::write_snapshot(Bytes topic, const Message& message, Stamp stamp) {
  if (!message && !shard_.peers) return;
  const Message value = message ? message : removal_of(topic);
  write_value(value.packet_at(shard_.now), value.version(), value.expires(), stamp,
              store_.author_of(topic));
}

void Retained::answer_publisher(const AckToken& token, Bytes topic, mqtt::Fault fault) {
  if (is_system_topic(topic)) return shard_.acks.report(token, fault);
  shard_.transactions.write_receipt(token, durable::kRetainedSet);
  shard_.commits.report_after(token, fault);
  shard_.commits.hold_if_congested(token.publisher);
}

Bytes Retained::payload_of(Bytes topic) const {
  const Message message = store_.find(topic);
  if (!message || message.has_expired(shard_.now)) return {};
  return fields_of(message.packet_at(shard_.now), message.version()).payload;
}

Author Retained::author_of(Bytes topic) const {
  const std::shared_ptr<const Provenance> provenance = shard_.references.provenance_of(topic);
  return provenance && !has_real(topic) ? provenance->author : store_.author_of(topic);
}

Message Retained::put_reference(Bytes topic, Message message) {
  shard_.fabric.tunnels.note_retained(shard_.index, topic);
  Message old = store_.put_reference(topic, std::move(message), shard_.now);
  shard_.stats[Stat::retained].set(store_.size());
  return old;
}

Message Retained::removal_of(Bytes topic, mqtt::Qos qos) {
  const mqtt::Publish fields{.topic = topic, .qos = qos, .retain = true, .packet_id = 1};
  Buffer packet(shard_.pool);
  char* const to = packet.extend(mqtt::encoded_size(fields, mqtt::Version::v5));
  SWITCHYARD_ASSERT(to != nullptr);
  mqtt::put_publish(to, fields, mqtt::Version::v5);
  return {shard_.pool, packet.bytes(), mqtt::Version::v5, shard_.now};
}

void Retained::restore(Bytes topic, Message message, durable::record::Stamp stamp, Bytes author) {
  store_.restore(topic, std::move(message), own(stamp), shard_.views.authors.from_bytes(author));
  shard_.stats[Stat::retained].set(store_.size());
}

std::size_t Retained::answer_scans() {
  const std::size_t count = scans_.size();
  for (const std::string& request : scans_) answer(request);
  scans_.clear();
  return count;
}

void Retained::answer(Bytes bytes) {
  const auto request = record::take<record::ScanRequest>(bytes);
  ScanCursor cursor{request.filter, std::string(bytes.substr(0, request.topic_size))};
  keys_.clear();
  for (bytes.remove_prefix(request.topic_size); !bytes.empty();)
    keys_.push_back(record::take_key(bytes));

  store_.scan(keys_, cursor, request.budget_bytes, shard_.now,
              [&](std::uint32_t filter, const Message& message) {
                const record::RetainedValue value{request.subscriber.id, request.job, filter,
                                                  message.version()};
                shard_.outbox.send(request.subscriber.shard, value, message.packet_at(shard_.now));
              });
  shard_.outbox.send(
      request.subscriber.shard,
      record::ScanReply{request.subscriber.id, request.job, cursor.filter, cursor.next_bytes},
      Bytes(cursor.from));
}

void Retained::scan(matcher::Key filter, ScanCursor& cursor,
                    const std::function<void(const mqtt::Publish&)>& found) {
  scan_messages(filter, cursor, [&](const Message& message) {
    found(fields_of(message.packet_at(shard_.now), message.version()));
  });
}

void Retained::scan_messages(matcher::Key filter, ScanCursor& cursor,
                             const std::function<void(const Message&)>& found) {
  store_.scan({&filter, 1}, cursor, SIZE_MAX, shard_.now,
              [&](std::uint32_t, const Message& message) { found(message); });
}

void Retained::sweep() {
  // A node that is away must learn of each removal when it returns, or it brings the value back.
  if (shard_.peers && shard_.peers->misses_a_node()) store_.renew_removals(shard_.now);
  store_.sweep(shard_.now, [&](Bytes topic, bool is_reference) {
    if (!is_reference) shard_.stats[DropCause::expired].add();
    if (!shard_.views.any()) return;
    is_reference ? shard_.references.review(topic, {}) : shard_.views.note_expired(topic);
  });
  shard_.stats[Stat::retained].set(store_.size());
}

}  // namespace switchyard
