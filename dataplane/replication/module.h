// Replicates partitions and named subscriptions across a cluster, and brings their producers and
// consumers to their leaders. One shard's thread only.
#pragma once

#include "dataplane/delivery/module.h"
#include "dataplane/peers/module.h"
#include "dataplane/replication/remote_gauges.h"
#include "dataplane/replication/scrubber.h"
#include "dataplane/replication/subscription_rpc.h"
#include "dataplane/streaming/module.h"

namespace switchyard::cluster {

struct ReplicationModule {
  ReplicationModule(Runtime& runtime, PersistenceModule& persistence, ConnectionModule& network,
                    DeliveryModule& delivery, StreamingModule& streaming, PeerModule& peers,
                    log::FrameCheck check_frame);

  Producers producers;
  SubscriptionRpc subscription_rpc;
  Replicas replicas;
  Scrubber scrubber;
  RemoteGauges gauges;
};

}  // namespace switchyard::cluster
