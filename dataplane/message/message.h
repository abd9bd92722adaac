// A message that outlives the receive buffer: one copy a shard, shared by that shard's queues
// through a plain count. That shard's thread only.
#pragma once

#include <cstdint>
#include <utility>

#include "dataplane/base/pool.h"
#include "dataplane/base/slab.h"
#include "dataplane/base/time.h"
#include "dataplane/mqtt/publish.h"

namespace switchyard {

class Message {
 public:
  Message() = default;
  // Copies a checked PUBLISH. Its expiry interval runs from `now`.
  Message(Pool& pool, Bytes packet, mqtt::Version version, Instant now);
  Message(const Message& other) : body_(other.body_) {
    if (body_ != nullptr) ++body_->references;
  }
  Message(Message&& other) noexcept : body_(std::exchange(other.body_, nullptr)) {}
  Message& operator=(Message other) noexcept {
    std::swap(body_, other.body_);
    return *this;
  }
  ~Message() {
    if (body_ != nullptr && --body_->references == 0) body_->pool->give_back(body_, footprint());
  }

  // Copies bytes only so that they can be lent.
  static Message of_bytes(Pool& pool, Bytes bytes) {
    return {pool, bytes, mqtt::Version::v311, {}};
  }

  static Message encode(Pool& pool, const mqtt::Publish& fields, mqtt::Version version,
                        Instant now);

  // A copy as MQTT 5, with these properties added. The same message if that would be too large.
  Message with_properties(Bytes properties, Instant now) const;

  // When a checked PUBLISH with these properties, which arrives `now`, expires.
  static Instant expiry_of(Bytes properties, Instant now);
  // What keeping a packet of this size costs.
  static std::size_t footprint_of(std::size_t packet_size) { return sizeof(Body) + packet_size; }

  explicit operator bool() const { return body_ != nullptr; }
  bool is_shared() const { return body_->references > 1; }
  void prefetch() const {
    prefetch_line(body_);
    prefetch_line(data() + kCacheLine / 2);
  }
  // The same for all that share one copy.
  const void* identity() const { return body_; }
  std::size_t footprint() const { return body_ == nullptr ? 0 : footprint_of(body_->size); }
  mqtt::Version version() const { return body_->version; }
  Instant expires() const { return body_->expires; }
  void set_expiry(Instant expires) { body_->expires = expires; }
  bool has_expired(Instant now) const { return now > body_->expires; }

  // MQTT-3.3.2-6: the packet, with its expiry interval cut to what is left at `now`.
  Bytes packet_at(Instant now) const {
    if (body_->expiry_offset != 0) update_expiry(now);
    return {data(), body_->size};
  }
  mqtt::Publish fields_at(Instant now) const { return fields_of(packet_at(now), version()); }

  // The shared group that it came by and may go back to, as the hash of its name, or 0. With a
  // group it is that one delivery's own.
  std::uint64_t group() const { return body_->group; }
  void set_group(std::uint64_t group) { body_->group = group; }

  // Where the shard's state log has it, or 0. Only a large one is noted, so as to be written once.
  std::uint64_t logged_at() const { return body_->logged_at; }
  void note_logged(std::uint64_t position) const { body_->logged_at = position; }

 private:
  struct Body {
    Pool* pool;
    Instant expires;
    std::uint32_t references;
    std::uint32_t size;
    std::uint32_t expiry_offset;
    mqtt::Version version;
    std::uint64_t group = 0;
    std::uint64_t logged_at = 0;
  };

  char* data() const { return reinterpret_cast<char*>(body_ + 1); }
  void update_expiry(Instant now) const;

  Body* body_ = nullptr;
};

}  // namespace switchyard
