// Errands about the catalog's events. What they are given must outlive them.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "dataplane/catalog/reports.h"
#include "dataplane/shard/fabric.h"
#include "dataplane/shard/reports.h"

namespace switchyard {

namespace order {

// Run each step on every shard, and finish it everywhere before the next.
std::vector<std::function<Errand(std::size_t)>> install_events(const catalog::Directory& directory);

}  // namespace order

namespace inquiry {

Errand event_counts(std::map<catalog::EventId, catalog::Counts>& found);
// Of each event, the newest first.
Errand violations(std::vector<catalog::Violation>& found);
// The first of these MQTT 5 packets that an event would reject.
Errand first_rejection(std::span<const std::string> packets, std::optional<Rejection>& found);

}  // namespace inquiry

}  // namespace switchyard
