// Tasks about the catalog's events. What they are given must outlive them.
#pragma once

#include <map>
#include <vector>

#include "dataplane/catalog/reports.h"
#include "dataplane/runtime/task.h"

namespace switchyard {

namespace command {

// Run each step on every shard, and finish it everywhere before the next.
std::vector<std::function<Task(std::size_t)>> install_events(const catalog::Directory& directory);

}  // namespace command

namespace query {

Task event_counts(std::map<catalog::EventId, catalog::Counts>& found);
// Of each event, the newest first.
Task violations(std::vector<catalog::Violation>& found);

}  // namespace query

}  // namespace switchyard
