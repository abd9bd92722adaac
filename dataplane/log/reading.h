// What a read of a log gives. Valid only while its callback runs.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "dataplane/log/format.h"

namespace switchyard::log {

struct Reading {
  // Checked and consecutive. They begin where the read asked, or at the log's start if retention
  // has passed that, or a little later if a repair has made that place part of a gap. None at the
  // committed end, or when `damage` is set.
  std::span<const Frame> frames;
  Point next;
  // Why nothing can be read at `next`, with the file and the offset in it. Else empty.
  std::string damage;
};

// What is wrong inside an intact frame of such a log, or null. A read stops at one that it faults.
using FrameCheck = const char* (*)(Kind, const Frame&);

using OnRead = std::function<void(const Reading&)>;

}  // namespace switchyard::log
