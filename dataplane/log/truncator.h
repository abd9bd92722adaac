// Truncates a replica's log where it goes past its leader's. One shard's thread only.
//
// The log is first brought wholly into its own files. The journal is then told to forget what it
// holds of it, and last the files shrink, from the back. A crash at any point leaves some of the
// old log, at least up to the cut.
#pragma once

#include <deque>

#include "dataplane/log/job.h"

namespace switchyard::log {

class Storage;

class Truncator {
 public:
  static constexpr std::size_t kMostJobs = 1;

  explicit Truncator(Storage& storage);

  void add(Log& log, const Point& end);
  bool has_work() const { return !cuts_.empty(); }
  std::size_t advance();
  void finish(Job& job);

 private:
  struct Cut {
    std::shared_ptr<Log> log;
    Point end;
    bool is_made = false;                // In memory.
    std::vector<std::uint64_t> surplus;  // Segments that are still to be removed.
    bool shortens = false;               // The same for the end of the last one that stays.
  };

  bool make(Cut& cut);
  bool shrink_files(Cut& cut);

  Storage& storage_;
  JobSet jobs_;
  std::deque<Cut> cuts_;  // At most one for each log.
};

}  // namespace switchyard::log
