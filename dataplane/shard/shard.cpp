#include "dataplane/shard/shard.h"

#include <algorithm>

#include "dataplane/link_log/link_log.h"
#include "dataplane/ownership/module.h"
#include "dataplane/replication/module.h"
#include "dataplane/shard/frame_checks.h"

namespace switchyard {

struct Shard::ClusterModules {
  explicit ClusterModules(Shard& shard)
      : peers(shard.runtime, shard.persistence, shard.network),
        replication(shard.runtime, shard.persistence, shard.network, shard.delivery,
                    shard.streaming, peers, check_messages),
        forwarding(shard.runtime, shard.persistence, shard.routing, shard.network, shard.retaining,
                   shard.delivery, shard.view_engine, peers, replication.producers),
        ownership(shard.runtime, shard.persistence, shard.routing, shard.network, shard.backlog,
                  shard.delivery, shard.mqtt_protocol, peers, replication, forwarding) {}

  cluster::PeerModule peers;
  cluster::ReplicationModule replication;
  cluster::ForwardingModule forwarding;
  cluster::OwnershipModule ownership;
};

Shard::Shard(Fabric& fabric, ShardIndex index, io::Transport& its_transport, io::Disk& disk,
             const Clock& clock, durable::RecoveredShard recovered)
    : transport(its_transport), runtime(fabric, index, clock),
      persistence(runtime, disk, recovered, check_messages), validating(runtime, persistence),
      routing(runtime, persistence, validating), network(runtime, transport, persistence),
      backlog(runtime, persistence), retaining(runtime, persistence, routing),
      delivery(runtime, persistence, validating, routing, network, backlog),
      streaming(runtime, persistence, routing, network, delivery),
      view_engine(runtime, persistence, validating, routing, retaining),
      mqtt_protocol(runtime, transport, persistence, validating, routing, network, delivery),
      admin(runtime, routing),
      cluster_(fabric.settings.node ? std::make_unique<ClusterModules>(*this) : nullptr),
      link_log_(std::make_unique<LinkLog>(runtime, persistence.commits,
                                          cluster_ ? &cluster_->peers.rpc : nullptr,
                                          cluster_ ? &cluster_->replication.replicas : nullptr)),
      shutdown_(runtime, transport, persistence.commits, network.connections) {
  runtime.tasks.context.add(*this);
  persistence.recovery.load(recovered);
  runtime.keep_house();
}

Shard::~Shard() { runtime.tasks.abandon(); }

std::size_t Shard::run_once(Duration wait) {
  const std::span<const io::Event> events = transport.poll(wait);
  if (wait != Duration::zero()) runtime.doorbell.disarm();
  runtime.now = runtime.clock.now();
  ++runtime.turn;
  persistence.commits.storage.set_time(runtime.wall_of(runtime.now));
  if (cluster_) {
    cluster_->ownership.authority.begin_turn();
    cluster_->forwarding.sessions.begin_turn();
  }

  // What has come from the network, the other shards, the disk, the clock and the control plane.
  std::size_t work = streaming.streams.advance();
  work += network.connections.handle(events);
  work += runtime.inbox.drain();
  work += persistence.commits.collect();
  work += backlog.backlog_reader.advance();
  work += persistence.recovery.advance();
  work += delivery.transactions.advance();
  persistence.receipts.forget_settled();
  work += retaining.retained.answer_scans();
  work += runtime.expire_timers();
  work += runtime.tasks.advance();

  // Work that waited, or that takes many turns.
  work += delivery.groups.advance();
  work += delivery.jobs.advance();
  work += mqtt_protocol.pacer.advance();
  work += network.connections.resume_held();
  work += validating.payload_checks.advance();
  work += shutdown_.advance();
  work += network.connections.finish_ending();
  work += delivery.cutoffs.advance();
  work += delivery.subscriptions.dismantle();
  work += delivery.orphans.advance();
  work += streaming.named.advance();
  work += view_engine.view_queue.advance();
  work += view_engine.views.advance();
  work += view_engine.references.advance();
  work += runtime.aggregators.advance();
  work += persistence.snapshots.advance();
  if (cluster_) {
    cluster_->peers.rpc.advance();
    work += cluster_->forwarding.readiness.advance();
    work += cluster_->ownership.exporter.advance();
    work += cluster_->ownership.handovers.advance();
    work += cluster_->ownership.claims.advance();

    work += cluster_->forwarding.announcers.advance();
    work += cluster_->forwarding.interests.advance();
    work += cluster_->forwarding.sessions.advance();
    work += cluster_->forwarding.retained_sync.advance();
    cluster_->forwarding.receiver.advance();
    cluster_->replication.producers.advance();
  }

  // What goes to the disk, the other shards, the network and the control plane.
  persistence.state_log.end_turn();
  work += persistence.commits.advance();
  if (cluster_) work += cluster_->replication.replicas.advance();
  work += runtime.outbox.flush();
  work += runtime.barriers.advance();
  work += network.sender.flush();
  work += runtime.notices.flush();
  work += mqtt_protocol.logins.flush();
  work += network.connections.free_closed();

  runtime.stats[Stat::memory_bytes].set(runtime.pool.used());
  if (work != 0) runtime.stats.turns.add(runtime.clock.now() - runtime.now);
  return work;
}

Duration Shard::prepare_to_sleep() {
  constexpr Duration kSleepWhileStopping = std::chrono::milliseconds(10);
  runtime.doorbell.arm();
  Duration longest =
      std::min(runtime.timers.next_deadline(), persistence.commits.storage.next_deadline()) -
      runtime.clock.now();
  if (runtime.fabric.is_shutting_down())
    longest = std::min(longest, runtime.is_stopping() ? kSleepWhileStopping : Duration::zero());
  if (longest > Duration::zero() && !runtime.hooks.any(&ModuleHooks::has_news)) return longest;
  runtime.doorbell.disarm();
  return Duration::zero();
}

}  // namespace switchyard
