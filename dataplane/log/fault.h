// Something wrong with a file of the log, and the walk over frames that finds most such. Any
// thread.
#pragma once

#include <string>

#include "dataplane/log/format.h"

namespace switchyard::log {

struct Fault {
  std::string file;
  std::uint64_t offset = 0;
  std::string cause;
};

// `folder` ends with a slash.
std::string describe(const Fault& fault, const std::string& folder);
// Why a frame that should be there is not.
const char* cause_of(Soundness soundness);

// Reads each frame of `bytes`, which lie at `next`, into `frame`, and calls `visit` while they are
// sound and follow on. `next` moves past those. Returns why it stopped, which at the end of the
// bytes is `cut_short`.
template <typename Visit>
Soundness take_frames(Bytes bytes, Point& next, Frame& frame, Visit visit) {
  for (;; bytes.remove_prefix(frame.size())) {
    if (const Soundness found = read_frame(bytes, next.position, frame); found != Soundness::sound)
      return found;
    if (frame.header.offset != next.offset) return Soundness::damaged;
    next = frame.end();
    visit();
  }
}

}  // namespace switchyard::log
