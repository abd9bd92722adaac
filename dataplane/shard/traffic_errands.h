// Errands that show what is being published. What they are given must outlive them.
#pragma once

#include <map>

#include "dataplane/catalog/reports.h"
#include "dataplane/shard/fabric.h"
#include "dataplane/shard/watches.h"

namespace switchyard {

namespace order {

// For the first shard. The first ends when the watch is in force, or has found no room.
Errand open_watch(matcher::Key filter, std::optional<Watches::Number>& number);
Errand renew_watch(Watches::Number number, bool& is_open);
Errand close_watch(Watches::Number number, bool& was_open);

}  // namespace order

namespace inquiry {

Errand watched(Watches::Number number, Watched& found);
Errand samples(Bytes prefix, std::vector<catalog::SampledTopic>& found);
// The first `most` levels, from `from` on, that follow `prefix` in retained topics and begin with
// `start`.
Errand branches(Bytes prefix, Bytes start, Bytes from, std::size_t most,
                std::map<std::string, Branch>& found);

}  // namespace inquiry

}  // namespace switchyard
