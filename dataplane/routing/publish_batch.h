// Messages that wait to be matched together, so that their cache misses overlap. Packets are not
// copied: they must stay in place until the batch has been routed. One shard's thread only.
#pragma once

#include <array>

#include "dataplane/base/buffer.h"
#include "dataplane/routing/publish_policy.h"

#include "dataplane/mqtt/plain.h"

namespace switchyard {

struct PublishBatch {
  static constexpr std::size_t kMostEntries = 128;

  // Consecutive packets to one topic.
  struct Entry {
    // Adds the packet that follows the entry's last, unless the run would grow too long.
    bool try_extend(std::uint32_t more, std::size_t most_run_bytes) {
      if (count == Run::kMaxCount || size + more > most_run_bytes) return false;
      size += more;
      ++count;
      return true;
    }

    void* sender;  // Whatever the batch's owner needs. Entries of two senders never share a run.
    const char* packets;
    std::uint32_t size;
    std::uint8_t count;
    mqtt::Version version;
    bool is_alone;  // It shares a run with no other entry.
    PublishRefusal refusal;
  };

  explicit PublishBatch(Pool& pool) : own_packets(pool) {}

  bool empty() const { return size == 0; }
  bool is_full() const { return size == kMostEntries; }
  void add(const Entry& entry, Bytes topic) {
    entries[size] = entry;
    topics[size++] = {topic.data(), topic.size()};
  }

  // For packets that another node has checked. `route` must empty the batch.
  template <typename Route>
  void add_run(const Run& run, void* sender, std::size_t most_run_bytes, Route route) {
    Entry* last = nullptr;
    for (Bytes packets = run.packets; !packets.empty();) {
      const mqtt::Frame frame = mqtt::take_frame(packets);
      const Bytes topic(frame.body().data() + 2, mqtt::load_u16(frame.body().data()));
      const auto bytes = static_cast<std::uint32_t>(frame.packet.size());
      const bool is_alone = bytes >= kLargePacket;
      if (last != nullptr && !is_alone && !last->is_alone &&
          mqtt::is_same_text(topic, topics[size - 1]) && last->try_extend(bytes, most_run_bytes))
        continue;
      if (is_full()) route();
      last = &entries[size];
      add({sender, frame.packet.data(), bytes, 1, run.version, is_alone}, topic);
    }
  }

  std::size_t size = 0;
  std::array<Entry, kMostEntries> entries{};
  std::array<Bytes, kMostEntries> topics;
  // Packets that had to be written anew. Make room only while the batch is empty.
  Buffer own_packets;
};

}  // namespace switchyard
