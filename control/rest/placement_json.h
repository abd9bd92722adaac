// What a cluster adds to the description of a stream or a subscription. Any thread.
#pragma once

#include "control/cluster/cluster.h"

namespace switchyard {

// Its leader, epoch, replicas, and those in sync.
void add_placement(Json::Object& object, const cluster::ClusterMetadata& metadata,
                   cluster::ReplicaGroup group);
// The `replicas` and `min_in_sync` that the stream has not chosen.
void add_replication(Json::Object& object, const cluster::ClusterMetadata& metadata,
                     const stream::Stream& stream);

}  // namespace switchyard
