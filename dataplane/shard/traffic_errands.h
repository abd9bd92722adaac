// Tasks that show what is being published. What they are given must outlive them.
#pragma once

#include <map>

#include "dataplane/catalog/reports.h"
#include "dataplane/shard/fabric.h"
#include "dataplane/shard/watches.h"

namespace switchyard {

namespace command {

// For the first shard. The first ends when the watch is in force, or has found no room.
Task open_watch(matcher::Key filter, std::optional<Watches::Number>& number);
Task renew_watch(Watches::Number number, bool& is_open);
Task close_watch(Watches::Number number, bool& was_open);

}  // namespace command

namespace query {

Task watched(Watches::Number number, Watched& found);
Task samples(Bytes prefix, std::vector<catalog::SampledTopic>& found);
// The first `most` levels, from `from` on, that follow `prefix` in retained topics and begin with
// `start`.
Task branches(Bytes prefix, Bytes start, Bytes from, std::size_t most,
              std::map<std::string, Branch>& found);

}  // namespace query

}  // namespace switchyard
