// Start-up recovery: repairs a log folder, replays its state logs, and divides what they hold among
// any number of shards. It blocks, and runs before the shards do.
//
// The state logs of one shard count are a *generation*. Under another count the shards write a new
// one, and serve only once they have dropped the old. So the oldest generation is always the valid
// one.
#pragma once

#include <functional>

#include "dataplane/durable/state.h"
#include "dataplane/log/recovery.h"

namespace switchyard::durable {

// A transaction that an earlier run left unfinished.
struct Unfinished {
  std::size_t shard = 0;  // Which now has it.
  std::set<Recipient> served;
};

using UnfinishedTransactions = std::map<Serial, Unfinished>;

inline log::Name backlog_name(Serial serial) { return {serial, 0, log::Kind::backlog}; }
inline log::Name payload_log_name(Serial serial) { return {serial, 1, log::Kind::backlog}; }

// All that one shard starts with.
struct RecoveredShard {
  log::StartupState storage;
  State state;
  log::Name state_log;
  bool is_new_generation = false;
  std::shared_ptr<const UnfinishedTransactions> unfinished;  // Every shard's.
  // The payload logs that its sessions refer to. After the number of shards has changed, several
  // shards may need the same log. The first has it in its storage, and keeps it until the others
  // have released this pointer.
  std::map<Serial, std::shared_ptr<const log::Extent>> payload_logs;
};

struct RecoveredState {
  std::vector<RecoveredShard> shards;
  std::vector<std::string> remarks;  // For the operator.
  // Set if the state logs are of another number of shards, so that the start needs room.
  std::optional<Error> if_disk_is_full;
};

struct Placement {
  std::size_t shards = 1;
  std::function<std::size_t(Bytes)> owner_of;  // Of a client id or a retained topic.
  // Of a log that `is_replicated`. Nothing if the control plane has never heard of it.
  std::function<std::optional<std::size_t>(const log::Name&)> shard_of;
  log::GivesUp gives_up;
  // Whether a log is of a stream or subscription that has been deleted. Its files may be gone.
  std::function<bool(const log::Name&)> is_deleted;
  // If not, the sessions of any session partitions go into a new generation.
  bool is_in_cluster = false;
};

Result<RecoveredState> recover_state(io::Folder& folder, const Placement& placement);

}  // namespace switchyard::durable
