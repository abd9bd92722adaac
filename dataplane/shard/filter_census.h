// A task that counts a shard's subscriptions by their filters, for the control plane. What it is
// given must outlive it.
#pragma once

#include <map>
#include <set>

#include "dataplane/shard/fabric.h"

namespace switchyard::query {

// By the bytes of a matcher::Key.
using FilterCounts = std::map<std::string, std::uint64_t>;

// Each level of plain text that is not among `words` becomes one and the same word, so a fleet with
// a filter for each device gives one entry. Each member of a group counts, and no exception does.
Task filter_census(const std::set<Bytes>& words, FilterCounts& found);

}  // namespace switchyard::query
