// Gives each client id one authority in a cluster, and keeps persistent sessions in replicated
// partitions. One shard's thread only.
#pragma once

#include "dataplane/forwarding/module.h"
#include "dataplane/ownership/authority.h"
#include "dataplane/ownership/node_drain.h"
#include "dataplane/ownership/session_exporter.h"
#include "dataplane/replication/module.h"

namespace switchyard::cluster {

struct OwnershipModule {
  OwnershipModule(Runtime& runtime, PersistenceModule& persistence, RoutingModule& routing,
                  ConnectionModule& network, BacklogModule& backlog, DeliveryModule& delivery,
                  MqttModule& mqtt_protocol, PeerModule& peers, ReplicationModule& replication,
                  ForwardingModule& forwarding);

  RelayHost relay_host;
  Relays relays;
  Handovers handovers;
  Claims claims;
  SessionImporter importer;
  SessionExporter exporter;
  Authority authority;
  NodeDrain drain;
};

}  // namespace switchyard::cluster
