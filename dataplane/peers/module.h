// A shard's connections to the other nodes of a cluster, and the requests on them. One shard's
// thread only.
#pragma once

#include "dataplane/peers/peer_rpc.h"
#include "dataplane/persistence/module.h"

namespace switchyard::cluster {

struct PeerModule {
  PeerModule(Runtime& runtime, PersistenceModule& persistence, ConnectionModule& network);

  PeerRpc rpc;
};

}  // namespace switchyard::cluster
