// Streams, their partitions, and the named subscriptions that read them. One shard's thread only.
#pragma once

#include "dataplane/streaming/named_consumers.h"
#include "dataplane/streaming/named_fetches.h"
#include "dataplane/streaming/named_subscriptions.h"
#include "dataplane/streaming/partitions.h"
#include "dataplane/streaming/streams.h"

namespace switchyard {

struct StreamingModule {
  StreamingModule(Runtime& runtime, PersistenceModule& persistence, RoutingModule& routing,
                  ConnectionModule& network, DeliveryModule& delivery);

  Replication* replication = nullptr;  // Set by a cluster.
  Partitions partitions;
  Streams streams;
  NamedFetches fetches;
  NamedSubscriptions named;
  NamedConsumers consumers;
};

}  // namespace switchyard
