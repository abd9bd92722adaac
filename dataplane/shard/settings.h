// What every shard is told at the start. Read-only from then on; any thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataplane/session/limits.h"
#include "matcher/filter.h"

namespace switchyard {

struct ListenerRules {
  matcher::Dialect wildcards = matcher::Dialect::mqtt;
  bool allow_anonymous = false;
};

struct ShardSettings {
  std::size_t shards = 1;
  Limits limits;  // With the connection and memory limits worked out.
  std::vector<ListenerRules> listeners;
  std::string version;
  std::uint64_t seed = 0;             // For hash tables and assigned client ids.
  std::size_t lane_bytes = 2 * kMiB;  // Past this much unread, a lane holds its publishers.
};

}  // namespace switchyard
