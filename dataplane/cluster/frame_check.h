// Checks what another node has sent, so that whoever acts on a frame may rely on its form. Any
// thread.
#pragma once

#include "dataplane/cluster/frames.h"

namespace switchyard::cluster::frame {

// What is wrong with one whole frame, or null. Filters, sessions and a log's own frames are left to
// those who parse them.
const char* check(Bytes frame, bool is_request);

}  // namespace switchyard::cluster::frame
