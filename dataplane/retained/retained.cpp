#include "dataplane/retained/retained.h"

#include <algorithm>

#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/receipts.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/routing/authors.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {

namespace {

constexpr mqtt::Fault kNoMemoryToRetain{mqtt::Reason::quota_exceeded,
                                        "the broker has no memory to retain this message"};
constexpr mqtt::Fault kTooManyRemovals{
    mqtt::Reason::quota_exceeded,
    "too many removals of retained messages wait for a node: start that node, or remove it"};

}  // namespace

Retained::Retained(Runtime& runtime, Commits& commits, StateLog& state_log, Receipts& receipts,
                   Forwarding* const& forwarding, Authors& authors)
    : runtime_(runtime), commits_(commits), state_log_(state_log), receipts_(receipts),
      forwarding_(forwarding), authors_(authors),
      store_(runtime.pool, runtime.fabric.settings.seed, runtime.fabric.settings.node.has_value()),
      unwritten_(runtime.pool, runtime.fabric.settings.seed) {}

void Retained::keep(const Run& run, Routes routes, const Publisher& publisher,
                    const AckToken& token) {
  SWITCHYARD_ASSERT(run.count == 1 || !token.awaits_results());
  const bool has_views = std::ranges::any_of(
      routes, [](matcher::Value value) { return RouteAddress(value).kind() == RouteKind::view; });
  // A view that is made later may need the author too.
  const Author author = authors_.of(publisher);
  for (Bytes packets = run.packets; !packets.empty();) {
    const Bytes packet = mqtt::take_frame(packets).packet;
    const mqtt::Publish fields = fields_of(packet, run.version);
    last_stamp_ = std::max(present().clock, last_stamp_ + Duration(1));
    const Stamp stamp{last_stamp_, runtime_.number_in_cluster()};
    if (runtime_.fabric.settings.node && !is_system_topic(fields.topic))
      forwarding_->forward_retained({packet, 1, run.version}, stamp, routes, publisher, token);
    send_to_owner(packet, fields, {token, {}, stamp, run.version}, author, has_views);
  }
}

void Retained::prefetch(std::span<const Bytes> topics) {
  own_topics_.clear();
  for (const Bytes topic : topics) {
    if (runtime_.fabric.owner_of(topic) == runtime_.index) own_topics_.push_back(topic);
  }
  store_.prefetch(own_topics_);
}

Stamp Retained::present() const {
  const std::optional<NodeSettings>& node = runtime_.fabric.settings.node;
  const Duration lead = node ? node->stamp_lead->load(std::memory_order_relaxed) : Duration::zero();
  return {runtime_.now + lead};
}

// Whatever is published here from now on is newer, even if this node's clock is behind.
void Retained::keep_foreign(const Run& run, durable::record::RetainTimestamp stamp,
                            const Author& author, const AckToken& token, bool is_resync) {
  const mqtt::Publish fields = fields_of(run.packets, run.version);
  if (is_system_topic(fields.topic)) return;
  record::Retain retain{token, {}, own(stamp), run.version};
  retain.is_resync = is_resync;
  send_to_owner(run.packets, fields, retain, author, true);
}

Stamp Retained::own(durable::record::RetainTimestamp stamp) const {
  const std::optional<NodeSettings>& node = runtime_.fabric.settings.node;
  if (stamp.nanoseconds == 0 || stamp.nanoseconds >= log::kFurthestPosition || !node) return {};
  const Instant clock(Duration(std::uint64_t{stamp.nanoseconds}) - node->wall_lead);
  std::atomic<Duration>& lead = *node->stamp_lead;
  const Duration needed = clock + Duration(1) - runtime_.now;
  for (Duration known = lead.load(std::memory_order_relaxed);
       known < needed && !lead.compare_exchange_weak(known, needed, std::memory_order_relaxed);) {
  }
  return {clock, stamp.stamper};
}

durable::record::RetainTimestamp Retained::portable(Stamp stamp) const {
  const std::optional<NodeSettings>& node = runtime_.fabric.settings.node;
  if (stamp == Stamp{} || !node) return {};
  return {static_cast<std::uint64_t>((stamp.clock.time_since_epoch() + node->wall_lead).count()),
          stamp.shard};
}

void Retained::send_to_owner(Bytes packet, const mqtt::Publish& fields, record::Retain retain,
                             const Author& author, bool has_views) {
  runtime_.acks.expect(retain.token);
  const ShardIndex owner = runtime_.fabric.owner_of(fields.topic);
  if (has_views && observer_ != nullptr) observer_->note_sending(fields.topic, owner, retain);
  if (owner == runtime_.index) return take(retain, packet, fields, author);
  retain.author_size = static_cast<std::uint16_t>(author.bytes().size());
  runtime_.outbox.forward(owner, retain, author.bytes(), packet);
}

void Retained::receive(const record::Retain& retain, Bytes bytes) {
  const Bytes packet = bytes.substr(retain.author_size);
  take(retain, packet, fields_of(packet, retain.version),
       authors_.from_bytes(bytes.substr(0, retain.author_size)));
}

void Retained::take(const record::Retain& retain, Bytes packet, const mqtt::Publish& fields,
                    const Author& author) {
  const Bytes topic = fields.topic;
  const std::optional<Outcome> outcome = put(retain, packet, fields, author);
  if (outcome == Outcome::changed && observer_ != nullptr) {
    if (const std::optional<Bytes> interest = observer_->interest_in(topic))
      return pass_to_views(retain, packet, author, *interest);
  }
  runtime_.acks.report(retain.follower, {});
  if (!outcome) return;
  // One that changes nothing waits too, since what it found may not be on disk yet.
  if (outcome != Outcome::unchanged || unwritten_.contains(topic))
    write(retain, topic, packet, Message::expiry_of(fields.properties, runtime_.now), author);
  answer_publisher(retain.token, topic, {});
}

// Nothing when the message is not taken. Then the token has had its result.
std::optional<Retained::Outcome> Retained::put(const record::Retain& retain, Bytes packet,
                                               const mqtt::Publish& fields, const Author& author) {
  const Bytes topic = fields.topic;
  const AckToken& token = retain.token;
  if (!receipts_.is_due(token, durable::kRetainedSet)) {
    runtime_.acks.report(token, {});
    return {};
  }
  if (!is_system_topic(topic) && !commits_.takes(token, packet.size())) {
    has_refused_ = true;
    commits_.refuse(token, 1, DropCause::storage_unavailable, kDiskFault);
    return {};
  }
  const Outcome outcome = store_.put(packet, fields, retain.version, retain.stamp, runtime_.now,
                                     author, retain.is_resync);
  if (outcome == Outcome::no_memory || outcome == Outcome::too_many_removals) {
    has_refused_ |= store_.has_real(topic);
    runtime_.stats[DropCause::retained_no_memory].add();
    runtime_.acks.report(token,
                         outcome == Outcome::no_memory ? kNoMemoryToRetain : kTooManyRemovals);
    return {};
  }
  runtime_.stats[Stat::retained].set(store_.size());
  if (outcome == Outcome::changed) runtime_.fabric.tunnels.note_retained(runtime_.index, topic);
  return outcome;
}

// A restart rebuilds reference topics without publishing them, and a repeat of the source would
// then change nothing. So a source that is to be acknowledged goes to disk only after all that it
// gives, and so does a client's next value, which may rely on that. For the same reason a value is
// not written if its publisher is refused.
void Retained::pass_to_views(const record::Retain& retain, Bytes packet, const Author& author,
                             Bytes interest) {
  const mqtt::Publish fields = fields_of(packet, retain.version);
  const Message message = fields.payload.empty()
                              ? Message(runtime_.pool, packet, retain.version, runtime_.now)
                              : store_.find(fields.topic);
  const bool writes_later = fields.qos != mqtt::Qos::at_most_once ||
                            (retain.token.publisher.id && unwritten_.contains(fields.topic));
  const AckToken token = runtime_.aggregators.open_for(
      retain.token, [this, retain, message, author, writes_later](mqtt::Fault fault) {
        const Bytes kept = message.packet_at(runtime_.now);
        const mqtt::Publish value = fields_of(kept, retain.version);
        const Bytes topic = value.topic;
        const bool is_refused = mqtt::is_failure(fault.reason) && retain.token.awaits_results() &&
                                retain.token.transaction == 0;
        if (writes_later) {
          if (!is_refused || value.payload.empty())
            write(retain, topic, kept, message.expires(), author);
          let_next_be_written(topic);
        }
        runtime_.acks.report(retain.follower, {});
        answer_publisher(retain.token, topic,
                         retain.token.awaits_results() ? fault : mqtt::Fault{});
      });
  if (!writes_later) {
    write(retain, fields.topic, packet, message.expires(), author);
  } else if (const auto earlier = unwritten_.find(fields.topic); earlier != unwritten_.end()) {
    runtime_.acks.expect(earlier->second.behind.emplace_back(token));
  } else {
    unwritten_.add(fields.topic, runtime_.pool);
  }
  observer_->note_changed(interest, message, token, retain.fence);
  runtime_.acks.report(token, {});
}

void Retained::let_next_be_written(Bytes topic) {
  const auto at = unwritten_.find(topic);
  if (at->second.behind.empty()) {
    unwritten_.erase(at);
    return;
  }
  runtime_.acks.report(at->second.behind.front(), {});
  at->second.behind.pop_front();
}

void Retained::write(const record::Retain& retain, Bytes topic, Bytes packet, Instant expires,
                     const Author& author) {
  if (is_system_topic(topic)) return;
  if (const auto at = unwritten_.find(topic); at != unwritten_.end()) {
    if (retain.stamp < at->second.written) return;
    at->second.written = retain.stamp;
  }
  write_value(packet, retain.version, expires, retain.stamp, author);
}

void Retained::write_value(Bytes packet, mqtt::Version version, Instant expires, Stamp stamp,
                           const Author& author) {
  const durable::record::RetainTimestamp stored = portable(stamp);
  const StateLog::Written message = state_log_.write_message(packet, version, expires);
  state_log_.write_author(author);
  state_log_.write(durable::record::Retain{state_log_.reference_to(message)},
                   forwarding_ ? bytes_of(stored) : Bytes());
}

// Only a cluster needs the removals.
bool Retained::write_some(std::string& next, const std::function<bool()>& has_time) {
  return store_.visit_some(next, [&](Bytes topic, const Message& message, Stamp stamp) {
    if (!message && !forwarding_) return has_time();
    const Message value = message ? message : removal_of(topic);
    write_value(value.packet_at(runtime_.now), value.version(), value.expires(), stamp,
                store_.author_of(topic));
    return has_time();
  });
}

void Retained::answer_publisher(const AckToken& token, Bytes topic, mqtt::Fault fault) {
  if (is_system_topic(topic)) return runtime_.acks.report(token, fault);
  receipts_.write(token, durable::kRetainedSet);
  commits_.report_after(token, fault);
  commits_.hold_if_congested(token.publisher);
}

Bytes Retained::payload_of(Bytes topic) const {
  const Message message = store_.find(topic);
  if (!message || message.has_expired(runtime_.now)) return {};
  return message.fields_at(runtime_.now).payload;
}

Message Retained::put_reference(Bytes topic, Message message) {
  runtime_.fabric.tunnels.note_retained(runtime_.index, topic);
  Message old = store_.put_reference(topic, std::move(message), runtime_.now);
  runtime_.stats[Stat::retained].set(store_.size());
  return old;
}

Message Retained::removal_of(Bytes topic, mqtt::Qos qos) {
  const mqtt::Publish fields{.topic = topic, .qos = qos, .retain = true, .packet_id = 1};
  return Message::encode(runtime_.pool, fields, mqtt::Version::v5, runtime_.now);
}

void Retained::restore(const durable::State& state) {
  for (const auto& [topic, stamp] : state.stamps) {
    if (!state.retained.contains(topic)) store_.restore(topic, {}, own(stamp));
  }
  for (const auto& [topic, stored] : state.retained) {
    Message message = state_log_.revive(*stored);
    const auto found = state.stamps.find(topic);
    const Stamp stamp = found != state.stamps.end() ? own(found->second) : Stamp{};
    if (!message.has_expired(runtime_.now)) {
      store_.restore(topic, std::move(message), stamp, authors_.from_bytes(stored->author));
    } else if (stamp != Stamp{}) {
      store_.restore(topic, {}, stamp);
    }
  }
  runtime_.stats[Stat::retained].set(store_.size());
}

std::size_t Retained::answer_scans() {
  const std::size_t count = scans_.size();
  for (const auto& [request, from] : scans_) answer(request, from);
  scans_.clear();
  return count;
}

void Retained::answer(Bytes bytes, ShardIndex from) {
  const auto request = record::take<record::ScanRequest>(bytes);
  ScanCursor cursor{request.filter, std::string(bytes.substr(0, request.topic_size))};
  keys_.clear();
  for (bytes.remove_prefix(request.topic_size); !bytes.empty();)
    keys_.push_back(record::take_key(bytes));

  store_.scan(keys_, cursor, request.budget_bytes, runtime_.now,
              [&](std::uint32_t filter, const Message& message) {
                const record::RetainedValue value{request.subscriber, request.job, filter,
                                                  message.version()};
                runtime_.outbox.send(from, value, message.packet_at(runtime_.now));
              });
  runtime_.outbox.send(
      from, record::ScanReply{request.subscriber, request.job, cursor.filter, cursor.next_bytes},
      Bytes(cursor.from));
}

void Retained::scan(matcher::Key filter, ScanCursor& cursor,
                    const std::function<void(const mqtt::Publish&)>& found) {
  scan_messages(filter, cursor,
                [&](const Message& message) { found(message.fields_at(runtime_.now)); });
}

void Retained::scan_messages(matcher::Key filter, ScanCursor& cursor,
                             const std::function<void(const Message&)>& found) {
  store_.scan({&filter, 1}, cursor, SIZE_MAX, runtime_.now,
              [&](std::uint32_t, const Message& message) { found(message); });
}

void Retained::sweep() {
  store_.sweep(runtime_.now, [&](Bytes topic, bool is_reference) {
    if (!is_reference) runtime_.stats[DropCause::expired].add();
    if (observer_ != nullptr) observer_->note_expired(topic, is_reference);
  });
  runtime_.stats[Stat::retained].set(store_.size());
}

}  // namespace switchyard
