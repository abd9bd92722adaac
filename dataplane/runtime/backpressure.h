// Holds publishers, on any shard, while a queue or lane that they feed is full, and releases them
// when it has drained. One shard's thread only.
#pragma once

#include <array>
#include <functional>

#include "dataplane/base/slab.h"
#include "dataplane/runtime/records.h"

namespace switchyard {

class Outbox;

class Backpressure {
 public:
  // Adds one hold to a publisher of this shard, or takes one away.
  using SetHeld = std::function<void(Id<void> publisher, bool on)>;

  Backpressure(ShardIndex index, Stats& stats, Outbox& outbox);

  void set_handler(PublisherKind kind, SetHeld handler) {
    handlers_[static_cast<std::size_t>(kind)] = std::move(handler);
  }

  // Holds a publisher, if it has an id and is not in `held` already.
  void hold(HeldPublishers& held, PublisherAddress publisher);
  void release(HeldPublishers& held);
  void receive(const record::Hold& hold);

  // An internal publisher has no connection to stop reading from. It asks `is_held` instead.
  PublisherAddress open();
  bool is_held(PublisherAddress internal) { return holds_of(internal) != 0; }
  void close(PublisherAddress internal) { internal_.erase(holds_of(internal)); }

 private:
  std::uint32_t& holds_of(PublisherAddress internal);
  void tell(const record::Hold& hold);

  const ShardIndex index_;
  Stats& stats_;
  Outbox& outbox_;
  std::array<SetHeld, static_cast<std::size_t>(PublisherKind::count)> handlers_;
  Slab<std::uint32_t> internal_;  // How many holds each has.
};

}  // namespace switchyard
