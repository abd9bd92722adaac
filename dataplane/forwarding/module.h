// Gets messages, live and retained, to and from the other nodes of a cluster. One shard's thread
// only.
#pragma once

#include "dataplane/forwarding/readiness.h"
#include "dataplane/forwarding/retained_sync.h"
#include "dataplane/peers/module.h"
#include "dataplane/retained/module.h"
#include "dataplane/routing/module.h"
#include "dataplane/view_engine/module.h"

namespace switchyard::cluster {

struct ForwardingModule {
  ForwardingModule(Runtime& runtime, PersistenceModule& persistence, RoutingModule& routing,
                   ConnectionModule& network, RetainedModule& retaining, DeliveryModule& delivery,
                   ViewModule& view_engine, PeerModule& peers, Producers& producers);

  Gaps gaps;
  Announcers announcers;
  RemoteInterests interests;
  ForwardReceiver receiver;
  SessionForwarder sessions;
  Forwarder forwarder;
  RetainedSync retained_sync;
  Readiness readiness;
};

}  // namespace switchyard::cluster
