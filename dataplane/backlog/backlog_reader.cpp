#include "dataplane/backlog/backlog_reader.h"

#include "dataplane/backlog/payload_logs.h"
#include "dataplane/message/run.h"
#include "dataplane/persistence/commits.h"
#include "dataplane/persistence/state_log.h"
#include "dataplane/runtime/runtime.h"

namespace switchyard {
namespace {

constexpr std::size_t kMostRecentPayloads = 64;
constexpr std::size_t kMostIdlePayloadBytes = 64 * kMiB;
constexpr std::size_t kMostPayloadOverhead = 128;  // Its records, and perhaps a frame's header.

std::uint64_t offset_of(const durable::record::Payload& payload) {
  return payload.frame_offset + payload.index;
}

}  // namespace

void BacklogReader::read(const Backlog& backlog, const Request& request, OnBatch on_batch) {
  commits_.storage.read(
      *backlog.log, request.from, request.size,
      [this, request, on_batch = std::move(on_batch)](const log::Reading& reading) {
        Batch batch = take(reading, request);
        if (std::ranges::none_of(batch.items, &Item::is_missing)) return on_batch(batch);
        line_.push_back({std::move(batch), on_batch});
      });
}

// The read has checked that each frame holds all that it counts.
BacklogReader::Batch BacklogReader::take(const log::Reading& reading, const Request& request) {
  Batch batch{.next = reading.frames.empty() ? reading.next : request.from,
              .is_damaged = !reading.damage.empty()};
  std::size_t bytes = 0;
  for (const log::Frame& frame : reading.frames) {
    if (bytes > request.size || frame.position >= request.end) break;
    batch.next = frame.end();
    if (frame.is_gap()) {
      batch.cut_out += frame.header.count;
      continue;
    }
    durable::record::Reader reader(frame.body);
    for (durable::record::Spilled spilled; spilled.take_from(reader);) {
      Item& item = batch.items.emplace_back(
          Item{{}, spilled.terms, spilled.payload, std::string(spilled.more_ids)});
      if (request.is_for_groups_only && item.terms.group == 0) continue;
      bytes += spilled.packet.size() + item.payload.size;
      item.is_missing = item.payload.log != 0;
      if (!item.is_missing) {
        item.message =
            state_log_.revive(spilled.packet, spilled.head.version, spilled.head.expires_at);
      }
    }
  }
  return batch;
}

// A large message is in memory twice for a moment. When memory is short, one is held at a time.
bool BacklogReader::has_memory_for(std::size_t message_size) const {
  const Pool& pool = runtime_.pool;
  if (message_size < kLargePacket || pool.used() <= pool.budget() / 4) return true;
  const bool holds_one = std::ranges::any_of(
      recent_, [](const CachedPayload& each) { return each.message.is_shared(); });
  return 2 * message_size + (holds_one ? pool.budget() / 2 : 0) <= pool.room();
}

// One batch a turn, since each may copy a large message.
std::size_t BacklogReader::serve() {
  if (fetch_missing(line_.front().batch)) return 1;
  Waiting served = std::move(line_.front());
  line_.pop_front();
  served.on_batch(served.batch);
  return 1;
}

// True when it has begun a read.
bool BacklogReader::fetch_missing(Batch& batch) {
  for (Item& item : batch.items) {
    if (!item.is_missing || !batch.is_whole()) continue;
    const durable::record::Payload& payload = item.payload;
    const Message* const known = recall(payload);
    log::Log* const log = payload_logs_.find(payload.log);
    if ((known == nullptr || !item.more_ids.empty()) && !has_memory_for(payload.size)) {
      batch.awaited_bytes = payload.size;
    } else if (known != nullptr || log == nullptr) {
      give(item, known != nullptr ? *known : Message());
    } else {
      std::size_t size = 0;
      for (const Item& each : batch.items) {
        if (each.is_missing && each.payload.log == payload.log)
          size += each.payload.size + kMostPayloadOverhead;
      }
      is_reading_ = true;
      commits_.storage.read(
          *log, {payload.frame_position, payload.frame_offset}, size,
          [this, &batch, &item](const log::Reading& reading) { fill(batch, item, reading); });
      return true;
    }
  }
  return false;
}

// The read began at the frame of `wanted`. A backlog refers to a log's messages in their order.
void BacklogReader::fill(Batch& batch, Item& wanted, const log::Reading& reading) {
  is_reading_ = false;
  batch.is_damaged = !reading.damage.empty();
  const durable::Serial log = wanted.payload.log;
  const auto end = batch.items.end();
  auto next = batch.items.begin() + (&wanted - batch.items.data());
  for (const log::Frame& frame : reading.frames) {
    durable::record::Reader reader(frame.is_gap() ? Bytes() : frame.body);
    std::uint64_t offset = frame.header.offset;
    for (durable::record::Spilled spilled; spilled.take_from(reader); ++offset) {
      next = std::find_if(next, end, [&](const Item& item) {
        return item.is_missing && item.payload.log == log && offset_of(item.payload) >= offset;
      });
      if (next == end || offset_of(next->payload) != offset || spilled.packet.empty()) continue;
      const Message message =
          state_log_.revive(spilled.packet, spilled.head.version, spilled.head.expires_at);
      if (spilled.packet.size() >= kLargePacket) remember(next->payload, message);
      give(*next, message);
    }
  }
  wanted.is_missing = false;
}

void BacklogReader::give(Item& item, Message message) {
  item.is_missing = false;
  item.message = message && !item.more_ids.empty()
                     ? message.with_properties(item.more_ids, runtime_.now)
                     : std::move(message);
}

const Message* BacklogReader::recall(const durable::record::Payload& payload) const {
  if (payload.size < kLargePacket) return nullptr;
  const auto found = std::ranges::find_if(recent_, [&](const CachedPayload& each) {
    return each.log == payload.log && each.offset == offset_of(payload);
  });
  return found != recent_.end() ? &found->message : nullptr;
}

void BacklogReader::remember(const durable::record::Payload& payload, const Message& message) {
  std::size_t idle_bytes = 0;
  for (const CachedPayload& each : recent_)
    idle_bytes += each.message.is_shared() ? 0 : each.message.footprint();
  if (idle_bytes > std::min(kMostIdlePayloadBytes, runtime_.pool.room() / 4)) sweep();
  if (recent_.size() == kMostRecentPayloads) recent_.pop_front();
  recent_.push_back({payload.log, offset_of(payload), message});
}

void BacklogReader::sweep() {
  std::erase_if(recent_, [](const CachedPayload& each) { return !each.message.is_shared(); });
}

}  // namespace switchyard
