#include "dataplane/api/backup.h"

#include "dataplane/broker/shard_calls.h"
#include "dataplane/log/recovery.h"
#include "dataplane/persistence/commits.h"

namespace switchyard {
namespace {

// Gives `step` each shard's storage once a turn, until it returns true.
Result<> on_every_storage(Fabric& fabric,
                          const std::function<bool(std::size_t, log::Storage&)>& step) {
  return run_everywhere(fabric, [&](std::size_t index) -> Task {
    return [&step, index](Commits& commits) {
      return step(index, commits.storage) ? Progress::done : Progress::waiting;
    };
  });
}

// Under `Fsync::interval` too, where what has been acknowledged may not be committed yet.
Result<> commit_all_appended(Fabric& fabric) {
  std::vector<std::optional<log::Ticket>> tickets(fabric.shards());
  std::atomic<bool> has_failed{false};
  const Result<> ran = on_every_storage(fabric, [&](std::size_t shard, log::Storage& storage) {
    if (!tickets[shard]) tickets[shard] = storage.request_commit();
    if (storage.health() != log::Health::well) has_failed = true;
    return storage.health() != log::Health::well || storage.is_committed(*tickets[shard]);
  });
  if (!ran) return stopping();
  if (has_failed) return Error{kDiskFault.detail};
  return {};
}

}  // namespace

Result<std::unique_ptr<LogCut>> LogCut::take(Fabric& fabric) {
  if (const Result<> committed = commit_all_appended(fabric); !committed) return committed.error();
  std::unique_ptr<LogCut> cut(new LogCut(fabric));
  cut->logs_.resize(fabric.shards());
  const Result<> taken = on_every_storage(fabric, [&](std::size_t shard, log::Storage& storage) {
    storage.set_paused(true);
    if (storage.is_committing()) return false;
    storage.pin();
    storage.sync_all();
    cut->logs_[shard] = storage.committed_extents();
    if (shard == 0) cut->run_ = storage.run();
    return true;
  });
  static_cast<void>(on_every_storage(fabric, [](std::size_t /*shard*/, log::Storage& storage) {
    storage.set_paused(false);
    return true;
  }));
  if (!taken) return stopping();
  return cut;
}

LogCut::~LogCut() {
  static_cast<void>(on_every_storage(fabric_, [](std::size_t /*shard*/, log::Storage& storage) {
    if (storage.is_pinned()) storage.unpin();
    return true;
  }));
}

Result<> LogCut::await_files() {
  std::vector<std::size_t> synced(logs_.size());
  const Result<> ran = on_every_storage(fabric_, [&](std::size_t shard, log::Storage& storage) {
    std::size_t& count = synced[shard];
    while (count < logs_[shard].size() && storage.has_synced(logs_[shard][count])) ++count;
    return count == logs_[shard].size() || storage.health() != log::Health::well;
  });
  if (!ran) return stopping();
  for (std::size_t shard = 0; shard < logs_.size(); ++shard) {
    if (synced[shard] != logs_[shard].size()) return Error{kDiskFault.detail};
  }
  return {};
}

std::vector<io::Folder::Entry> LogCut::segments() const {
  std::vector<io::Folder::Entry> files;
  for (const std::vector<log::Extent>& logs : logs_) {
    for (const log::Extent& log : logs) {
      for (std::size_t index = 0; index < log.segments.size(); ++index) {
        const std::uint64_t begin = log.segments[index].position;
        files.push_back(
            {log::SegmentFile{log.name, begin}.text(), log.end_of_segment(index).position - begin});
      }
    }
  }
  return files;
}

std::string LogCut::journal() const {
  std::vector<log::Extent> all;
  for (const std::vector<log::Extent>& logs : logs_)
    all.insert(all.end(), logs.begin(), logs.end());
  return log::first_cycle(all);
}

}  // namespace switchyard
