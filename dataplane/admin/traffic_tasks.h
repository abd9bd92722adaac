// Tasks that show what is being published. What they are given must outlive them.
#pragma once

#include "dataplane/admin/watches.h"
#include "dataplane/catalog/reports.h"
#include "dataplane/runtime/task.h"

namespace switchyard {

namespace command {

// For the first shard. The first ends when the watch is in force, or has found no room.
Task open_watch(matcher::Key filter, std::optional<Watches::Number>& number);
Task renew_watch(Watches::Number number, bool& is_open);

}  // namespace command

namespace query {

Task watched(Watches::Number number, Watched& found);
Task samples(Bytes prefix, std::vector<catalog::SampledTopic>& found);

}  // namespace query

}  // namespace switchyard
