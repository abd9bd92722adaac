// How the store holds events. Any thread but a shard's.
#pragma once

#include "control/catalog/revision.h"

namespace switchyard {

inline constexpr std::string_view kEventKind = "event";

// The writes that save a revision.
std::vector<Store::Write> writes_of(const EventRevision& revision);

// `readers` is the number of shards.
Result<std::shared_ptr<const EventSnapshot>> read_event_snapshot(Store& store, std::size_t readers);
// Applies another node's writes to a snapshot. It throws a Refusal.
void follow_writes(EventSnapshot& snapshot, std::span<const Store::Write> writes,
                   std::size_t readers);

}  // namespace switchyard
