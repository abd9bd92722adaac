// Sends errands to the shards, and waits for them. Any thread but a shard's. Each gives false when
// the broker stopped first.
#pragma once

#include <functional>

#include "dataplane/base/result.h"
#include "dataplane/shard/fabric.h"

namespace switchyard {

bool run_on(Fabric& fabric, std::size_t shard, Errand errand);
// `make` gives each shard's errand.
bool run_everywhere(Fabric& fabric, const std::function<Errand(std::size_t)>& make);

inline Error stopping() { return {"the broker is stopping"}; }

// Waits until all that the shards have appended is on disk.
Result<> commit_on(Fabric& fabric, std::size_t shard);
Result<> commit_everywhere(Fabric& fabric);

}  // namespace switchyard
