// What a node's shards tell each other, so that they know when a removal of a retained message may
// be forgotten. Times are nanoseconds since 1970, by the clock of the stamps. Any shard's thread.
#pragma once

#include <atomic>

#include "dataplane/cluster/metadata.h"

namespace switchyard::cluster {

// Seq_cst: whoever reads a time must also find the lane records that were written before it.
struct RetainedProgress {
  using Time = std::atomic<std::uint64_t>;

  // The first three are the least among the marks of the peer connections that the shard serves.
  struct OfShard {
    Time received;
    Time served;
    Time stored_by_peers;
    Time stored;  // It has on disk every change to its own topics that was stamped before this.
  };

  static void raise(Time& time, std::uint64_t to) {
    for (std::uint64_t known = time.load(); known < to && !time.compare_exchange_weak(known, to);) {
    }
  }

  std::array<OfShard, 1024> shards;
  Time asked;                                // When this node last asked for a resync.
  std::array<Time, kLastNode + 1> asked_by;  // When each other node did.
  // Counts the times that a change may have been lost on its way to each node.
  std::array<std::atomic<std::uint64_t>, kLastNode + 1> gaps;
};

}  // namespace switchyard::cluster
