// Events as the API writes them, with their traffic and subscribers. Any thread but a shard's.
#pragma once

#include "control/rest/route.h"

namespace switchyard {

// Asks the shards once for all of them.
Json::Array describe_with_figures(const Call& call, const EventSnapshot& snapshot,
                                  const std::vector<const EventSnapshot::Entry*>& events);
// One event, and its versions.
HttpAnswer event_answer(const Call& call, const EventSnapshot& snapshot, Bytes name,
                        Status status = Status::ok);

}  // namespace switchyard
