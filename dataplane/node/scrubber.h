// Reads the replicas' logs through, slowly and for ever, so that damage is found while the others
// can still mend it. One shard's thread only.
#pragma once

#include "dataplane/node/replica.h"

namespace switchyard::node {

class Scrubber {
 public:
  Scrubber(Agent& agent, Shard& shard) : agent_(agent), shard_(shard) {}

  // A read has failed. It may only have begun at a wrong place, so its segment is read at once.
  void suspect(Replica& replica);
  void tick();

 private:
  void read(Replica& replica);
  void take(Unit unit, const log::Point& from, const log::Reading& reading);

  Agent& agent_;
  Shard& shard_;
  Unit unit_;
  std::optional<std::uint64_t> end_;  // Of its log, when its turn came.
  std::optional<std::uint64_t> hurries_to_;
  bool is_reading_ = false;
  Instant rests_until_;
};

}  // namespace switchyard::node
