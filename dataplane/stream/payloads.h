// A cache of the pending messages' bytes, which evicts the oldest. The owning shard's thread only.
#pragma once

#include "dataplane/stream/context.h"
#include "dataplane/stream/pending.h"
#include "dataplane/stream/pooled_map.h"

namespace switchyard::stream {

// Followed by the key and the packet.
struct Payload : Hook<Payload> {
  MessageRef ref() const {
    const char* const key = reinterpret_cast<const char*>(this + 1);
    return {partition, offset, owner->time, {key, key_size}, {key + key_size, owner->bytes},
            version};
  }

  Pending* owner;
  WallTime expires;
  std::uint64_t offset;
  std::uint32_t partition;
  std::uint16_t key_size;
  mqtt::Version version;
};

class Payloads {
 public:
  explicit Payloads(Context& context) : context_(context), missing_(context.pool, context.seed) {}

  // `pending.bytes` must be the packet's size.
  void keep(Pending& pending, const MessageRef& message, Bytes properties);
  void note_missing(Pending& pending) { missing_.emplace(pending.id(), &pending); }
  // Call before the message is removed.
  void forget(Pending& pending);
  void evict();

  // The pending message at that offset, if its payload is not cached.
  Pending* find_missing(SourceId source, std::uint64_t offset) const;

 private:
  void release(Pending& pending);

  Context& context_;
  List<Payload, Payload> kept_;
  std::size_t bytes_ = 0;
  PooledMap<Pending*> missing_;
};

}  // namespace switchyard::stream
