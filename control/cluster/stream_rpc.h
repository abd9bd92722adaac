// What a change to a stream needs of every node: a stop to its messages while it gains partitions,
// and the offsets of its partitions. Any thread but a shard's.
#pragma once

#include "control/cluster/peer_connector.h"
#include "control/cluster/shared_store.h"
#include "control/streams/registry.h"

namespace switchyard::cluster {

class StreamRpc {
 public:
  StreamRpc(const PeerConnector& connector, const EtcdWatcher& watcher, SharedStore& store,
            StreamRegistry& streams, NodeAdmin admin, NodeId self)
      : connector_(connector), watcher_(watcher), store_(store), streams_(streams), admin_(admin),
        self_(self) {}

  // As in `StreamAdmin`.
  Result<stream::Offsets> fence(const stream::Stream& stream);
  Result<stream::Offsets> offsets_at(const stream::Stream& stream, WallTime time);

  // The other nodes' part in those.
  Json answer_fence(const Field& request);
  Json answer_offsets(const Field& request);

  // A fence ends with the next change to the rules. If none comes, this makes one.
  void end_overdue_fence();

 private:
  NodeSet others() const { return watcher_.snapshot()->metadata.live - NodeSet::of(self_); }
  Result<> fence_here(stream::StreamId id, std::uint64_t change, Duration patience);

  const PeerConnector& connector_;
  const EtcdWatcher& watcher_;
  SharedStore& store_;
  StreamRegistry& streams_;
  NodeAdmin admin_;
  const NodeId self_;
  std::mutex mutex_;
  // The last change before the fence, and when it ends.
  std::optional<std::pair<std::uint64_t, Instant>> fence_;
};

}  // namespace switchyard::cluster
