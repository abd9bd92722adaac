// How the store holds views. Any thread but a shard's.
#pragma once

#include "control/views/revision.h"

namespace switchyard {

inline constexpr std::string_view kViewKind = "view";

// The writes that save a revision.
std::vector<Store::Write> writes_of(const ViewRevision& revision);

// `readers` is as in View::compile.
Result<std::shared_ptr<const ViewSnapshot>> read_view_snapshot(Store& store, std::size_t readers);
// Applies another node's writes to a snapshot. It throws a Refusal.
void follow_writes(ViewSnapshot& snapshot, std::span<const Store::Write> writes,
                   std::size_t readers);

}  // namespace switchyard
