// Checks that a log's frame, whose checksum is sound, holds entries that can be parsed. Any thread.
#pragma once

#include "dataplane/log/format.h"

namespace switchyard {

// What is wrong inside a frame of a backlog, a partition or a list of dead letters, or null. A
// state log's frames are judged by their replay.
const char* check_messages(log::Kind kind, const log::Frame& frame);

}  // namespace switchyard
