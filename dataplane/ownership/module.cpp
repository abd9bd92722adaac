#include "dataplane/ownership/module.h"

namespace switchyard::cluster {

OwnershipModule::OwnershipModule(Runtime& runtime, PersistenceModule& persistence,
                                 RoutingModule& routing, ConnectionModule& network,
                                 BacklogModule& backlog, DeliveryModule& delivery,
                                 MqttModule& mqtt_protocol, PeerModule& peers,
                                 ForwardingModule& forwarding)
    : takeovers(persistence.commits, network.connections, delivery.session_log, delivery.sessions,
                mqtt_protocol.ingress, mqtt_protocol.admission, peers.rpc, exports, imports),
      exports(runtime, persistence.commits, persistence.state_log, routing.router,
              backlog.backlog_reader, delivery.routes, delivery.session_log, delivery.sessions,
              delivery.subscriptions, peers.rpc, imports),
      imports(runtime, persistence.commits, persistence.state_log, persistence.recovery,
              delivery.routes, delivery.session_log, delivery.backlogs, delivery.sessions,
              delivery.cutoffs, delivery.outbound, delivery.session_recovery, peers.rpc,
              forwarding.announcer, takeovers, exports),
      drain(runtime, persistence.recovery, network.connections, delivery.session_log,
            delivery.sessions, peers.rpc) {
  delivery.ownership = &takeovers;

  // A request that names a client goes to the shard that owns its id.
  using namespace frame;
  const Fabric& fabric = runtime.fabric;
  peers.rpc.set_receiver<Takeover>(takeovers, [&fabric](Bytes request) {
    return fabric.owner_of(
        tail_of<Takeover>(request).substr(0, body_of<Takeover>(request).id_size));
  });
  peers.rpc.set_receiver<MoveStep>(
      exports, [&fabric](Bytes request) { return fabric.owner_of(tail_of<MoveStep>(request)); });
  peers.rpc.set_receiver<MoveOffer>(
      imports, [&fabric](Bytes request) { return fabric.owner_of(tail_of<MoveOffer>(request)); });
  peers.rpc.set_receiver<Flushed>(exports, [](Bytes each) { return body_of<Flushed>(each).shard; });
  peers.rpc.set_receiver<Flush>(exports);
  peers.rpc.set_receiver<TakeoverResult>(takeovers);
  peers.rpc.set_receiver<MoveData>(imports);
  peers.rpc.add_observers({&exports, &imports, &takeovers, &drain});
}

}  // namespace switchyard::cluster
