#include "dataplane/forwarding/module.h"

namespace switchyard::cluster {

ForwardingModule::ForwardingModule(Runtime& runtime, PersistenceModule& persistence,
                                   RoutingModule& routing, ConnectionModule& network,
                                   RetainedModule& retaining, DeliveryModule& delivery,
                                   ViewModule& view_engine, PeerModule& peers, Producers& producers)
    : gaps(runtime, network.connections, peers.rpc),
      announcers(runtime, persistence.recovery, delivery.routes, peers.rpc, gaps),
      interests(runtime, persistence.recovery, peers.rpc),
      receiver(runtime, routing.authors, routing.policy, routing.router, retaining.retained,
               delivery.groups, view_engine.views, peers.rpc),
      sessions(runtime, routing.router, delivery.sessions, delivery.transactions, peers.rpc,
               producers),
      forwarder(runtime, routing.authors, retaining.retained, delivery.authorizer, delivery.groups,
                view_engine.views, peers.rpc, announcers, interests, sessions, receiver),
      retained_sync(runtime, persistence.commits, retaining.retained, peers.rpc, forwarder),
      readiness(runtime, peers.rpc, announcers.of(kNoPartition), interests, sessions) {
  routing.forwarding = &forwarder;
  runtime.inbox.set_receiver<GroupForward>(receiver);
  runtime.inbox.set_receiver<RouteProbe>(interests);
  runtime.hooks.add({.is_drained = [this] { return forwarder.is_idle() && sessions.is_idle(); }});
  persistence.recovery.hooks.add({.may_serve = [this] { return readiness.is_ready(); }});

  peers.rpc.take_forwarded = [this](const PeerIdentity& peer, Bytes whole) {
    receiver.take(peer, whole);
  };
  peers.rpc.route_forwarded = [this] { receiver.route_pending(); };
  peers.rpc.set_receiver<frame::Recount, frame::Interest, frame::Members, frame::Sync>(
      interests, [](Bytes request) {
        const std::uint32_t partition = frame::body_of<frame::Origin>(request).partition;
        return partition != frame::Origin::kOwn ? partition : PeerRpc::kAnySlot;
      });
  peers.rpc.set_receiver<frame::Ready>(interests);
  peers.rpc.set_receiver<frame::Missed>(gaps);
  peers.rpc.set_receiver<frame::Synced>(announcers);
  peers.rpc.set_receiver<frame::ForwardAck>(forwarder);
  peers.rpc.add_observers({&announcers, &interests, &forwarder, &receiver, &retained_sync});
}

}  // namespace switchyard::cluster
