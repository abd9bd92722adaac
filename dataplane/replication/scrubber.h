// Reads the replicas' logs through, slowly and for ever, so that damage is found while the others
// can still mend it. One shard's thread only.
#pragma once

#include "dataplane/replication/replicas.h"

namespace switchyard::cluster {

class Scrubber final : public PeerObserver {
 public:
  Scrubber(Runtime& runtime, Commits& commits, Replicas& replicas)
      : runtime_(runtime), commits_(commits), replicas_(replicas) {}

  // A read has failed. It may only have begun at a wrong place, so its segment is read at once.
  void suspect(Replica& replica);
  void tick() override;

 private:
  void read(Replica& replica);
  void take(ReplicaGroup group, const log::Point& from, const log::Reading& reading);

  Runtime& runtime_;
  Commits& commits_;
  Replicas& replicas_;
  ReplicaGroup group_;
  std::optional<std::uint64_t> end_;  // Of its log, when its turn came.
  std::optional<std::uint64_t> hurries_to_;
  bool is_reading_ = false;
  Instant rests_until_;
};

}  // namespace switchyard::cluster
