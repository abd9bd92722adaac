// A subscription's state machine over logs in memory, which answer its fetches when they are told.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <deque>

#include "dataplane/stream/dead_letter_log.h"
#include "dataplane/stream/dispatcher.h"

namespace switchyard::stream {

// A frame's position is its index.
struct MemoryLog {
  static constexpr std::size_t kSegmentFrames = 8;

  void append(std::string body, std::uint32_t count, WallTime time) {
    bodies.push_back(std::move(body));
    repeat_last(count, time);
  }
  void repeat_last(std::uint32_t count, WallTime time) {
    frames.push_back({{.count = count, .offset = end, .time = time}, bodies.back(), frames.size()});
    end += count;
  }
  log::Point point(std::size_t index) const {
    return {index, index < frames.size() ? frames[index].header.offset : end};
  }
  std::size_t index_for(const LogLocation& location) const {
    if (location.offset >= end) return frames.size();
    if (location.has_frame()) return std::max(first, location.frame_position);
    std::size_t index = first;
    while (point(index + kSegmentFrames).offset <= location.offset) index += kSegmentFrames;
    return index;
  }

  std::deque<std::string> bodies;
  std::vector<log::Frame> frames;
  std::size_t first = 0;
  std::uint64_t end = 0;
  std::optional<std::size_t> damaged;
};

class Rig : public DispatcherHost {
 public:
  struct Sent {
    ConsumerId consumer;
    DeliveryTag tag;
    std::uint32_t attempt;
    std::uint32_t partition;
    std::uint64_t offset;
    char key;
  };

  Rig(SubscriptionType type, std::uint32_t partitions, MemoryLimits given = {}) : limits(given) {
    definition.type = type;
    add_partitions(partitions);
    restart({});
  }

  static std::string entry(const std::string& key, const std::string& topic = "t",
                           const std::string& properties = "", std::size_t size = 1) {
    const std::string payload(size, 'x');
    const EntryHeader header{static_cast<std::uint16_t>(key.size()), 1, mqtt::Version::v5};
    return std::string(bytes_of(header)) + key +
           mqtt::encode_publish({.topic = topic, .payload = payload, .properties = properties},
                                header.version);
  }
  void append(std::uint32_t partition, const std::string& entries, std::uint32_t count = 1,
              std::size_t frames = 1) {
    logs[partition].append(entries, count, wall());
    while (--frames != 0) logs[partition].repeat_last(count, wall());
    stream.gauges[partition]->next_offset.set(logs[partition].end);
  }
  void trim(std::uint32_t partition, std::size_t frames) {
    logs[partition].first = frames;
    stream.gauges[partition]->first_offset.set(logs[partition].point(frames).offset);
  }
  // The machine learns of it at `redefine`.
  void grow(std::uint32_t more) {
    Offsets& ends = stream.growths.emplace_back();
    for (const MemoryLog& each : logs) ends.push_back(each.end);
    add_partitions(more);
  }
  void redefine() {
    machine->redefine(std::make_shared<Stream>(stream), std::make_shared<Subscription>(definition));
  }
  void restart(const std::string& cursor) {
    fetches.clear();
    machine.emplace(Context{pool, *this, std::make_shared<Stream>(stream),
                            std::make_shared<Subscription>(definition), ++runs << 32, limits, now,
                            wall()});
    if (!cursor.empty()) machine->restore(*Cursor::decode(cursor));
  }

  WallTime wall() const {
    return WallTime(std::chrono::floor<WallTime::duration>(now.time_since_epoch()));
  }
  void pass(Duration time) {
    now += time;
    machine->set_time(now, wall());
  }
  // False if it is a watch with nothing to tell.
  bool answer(std::size_t which) {
    const Fetch asked = fetches[which];
    const MemoryLog& from = asked.source == kDeadLetters ? dead : logs[asked.source];
    const bool is_watch = asked.purpose == Fetch::Purpose::watch;
    if (is_watch && asked.from.offset == from.end) return false;
    fetches.erase(fetches.begin() + static_cast<std::ptrdiff_t>(which));
    const std::size_t begin = from.index_for(asked.from);
    std::size_t end = begin;
    for (std::size_t size = 0;
         end < from.frames.size() && size < asked.bytes && from.damaged != end;)
      size += from.frames[end++].size();
    if (is_watch && end != from.frames.size()) end = begin;
    bytes_read += (end - begin) * (end != begin ? from.frames[begin].size() : 0);
    machine->receive(asked,
                     {std::span(from.frames).subspan(begin, end - begin), from.point(end),
                      from.damaged == begin && !is_watch ? "damaged" : ""},
                     {from.end, static_cast<std::uint32_t>(stream.growths.size())});
    return true;
  }
  // Until nothing more happens without time or an answer from a consumer.
  void run() {
    for (bool has_answered = true; has_answered;) {
      machine->advance();
      has_answered = false;
      for (std::size_t which = fetches.size(); which-- > 0;) has_answered |= answer(which);
      most_memory = std::max(most_memory, pool.used());
    }
  }
  SubscriptionGauge& gauge() {
    machine->review();
    return *definition.gauge;
  }

  void fetch(const Fetch& asked) override {
    if (asked.purpose <= Fetch::Purpose::peek) {
      std::erase_if(fetches, [&](const Fetch& each) {
        return each.source == asked.source && each.purpose == Fetch::Purpose::watch;
      });
    }
    fetches.push_back(asked);
  }
  void lease(ConsumerId consumer, DeliveryTag tag, std::uint32_t attempt,
             const MessageRef& message) override {
    sent.push_back({consumer, tag, attempt, message.partition, message.offset,
                    message.key.empty() ? '\0' : message.key[0]});
  }
  void report_stalled(ConsumerId consumer) override { stalled.push_back(consumer); }
  bool has_room_for_dead_letters() override { return has_room; }
  std::uint64_t dead_letters_end() override { return dead.end; }
  bool add_dead_letter(const MessageRef& message, std::uint32_t attempts, Outcome last) override {
    const DeadLetterEntry letter{message, attempts, last};
    std::string body(letter.size(), '\0');
    letter.put_at(body.data());
    dead.append(body, 1, wall());
    return true;
  }
  void note_expired() override { ++expired; }

  Pool pool{1024 * kMiB};
  MemoryLimits limits;
  Stream stream;
  Subscription definition;
  std::deque<MemoryLog> logs;
  MemoryLog dead;
  bool has_room = true;  // For more of them.
  Instant now{std::chrono::hours(1)};
  std::optional<Dispatcher> machine;
  std::vector<Fetch> fetches;
  std::vector<Sent> sent;
  std::vector<ConsumerId> stalled;
  std::size_t expired = 0;
  std::size_t most_memory = 0;
  std::size_t bytes_read = 0;
  std::uint64_t runs = 0;

 private:
  void add_partitions(std::uint32_t count) {
    logs.resize(logs.size() + count);
    while (count-- != 0) stream.gauges.push_back(std::make_shared<PartitionGauge>());
  }
};

}  // namespace switchyard::stream
