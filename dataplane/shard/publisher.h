// Gathers publishes into batches, matches them, and sends each run to the shards that want it.
// One shard's thread only.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "dataplane/session/run.h"
#include "dataplane/shard/records.h"
#include "matcher/matcher.h"

namespace switchyard {

class Shard;

class Publisher {
 public:
  explicit Publisher(Shard& shard);

  // Packets are not copied: they must stay in place until the next flush.
  // Takes the whole, plain publishes at the front of `bytes`, up to one flush. False for none.
  bool take_plain(Connection& connection, Bytes& bytes);
  void add(Connection& connection, Bytes packet, const mqtt::Publish& fields);
  void add_rewritten(Connection& connection, const mqtt::Publish& fields);
  void flush() {
    if (size_ != 0) route_batch();
  }

  // The rest need an empty batch.
  // Publishes an MQTT 5 packet in the broker's own name.
  void publish(Bytes packet);
  // Whether one of the session's `!` filters matches the topic.
  bool is_excepted(const Session& session, Bytes topic);

 private:
  using Routes = std::span<const matcher::Value>;

  static constexpr std::size_t kBatch = Run::kMaxCount;

  struct Entry {
    Connection* connection;
    const char* packet;
    std::uint32_t size;
    std::uint16_t packet_id;
  };

  void route_batch();
  std::size_t end_of_run(std::size_t first) const;
  void route_together(std::size_t first, std::size_t end);
  void route_alone(std::size_t index);
  void route(const Run& run, Routes routes, const Origin& origin);
  void send(const Run& run, Routes routes, const Origin& origin);

  Shard& shard_;
  matcher::Matcher matcher_;
  std::size_t size_ = 0;
  std::array<Entry, kBatch> entries_{};
  std::array<Bytes, kBatch> topics_;
  Buffer rewritten_;
  std::vector<matcher::Value> sorted_;
};

}  // namespace switchyard
