// The sizes at which a shard's storage acts. They change nothing about the format.
#pragma once

#include "dataplane/base/bytes.h"

namespace switchyard::log {

struct Tuning {
  // A journal's cycle. It bounds what waits in memory for the segments, and what a start replays.
  std::size_t cycle_bytes = 64 * kMiB;
  // A partition's share of a commit from which a sync of its own costs less than writing it twice.
  std::size_t direct_bytes = 64 * kKiB;
  // A log's committed bytes are written to its segment once there are this many. Its buffer then
  // stays within the sizes that the pool keeps.
  std::size_t flush_bytes = 64 * kKiB;
  // Zeros written ahead in a journal, since a sync within a file's size is about twice as fast.
  std::size_t prepare_bytes = 256 * kKiB;
  // Past this much uncommitted, whoever appends should be held.
  std::size_t congestion_bytes = 16 * kMiB;
  // A subscription that keeps this much in dead letters takes no more.
  std::size_t dead_letter_bytes = 1024 * kMiB;
};

}  // namespace switchyard::log
