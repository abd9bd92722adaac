#include "dataplane/forwarding/module.h"

namespace switchyard::cluster {

ForwardingModule::ForwardingModule(Runtime& runtime, PersistenceModule& persistence,
                                   RoutingModule& routing, RetainedModule& retaining,
                                   DeliveryModule& delivery, ViewModule& view_engine,
                                   PeerModule& peers)
    : announcer(persistence.recovery, delivery.routes, peers.rpc), interests(runtime, peers.rpc),
      receiver(runtime, routing.authors, routing.policy, routing.router, retaining.retained,
               delivery.groups, view_engine.views, peers.rpc),
      forwarder(runtime, routing.authors, retaining.retained, delivery.authorizer, delivery.groups,
                view_engine.views, peers.rpc, announcer, interests, receiver),
      retained_sync(runtime, persistence.commits, retaining.retained, peers.rpc, forwarder),
      readiness(runtime, peers.rpc, announcer, interests) {
  routing.forwarding = &forwarder;
  runtime.inbox.set_receiver<GroupForward>(receiver);
  runtime.inbox.set_receiver<RouteProbe>(interests);
  runtime.hooks.add({.is_drained = [this] { return forwarder.is_idle(); }});
  persistence.recovery.hooks.add({.may_serve = [this] { return readiness.is_ready(); }});

  peers.rpc.take_forwarded = [this](const PeerIdentity& peer, Bytes whole) {
    receiver.take(peer, whole);
  };
  peers.rpc.route_forwarded = [this] { receiver.route_pending(); };
  peers.rpc
      .set_receiver<frame::Recount, frame::Interest, frame::Members, frame::Sync, frame::Ready>(
          interests);
  peers.rpc.set_receiver<frame::Synced>(announcer);
  peers.rpc.set_receiver<frame::ForwardAck>(forwarder);
  peers.rpc.add_observers({&announcer, &interests, &forwarder, &receiver, &retained_sync});
}

}  // namespace switchyard::cluster
