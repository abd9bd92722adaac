#include "dataplane/shard/retained.h"

#include <algorithm>

#include "dataplane/shard/shard.h"

namespace switchyard {

Retained::Retained(Shard& shard) : shard_(shard), store_(shard.pool, shard.fabric.settings.seed) {}

void Retained::keep(const Run& run, Bytes topic, const Origin& origin) {
  last_stamp_ = std::max(shard_.now, last_stamp_ + Duration(1));
  const record::Retain retain{origin, {last_stamp_, shard_.index}, run.version};
  shard_.acks.expect(origin);
  const ShardIndex owner = shard_.fabric.owner_of(topic);
  if (owner == shard_.index) return receive(retain, run.packets);
  shard_.outbox.forward(owner, retain, run.packets);
}

void Retained::receive(const record::Retain& retain, Bytes packet) {
  using Outcome = RetainedStore::Outcome;
  const Origin& origin = retain.origin;
  Commits& commits = shard_.commits;
  const bool is_stored = !is_system_topic(fields_of(packet, retain.version).topic);
  if (!shard_.relays.is_due(origin, durable::kRetainedSet)) return shard_.acks.report(origin, {});
  if (is_stored && !commits.takes(origin, packet.size()))
    return commits.refuse(origin, 1, DropCause::storage_unavailable, kDiskFault);
  const Outcome outcome = store_.put(packet, retain.version, retain.stamp, shard_.now);
  if (outcome == Outcome::no_memory) {
    shard_.stats[DropCause::retained_no_memory].add();
    return shard_.acks.report(
        origin, {mqtt::Reason::quota_exceeded, "the broker has no memory to retain this message"});
  }
  shard_.stats[Stat::retained].set(store_.size());
  if (!is_stored) return shard_.acks.report(origin, {});
  if (outcome == Outcome::changed) {
    Ledger& ledger = shard_.ledger;
    const Instant expires = Message::expiry_of(packet, retain.version, shard_.now);
    ledger.write(durable::record::Retain{
        ledger.reference_to(ledger.write_message(packet, retain.version, expires))});
  }
  // One that changes nothing waits too, since what it found may not be on disk yet.
  shard_.relays.write_receipt(origin, durable::kRetainedSet);
  commits.report_after(origin, {});
  commits.hold_if_congested(origin.publisher);
}

void Retained::restore(Bytes topic, Message message) {
  store_.restore(topic, std::move(message));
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
  store_.scan({&filter, 1}, cursor, SIZE_MAX, shard_.now,
              [&](std::uint32_t, const Message& message) {
                found(fields_of(message.packet_at(shard_.now), message.version()));
              });
}

void Retained::sweep() {
  shard_.stats[DropCause::expired].add(store_.sweep(shard_.now));
  shard_.stats[Stat::retained].set(store_.size());
}

}  // namespace switchyard
