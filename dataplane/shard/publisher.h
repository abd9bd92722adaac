// Gathers publishes into batches, matches them, and sends each run to the shards that want it.
// One shard's thread only.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "dataplane/session/run.h"
#include "dataplane/shard/enforcement.h"
#include "dataplane/shard/records.h"
#include "matcher/matcher.h"

namespace switchyard {

class Shard;

class Publisher {
 public:
  using Routes = std::span<const matcher::Value>;

  explicit Publisher(Shard& shard);

  // Packets are not copied: they must stay in place until the next flush.
  // Takes the whole, plain publishes at the front of `bytes`, up to one flush. False for none.
  bool take_plain(Connection& connection, Bytes& bytes);
  void add(Connection& connection, Bytes packet, Bytes topic);
  void add_rewritten(Connection& connection, const mqtt::Publish& fields);
  void flush() {
    if (size_ != 0) route_batch();
  }

  // The rest need an empty batch.
  // Publishes an MQTT 5 packet in the broker's own name.
  void publish(Bytes packet, const AckToken& token = {}) { publish(Run{packet}, token); }
  // Publishes one message of any version.
  void publish(const Run& run, const AckToken& token);
  // For reference messages. A retained one is not kept, nor given to other views.
  void publish_derived(const Run& run, const AckToken& token);
  // The same in a batch, whose token stays the same until its flush. The caller writes a packet
  // into the room that the first gives, and adds it with the second. A repeat has the topic and the
  // flags of the one before.
  char* extend_derived(std::size_t size, mqtt::Version version, const AckToken& token) {
    if (size_ == 0 || size_ == kBatch || size > rewritten_.spare() || version != derived_.version)
        [[unlikely]]
      begin_derived(size, version, token);
    return rewritten_.extend(size);
  }
  void add_derived(Bytes packet, Bytes topic, views::ViewId view, bool is_repeat = false);
  void flush_derived() {
    if (size_ != 0) route_derived();
  }
  // For what another node has sent: only this node's subscribers get it, and with `is_for_views`
  // the views that retain what they give. The token and that flag stay the same until the flush.
  void add_foreign(const Run& run, std::uint64_t serial, const AckToken& token, bool is_for_views);
  void flush_foreign() {
    if (size_ != 0) route_foreign();
  }

  // Every shard's. They are valid until the next call.
  Routes routes_of(Bytes topic);
  std::uint64_t last_serial() const { return last_serial_; }
  // Whether one of the session's `!` filters matches the topic.
  bool is_excepted(const Session& session, Bytes topic);

 private:
  static constexpr std::size_t kBatch = 128;
  static constexpr mqtt::Fault kReferenceFault{
      mqtt::Reason::not_authorized, "the topic is a reference topic, which only its view changes"};

  // Consecutive packets of one topic.
  struct Entry {
    Connection* connection;  // Null in a batch of reference messages.
    const char* packets;
    std::uint32_t size;
    std::uint16_t count;
    bool alone;
    bool forbidden;
  };

  // publisher.cpp: batches, and the runs that they are cut into.
  std::size_t most_run_bytes() const;
  bool needs_own_answer(std::uint8_t first_byte) const;
  void route_batch();
  void begin_derived(std::size_t size, mqtt::Version version, const AckToken& token);
  void route_derived();
  Run take_run(std::size_t& next, mqtt::Version version) const;
  bool is_reference(Routes routes) const;
  Validation::Live* judge_of(const Run& run, std::size_t first, std::size_t end);
  void route_judged(Validation::Live& event, const Run& run, std::size_t entry);
  void route_judged_derived(Validation::Live& event, std::size_t entry);
  void route_taken(Connection& connection, const Run& run, std::size_t entry);

  // publisher_foreign.cpp
  void route_foreign();

  // publisher_answers.cpp
  void route_together(Session& session, const Run& run, Routes routes);
  void route_each(Connection& connection, const Run& run);
  void answer_repeat(Session& session, PendingAck ack);
  void forbid(Session& session, const Run& run, mqtt::Fault answer);
  void route_alone(Connection& connection, const Run& run, Bytes topic, Routes routes);
  void stage(Session& session, const Run& run, PendingAck ack);

  // publisher_routing.cpp
  void retain(const Run& run, Bytes topic, Routes routes, const AckToken& token);
  void route(const Run& run, Routes routes, const AckToken& token);
  void route_here(const Run& run, Routes routes, const AckToken& token);
  void send(const Run& run, Routes routes, const AckToken& token);

  Shard& shard_;
  matcher::Matcher matcher_;
  std::size_t size_ = 0;
  std::array<Entry, kBatch> entries_{};
  std::array<Bytes, kBatch> topics_;
  Buffer rewritten_;
  struct {
    AckToken token;
    mqtt::Version version = mqtt::Version::v5;
    std::size_t most_run_bytes = 0;
    std::array<views::ViewId, kBatch> views{};  // Of each entry.
  } derived_;
  struct {
    AckToken token;
    mqtt::Version version = mqtt::Version::v5;
    bool is_for_views = false;
    std::array<std::uint64_t, kBatch> serials{};  // Of each entry.
  } foreign_;
  std::uint64_t last_serial_;
  std::vector<matcher::Value> sorted_;
  std::vector<matcher::Value> own_routes_;
};

[[gnu::always_inline]] inline void Publisher::add_derived(Bytes packet, Bytes topic,
                                                          views::ViewId view, bool is_repeat) {
  const auto size = static_cast<std::uint32_t>(packet.size());
  const bool alone = size >= kLargePacket;
  if (is_repeat && size_ != 0 && !alone) {
    Entry& last = entries_[size_ - 1];
    if (!last.alone && last.count < Run::kMaxCount && last.size + size <= derived_.most_run_bytes) {
      last.size += size;
      ++last.count;
      return;
    }
  }
  entries_[size_] = {nullptr, packet.data(), size, 1, alone, false};
  derived_.views[size_] = view;
  topics_[size_++] = {topic.data(), topic.size()};
}

}  // namespace switchyard
