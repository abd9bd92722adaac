// What the shards' layered transports share. Any thread. Its lock is taken when a connection opens,
// logs in or moves and on a reload, never for a message.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "dataplane/base/counter.h"
#include "dataplane/base/network_range.h"
#include "dataplane/layers/channel.h"

namespace switchyard::layers {

struct Listener {
  std::vector<NetworkRange> proxy_from;  // Empty: no PROXY header.
  framing::TlsContext::Shared tls;
  bool websocket = false;

  bool is_plain() const { return proxy_from.empty() && !tls && !websocket; }
};

// By the numbers that `accepted` events give.
using Listeners = std::vector<Listener>;
using RejectCounters = Counters<framing::RejectReason>;

class SharedLayers {
 public:
  SharedLayers(Listeners listeners, std::size_t shards) : rejections_(shards) {
    replace(std::move(listeners));
  }

  std::shared_ptr<const Listeners> listeners() const {
    const std::lock_guard lock(mutex_);
    return listeners_;
  }
  // For the connections that are accepted from now on.
  void replace(Listeners listeners) {
    auto fresh = std::make_shared<const Listeners>(std::move(listeners));
    const std::lock_guard lock(mutex_);
    listeners_.swap(fresh);
  }

  // A channel waits here between its shards, and is freed with this object if nobody comes for it.
  void deposit(io::Handle handle, std::unique_ptr<Channel> channel) {
    const std::lock_guard lock(mutex_);
    moving_[handle] = std::move(channel);
  }
  // Null for a plain connection.
  std::unique_ptr<Channel> collect(io::Handle handle) {
    const std::lock_guard lock(mutex_);
    auto found = moving_.extract(handle);
    return found ? std::move(found.mapped()) : nullptr;
  }

  // Only that shard writes them.
  RejectCounters& rejections(std::size_t shard) { return rejections_[shard]; }
  std::uint64_t total(framing::RejectReason reason) const {
    std::uint64_t sum = 0;
    for (const RejectCounters& each : rejections_) sum += each[reason].get();
    return sum;
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Listeners> listeners_;
  std::unordered_map<io::Handle, std::unique_ptr<Channel>> moving_;
  std::deque<RejectCounters> rejections_;
};

}  // namespace switchyard::layers
