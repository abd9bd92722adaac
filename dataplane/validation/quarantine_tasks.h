// Tasks that read and change a shard's quarantine. What they are given must outlive them.
#pragma once

#include <set>
#include <vector>

#include "dataplane/base/result.h"
#include "dataplane/runtime/task.h"
#include "dataplane/values/quarantine_entry.h"

namespace switchyard {

namespace query {

Task quarantine_batches(std::vector<QuarantineBatch>& found);
// The bytes of a batch's entries, which are none if it has gone.
Task quarantined(durable::Serial batch, std::string& entries, std::optional<Error>& error);

}  // namespace query

namespace command {

// Removes those of a batch's entries that have these ids. The change has yet to be committed.
Task remove_quarantined(durable::Serial batch, const std::set<durable::Serial>& ids,
                        std::optional<Error>& error);

}  // namespace command

}  // namespace switchyard
