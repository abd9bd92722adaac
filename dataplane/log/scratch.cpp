#include "dataplane/log/scratch.h"

#include "dataplane/log/writeback.h"

namespace switchyard::log {

void ScratchLogs::note_appended(Log& log, std::size_t size) {
  unwritten_bytes_ += size;
  if (!std::exchange(log.is_dirty_, true)) grown_.push_back(log.shared_from_this());
}

void ScratchLogs::note_written(const Log& log, const Point& point) {
  if (point.position > log.written_.position)
    unwritten_bytes_ -= point.position - log.written_.position;
}

void ScratchLogs::advance() {
  for (const std::shared_ptr<Log>& log : grown_) {
    log->is_dirty_ = false;
    if (log->is_dropped_) continue;
    log->seal();
    log->committed_ = log->end();
    writeback_.sync(*log);
  }
  grown_.clear();
}

Result<> remove_scratch_files(io::Folder& folder) {
  Result<std::vector<io::Folder::Entry>> entries = folder.list();
  if (!entries) return entries.error();
  for (const io::Folder::Entry& entry : *entries) {
    if (!entry.name.ends_with(kScratchEnding)) continue;
    if (const int error = folder.remove(entry.name))
      return system_error("cannot remove " + folder.path_of(entry.name), error);
  }
  return {};
}

}  // namespace switchyard::log
