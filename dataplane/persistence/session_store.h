// Where persistent sessions are stored: the shard's own state log, or in a cluster the log of a
// session partition. One shard's thread only.
#pragma once

#include <map>

#include "dataplane/base/index_table.h"
#include "dataplane/persistence/commit_queue.h"
#include "dataplane/persistence/state_log.h"

namespace switchyard {

struct Backlog;

struct SessionStore {
  bool is_replicated() const { return partition != kNoPartition; }

  StateLog& log;
  CommitQueue& commits;
  std::uint8_t partition = kNoPartition;
  // What a partition has on this shard: the indexes of its sessions, and its backlogs by their ids.
  IndexTable sessions{};
  std::map<durable::Serial, Backlog*> backlogs{};
};

}  // namespace switchyard
