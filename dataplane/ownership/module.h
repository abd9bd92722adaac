// Keeps each client id on one node of a cluster, and moves its session to the node that its client
// connects to. One shard's thread only.
#pragma once

#include "dataplane/forwarding/module.h"
#include "dataplane/ownership/node_drain.h"
#include "dataplane/ownership/takeovers.h"

namespace switchyard::cluster {

struct OwnershipModule {
  OwnershipModule(Runtime& runtime, PersistenceModule& persistence, RoutingModule& routing,
                  ConnectionModule& network, BacklogModule& backlog, DeliveryModule& delivery,
                  MqttModule& mqtt_protocol, PeerModule& peers, ForwardingModule& forwarding);

  Takeovers takeovers;
  SessionExports exports;
  SessionImports imports;
  NodeDrain drain;
};

}  // namespace switchyard::cluster
