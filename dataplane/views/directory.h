// Every compiled view by its id, as the shards get them. Immutable once it is shared; any thread.
#pragma once

#include <cstdint>
#include <memory>

#include "dataplane/base/shared_map.h"
#include "dataplane/views/view.h"

namespace switchyard::views {

// From 1, in the order of creation, so the lower outranks the higher. A view keeps its id when its
// specification is replaced, and no id is used twice.
using ViewId = std::uint32_t;

// A view that has not changed is the same object in the next directory. Each is compiled for as
// many readers as there are shards.
using Directory = SharedMap<ViewId, std::shared_ptr<const View>>;

}  // namespace switchyard::views
