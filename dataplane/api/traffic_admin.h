// What the control plane may see of live traffic. Any thread but a shard's. Each call waits for the
// answer. An error means that the broker is stopping.
#pragma once

#include "dataplane/base/result.h"
#include "dataplane/catalog/reports.h"
#include "dataplane/values/reports.h"
#include "matcher/filter.h"

namespace switchyard {

class Fabric;

class TrafficAdmin {
 public:
  // No two runs of the broker give the same.
  using WatchId = std::uint64_t;

  explicit TrafficAdmin(Fabric& fabric) : fabric_(fabric) {}

  // Those that start with `prefix`, merged over the shards and sorted by topic.
  Result<std::vector<catalog::SampledTopic>> samples(Bytes prefix);
  // The levels that follow `prefix`, which is empty or ends in a slash, in the topics that are
  // retained or were sampled. Only those that begin with `start`.
  Result<Listing<std::pair<std::string, Branch>>> branches(Bytes prefix, Bytes start,
                                                           const Slice& slice);

  // Nothing when there are too many.
  Result<std::optional<WatchId>> open_watch(matcher::Key filter);
  // What came since the last time, the oldest first. Nothing when there is no such watch.
  Result<std::optional<Watched>> fetch(WatchId id);
  Result<bool> close_watch(WatchId id);

 private:
  WatchId first_watch_id() const;
  std::uint32_t number_of(WatchId id) const;

  Fabric& fabric_;
};

}  // namespace switchyard
