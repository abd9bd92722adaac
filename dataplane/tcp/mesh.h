// All that the shards of one TCP/IP host share: their settings, the lanes between them, and their
// counters.
#pragma once

#include <deque>
#include <span>

#include "dataplane/base/lane.h"
#include "dataplane/tcp/counters.h"
#include "dataplane/tcp/settings.h"

namespace switchyard::tcp {

class Mesh {
 public:
  // One doorbell for each shard.
  Mesh(Settings given, std::span<Doorbell* const> doorbells)
      : settings(std::move(given)), tallies_(doorbells.size()) {
    for (Doorbell* const from : doorbells) {
      for (Doorbell* const to : doorbells) lanes_.emplace_back(*from, *to);
    }
  }

  std::uint16_t shards() const { return static_cast<std::uint16_t>(tallies_.size()); }
  Lane& lane(std::size_t from, std::size_t to) { return lanes_[from * shards() + to]; }
  Tallies& tallies(std::size_t shard) { return tallies_[shard]; }

  const Settings settings;

 private:
  struct alignas(kCacheLine) Apart : Tallies {};

  std::deque<Apart> tallies_;
  std::deque<Lane> lanes_;
};

}  // namespace switchyard::tcp
