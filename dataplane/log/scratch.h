// Logs that no later run needs. They pass the journal by and are never synced: what a turn appends
// is readable at its end, and goes straight to their own files. One shard's thread only.
#pragma once

#include "dataplane/io/disk.h"
#include "dataplane/log/log.h"

namespace switchyard::log {

class Writeback;

class ScratchLogs {
 public:
  explicit ScratchLogs(Writeback& writeback) : writeback_(writeback) {}

  // `size` is by how much the log has grown.
  void note_appended(Log& log, std::size_t size);
  // Call before a log's bytes up to `point` leave its memory.
  void note_written(const Log& log, const Point& point);
  std::size_t unwritten_bytes() const { return unwritten_bytes_; }

  // The end of a turn.
  void advance();

 private:
  Writeback& writeback_;
  std::vector<std::shared_ptr<Log>> grown_;
  std::size_t unwritten_bytes_ = 0;
};

// Removes the files that an earlier run's scratch logs left. It blocks.
Result<> remove_scratch_files(io::Folder& folder);

}  // namespace switchyard::log
