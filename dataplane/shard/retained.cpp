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
  if (store_.put(packet, retain.version, retain.stamp, shard_.now)) {
    shard_.stats[Stat::retained].set(store_.size());
    return shard_.acks.report(retain.origin, {});
  }
  shard_.stats[DropCause::retained_no_memory].add();
  shard_.acks.report(retain.origin, {mqtt::Reason::quota_exceeded,
                                     "the broker has no memory to retain this message"});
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
