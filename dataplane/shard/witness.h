// Passes on what becomes of a session's deliveries to whoever has them in custody. One shard's
// thread only.
#pragma once

#include "dataplane/session/session.h"

namespace switchyard {

class Shard;

// Gives a session's queue its observer, if it has none yet.
void watch_queue(Shard& shard, Session& session);

}  // namespace switchyard
