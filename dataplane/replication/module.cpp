#include "dataplane/replication/module.h"

namespace switchyard::cluster {

ReplicationModule::ReplicationModule(Runtime& runtime, PersistenceModule& persistence,
                                     ConnectionModule& network, DeliveryModule& delivery,
                                     StreamingModule& streaming, PeerModule& peers,
                                     log::FrameCheck check_frame)
    : producers(runtime, persistence.commits, network.connections, delivery.sessions,
                streaming.partitions, streaming.named, peers.rpc),
      subscription_rpc(runtime, streaming.fetches, streaming.named, streaming.consumers, peers.rpc,
                       replicas, check_frame),
      replicas(runtime, persistence.commits, persistence.metadata, persistence.recovery,
               streaming.partitions, streaming.fetches, streaming.named, peers.rpc, producers,
               scrubber, subscription_rpc),
      scrubber(runtime, persistence.commits, replicas),
      gauges(runtime, streaming.partitions, streaming.named, peers.rpc) {
  streaming.replication = &replicas;
  runtime.tasks.context.add(producers, gauges);
  runtime.set_timer_handler(TimerKind::producers, [this](std::uint32_t) { producers.tick(); });
  runtime.hooks.add({.is_drained = [this] { return producers.is_idle(); }});
  persistence.commits.add_observer([this](std::span<const log::Name> grown) {
    for (const log::Name& name : grown) {
      if (log::is_replicated(name.kind)) replicas.wake(ReplicaGroup::of(name));
    }
  });

  // Each of these requests starts with its replica group, or else with its subscription.
  using namespace frame;
  const auto by_group = [](Bytes request) { return body_of<ReplicaGroup>(request).slot(); };
  peers.rpc.set_receiver<Append, BeginEpoch, Copy, CursorCopy>(replicas, by_group);
  peers.rpc.set_receiver<Fetch>(subscription_rpc, by_group);
  peers.rpc.set_receiver<Join, Leave, Settle>(subscription_rpc, body_of<std::uint32_t>);
  peers.rpc.set_receiver<Fetched, JoinResult, Lease>(subscription_rpc);
  peers.rpc.set_receiver<Appended>(producers);
  peers.rpc.set_receiver<FollowerAck>(replicas);
  peers.rpc.set_receiver<GaugePoll, Gauges>(gauges);
  peers.rpc.add_observers({&producers, &replicas, &scrubber, &subscription_rpc, &gauges});
}

}  // namespace switchyard::cluster
