// Something wrong with a file of the log, and the walk over frames that finds most such. Any
// thread.
#pragma once

#include <string>

#include "dataplane/log/format.h"

namespace switchyard::log {

struct FileFault {
  std::string file;
  std::uint64_t offset = 0;
  std::string cause;
};

// `folder` ends with a slash.
std::string describe(const FileFault& fault, const std::string& folder);
// Why a frame that should be there is not.
const char* cause_of(Integrity integrity);

// Reads each frame of `bytes`, which lie at `next`, into `frame`, and calls `visit` while they are
// intact and follow on. `next` moves past those. Returns why it stopped, which at the end of the
// bytes is `cut_short`.
template <typename Visit>
Integrity take_frames(Bytes bytes, Point& next, Frame& frame, Visit visit) {
  for (;; bytes.remove_prefix(frame.size())) {
    if (const Integrity found = read_frame(bytes, next.position, frame); found != Integrity::intact)
      return found;
    if (frame.header.offset != next.offset) return Integrity::damaged;
    next = frame.end();
    visit();
  }
}

}  // namespace switchyard::log
