// How the store holds namespaces, streams and subscriptions. Any thread.
#pragma once

#include "control/streams/revision.h"

namespace switchyard {

// The writes that save a revision.
std::vector<Store::Write> writes_of(const StreamRevision& revision);

Result<std::shared_ptr<const StreamSnapshot>> read_stream_snapshot(Store& store);
// `base` with another node's writes applied, or null if none of them concerns streams. It throws a
// Refusal.
std::shared_ptr<const StreamSnapshot> follow_writes(const StreamSnapshot& base,
                                                    std::span<const Store::Write> writes);

}  // namespace switchyard
