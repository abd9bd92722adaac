#include "dataplane/ownership/module.h"

namespace switchyard::cluster {

OwnershipModule::OwnershipModule(Runtime& runtime, PersistenceModule& persistence,
                                 RoutingModule& routing, ConnectionModule& network,
                                 BacklogModule& backlog, DeliveryModule& delivery,
                                 MqttModule& mqtt_protocol, PeerModule& peers,
                                 ReplicationModule& replication, ForwardingModule& forwarding)
    : relay_host(runtime, network.connections, network.sender, mqtt_protocol.ingress, peers.rpc),
      relays(runtime, network.connections, network.sender, mqtt_protocol.ingress, peers.rpc,
             relay_host),
      handovers(runtime, network.connections, delivery.sessions, mqtt_protocol.ingress, relay_host,
                relays),
      claims(runtime, network.connections, delivery.sessions, mqtt_protocol.ingress,
             mqtt_protocol.admission, peers.rpc, replication.producers),
      importer(delivery.backlogs, delivery.sessions, delivery.session_recovery),
      exporter(runtime, persistence.commits, persistence.recovery, backlog.backlog_reader,
               delivery.routes, delivery.sessions, peers.rpc, replication.producers,
               forwarding.announcers.of(kNoPartition)),
      authority(
          {runtime, persistence.commits, persistence.recovery, routing.router, backlog, delivery,
           peers.rpc, replication.replicas, forwarding.announcers, relay_host, handovers, importer},
          network.connections, mqtt_protocol.admission, relays, claims),
      drain(runtime, network.connections, peers.rpc, relays, handovers) {
  delivery.ownership = &authority;
  network.connections.relayed = &relay_host;
  network.connections.set_protocol(ProtocolKind::relay, relays);
  relay_host.admits_clients = std::bind_front(&Authority::admits_clients, &authority);
  relay_host.close_at_rest = std::bind_front(&Handovers::close, &handovers);

  runtime.set_timer_handler(TimerKind::claims, [this](std::uint32_t) { claims.retry(); });
  runtime.set_timer_handler(TimerKind::relays, [this](std::uint32_t) { relays.retry(); });
  runtime.hooks.add({.on_stopping = [this] { relays.leave_all(CloseCause::shutting_down); },
                     .is_drained = [this] { return relays.is_idle(); }});
  persistence.recovery.hooks.add({.restore = [this](durable::RecoveredShard&) { exporter.begin(); },
                                  .may_serve = [this] { return exporter.is_over(); }});

  // Each of these requests starts with its partition.
  using namespace frame;
  peers.rpc.set_receiver<RelayOpen, RelayInput, RelayNote>(relay_host, body_of<std::uint32_t>);
  peers.rpc.set_receiver<Evict>(claims, body_of<std::uint32_t>);
  peers.rpc.set_receiver<RelayOutput, RelayOrder>(relays);
  peers.rpc.add_observers({&relay_host, &relays, &claims, &authority, &drain});
}

}  // namespace switchyard::cluster
