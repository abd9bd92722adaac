// Brings a log folder to what was last committed, before the shards start. It blocks, and a crash
// at any point of it loses nothing.
#pragma once

#include <functional>

#include "dataplane/log/folder_scan.h"
#include "dataplane/log/storage.h"

namespace switchyard::log {

struct Recovered {
  std::uint32_t run = 0;  // The number of the one that is to begin.
  std::map<Name, Extent> logs;
  std::vector<std::string> remarks;       // For the operator: what was cut off.
  std::vector<std::string> old_journals;  // And the files that stood in for their marks.
  std::optional<Error> lack_of_room;      // If so, some logs have an end that is `unwritten`.
};

// Whether to empty a log, because it has been deleted, or another replica will fill it again.
using GivesUp = std::function<bool(const Name&, bool is_damaged)>;

// Replays the journals into the segments, and cuts off torn tails. Damage that it meets is an
// error. It does not read what the journals say was synced.
Result<Recovered> recover(io::Folder& folder, const GivesUp& gives_up = {});

// Gives each frame of a log to `visit`, which returns what is wrong with it, or null.
Result<> read_all(io::Folder& folder, const Extent& log,
                  const std::function<const char*(const Frame&)>& visit);

// A journal file that says only that these logs are whole in their own files.
std::string first_cycle(std::span<const Extent> logs, std::size_t shards = 1);

// Deals the logs out, writes each shard's first cycle, and removes the old journals. On a full
// disk it leaves the last two to the shards, as their `pending_recovery`.
Result<std::vector<StartupState>> begin_run(
    io::Folder& folder, Recovered recovered, std::size_t shards,
    const std::function<std::size_t(const Name&)>& shard_of);

}  // namespace switchyard::log
