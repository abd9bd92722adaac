// The log of a running broker as of one moment, for a backup. One thread that is not a shard's. The
// broker must outlive it.
#pragma once

#include <memory>

#include "dataplane/io/disk.h"
#include "dataplane/log/log.h"

namespace switchyard {

class Fabric;

// For a moment no shard commits, so what they have committed is what a power cut would have left.
// For as long as this lasts, no segment is removed.
class LogCut {
 public:
  // It holds all that the shards had appended before the call.
  static Result<std::unique_ptr<LogCut>> take(Fabric& fabric);
  LogCut(const LogCut&) = delete;
  ~LogCut();

  // Returns once the segments' files hold all of the cut.
  Result<> await_files();
  // How much of each file belongs to it.
  std::vector<io::Folder::Entry> segments() const;
  // The one other file that those need.
  std::string journal_name() const { return log::JournalFile{run_}.text(); }
  std::string journal() const;

 private:
  explicit LogCut(Fabric& fabric) : fabric_(fabric) {}

  Fabric& fabric_;
  std::vector<std::vector<log::Extent>> logs_;  // By shard.
  std::uint32_t run_ = 0;
};

}  // namespace switchyard
