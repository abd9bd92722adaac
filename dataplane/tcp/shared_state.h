// All that the shards of one TCP/IP host share: their settings, the lanes between them, and their
// counters.
#pragma once

#include <deque>
#include <span>

#include "dataplane/base/lane.h"
#include "dataplane/tcp/ip/counters.h"
#include "dataplane/tcp/settings.h"

namespace switchyard::tcp {

class SharedState {
 public:
  // One doorbell for each shard.
  SharedState(Settings given, std::span<Doorbell* const> doorbells)
      : settings(std::move(given)), counters_(doorbells.size()) {
    for (Doorbell* const from : doorbells) {
      for (Doorbell* const to : doorbells) lanes_.emplace_back(*from, *to);
    }
  }

  std::uint16_t shards() const { return static_cast<std::uint16_t>(counters_.size()); }
  Lane& lane(std::size_t from, std::size_t to) { return lanes_[from * shards() + to]; }
  StackCounters& counters(std::size_t shard) { return counters_[shard]; }

  const Settings settings;

 private:
  struct alignas(kCacheLine) Padded : StackCounters {};

  std::deque<Padded> counters_;
  std::deque<Lane> lanes_;
};

}  // namespace switchyard::tcp
