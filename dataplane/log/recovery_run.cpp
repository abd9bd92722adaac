// The end of a recovery: the first cycles of the next run.
#include "dataplane/log/folder_ops.h"
#include "dataplane/log/recovery.h"

namespace switchyard::log {
namespace {

// False if the disk has no room for them all. None is then left.
bool write_first_cycles(FolderOps& ops, std::vector<StartupState>& startups) {
  for (std::size_t shard = startups.size(); shard-- > 0;) {
    if (shard == 0 && startups.size() > 1) ops.sync_names();
    StartupState& startup = startups[shard];
    const std::string cycle = first_cycle(startup.logs, startups.size());
    startup.journal_size = cycle.size();
    if (ops.write_if_room(startup.journal.text(), 0, cycle)) {
      ops.sync(startup.journal.text());
      continue;
    }
    // One that stays is of a run that never began, and does no harm.
    for (; shard < startups.size(); ++shard) ops.folder().remove(startups[shard].journal.text());
    return false;
  }
  return true;
}

}  // namespace

std::string first_cycle(std::span<const Extent> logs, std::size_t shards) {
  std::string body;
  for (const Extent& log : logs) {
    body += bytes_of(entry::Mark::kTag);
    body += bytes_of(entry::Mark{log.name, log.start(), log.end});
  }
  body += bytes_of(entry::Tag::checkpoint);
  std::string file(bytes_of(make_preamble(1, shards, {})));
  file += bytes_of(
      FrameHeader{.size = static_cast<std::uint32_t>(body.size()), .count = 1, .epoch = 1});
  file += body;
  seal_frame(file.data() + sizeof(Preamble), sizeof(Preamble));
  return file;
}

Result<std::vector<StartupState>> begin_run(
    io::Folder& folder, Recovered recovered, std::size_t shards,
    const std::function<std::size_t(const Name&)>& shard_of) {
  std::vector<StartupState> startups(shards);
  std::map<Name, Extent> logs = std::move(recovered.logs);
  for (auto& [name, log] : logs) startups[shard_of(name)].logs.push_back(std::move(log));
  for (std::size_t shard = 0; shard < shards; ++shard) {
    StartupState& startup = startups[shard];
    startup.journal = {recovered.run, static_cast<std::uint32_t>(shard)};
    startup.shards = shards;
    startup.folder_path = folder.path_of("");
  }
  FolderOps ops(folder);
  if (recovered.lack_of_room || !write_first_cycles(ops, startups)) {
    const auto pending = std::make_shared<PendingRecovery>();
    pending->cause = recovered.lack_of_room ? *recovered.lack_of_room : *ops.lack_of_room();
    // A folder without a log has nothing to serve, and nothing to delete.
    if (logs.empty()) return pending->cause;
    pending->old_journals = std::move(recovered.old_journals);
    for (StartupState& startup : startups) {
      startup.journal_size = 0;
      startup.pending_recovery = pending;
    }
    return startups;
  }
  ops.sync_names();
  for (const std::string& file : recovered.old_journals) ops.remove(file);
  ops.sync_names();
  if (ops.error()) return *ops.error();
  return startups;
}

}  // namespace switchyard::log
