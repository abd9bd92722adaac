// One shard: its state, its duties, and the loop that runs them. Its own thread only. It does no
// I/O and reads no time except through the transport, disk and clock that it is given.
#pragma once

#include "dataplane/session/route_table.h"
#include "dataplane/shard/acks.h"
#include "dataplane/shard/admission.h"
#include "dataplane/shard/backlog_logs.h"
#include "dataplane/shard/backlog_reader.h"
#include "dataplane/shard/backlogs.h"
#include "dataplane/shard/barriers.h"
#include "dataplane/shard/commits.h"
#include "dataplane/shard/connections.h"
#include "dataplane/shard/cutoffs.h"
#include "dataplane/shard/delay_records.h"
#include "dataplane/shard/drop_reports.h"
#include "dataplane/shard/enforcement.h"
#include "dataplane/shard/errands.h"
#include "dataplane/shard/fanout.h"
#include "dataplane/shard/group_search.h"
#include "dataplane/shard/groups.h"
#include "dataplane/shard/holds.h"
#include "dataplane/shard/inbox.h"
#include "dataplane/shard/ingress.h"
#include "dataplane/shard/ledger.h"
#include "dataplane/shard/logins.h"
#include "dataplane/shard/named_consumers.h"
#include "dataplane/shard/named_fetches.h"
#include "dataplane/shard/named_subscriptions.h"
#include "dataplane/shard/notes.h"
#include "dataplane/shard/notices.h"
#include "dataplane/shard/orphans.h"
#include "dataplane/shard/outbound.h"
#include "dataplane/shard/outbox.h"
#include "dataplane/shard/overflows.h"
#include "dataplane/shard/pacer.h"
#include "dataplane/shard/packets.h"
#include "dataplane/shard/partitions.h"
#include "dataplane/shard/payload_checks.h"
#include "dataplane/shard/payload_logs.h"
#include "dataplane/shard/peers.h"
#include "dataplane/shard/permits.h"
#include "dataplane/shard/publisher.h"
#include "dataplane/shard/quarantine.h"
#include "dataplane/shard/recent.h"
#include "dataplane/shard/references.h"
#include "dataplane/shard/relays.h"
#include "dataplane/shard/restoration.h"
#include "dataplane/shard/retained.h"
#include "dataplane/shard/retained_walks.h"
#include "dataplane/shard/sampler.h"
#include "dataplane/shard/sender.h"
#include "dataplane/shard/sessions.h"
#include "dataplane/shard/shutdown.h"
#include "dataplane/shard/snapshots.h"
#include "dataplane/shard/stream_line.h"
#include "dataplane/shard/streams.h"
#include "dataplane/shard/subscribe_jobs.h"
#include "dataplane/shard/subscriptions.h"
#include "dataplane/shard/system_topics.h"
#include "dataplane/shard/tallies.h"
#include "dataplane/shard/throttles.h"
#include "dataplane/shard/view_delays.h"
#include "dataplane/shard/view_queue.h"
#include "dataplane/shard/view_throttles.h"
#include "dataplane/shard/views.h"
#include "dataplane/shard/watches.h"

namespace switchyard {

enum class TimerKind : std::uint32_t {
  housekeeping,
  accept,
  connection,
  session,
  hold,
  throttle,
  named,
  view,
  peers
};

// The members are public for the duties, which work together through them.
class Shard {
 public:
  // Destroy it only after every shard and the control plane have stopped.
  Shard(Fabric& shared, ShardIndex number, io::Transport& network, io::Disk& disk,
        const Clock& time, durable::Share share);

  // One turn. Returns how much work it found; only after a turn without any may the shard sleep.
  std::size_t run_once(Duration wait = {});
  // Arms the doorbell, and returns how long the next turn may wait.
  Duration prepare_to_sleep();

  SessionAddress address_of(const Session& session) const {
    return {Sessions::id_of(session), index};
  }
  RouteAddress address_of(const Route& route) const {
    return {index, route.kind(), RouteTable::id_of(route)};
  }
  const ListenerRules& rules_of(const Connection& connection) const {
    return fabric.settings.listeners[connection.arrival.listener];
  }
  WallTime wall_of(Instant instant) const {
    return WallTime(std::chrono::floor<WallTime::duration>(instant.time_since_epoch() + wall_lead));
  }
  Instant instant_of(std::int64_t wall_milliseconds) const;
  // What the broker publishes of its own accord waits while this is true, as a client would.
  bool is_congested() const {
    return outbox.is_congested() || (commits.is_well() && commits.storage.is_congested());
  }
  bool is_first_node() const { return peers == nullptr || peers->is_first(); }
  // The node in the top 6 bits, and the shard in the other 10.
  std::uint16_t number_in_cluster() const {
    return static_cast<std::uint16_t>((fabric.settings.node ? fabric.settings.node->id << 10 : 0) |
                                      index);
  }

  void set_limits(const Limits& latest);
  void set_timer(Timer& timer, TimerKind kind, std::uint32_t owner, Instant deadline);

  Fabric& fabric;
  const ShardIndex index;
  Limits limits;
  io::Transport& transport;
  const Clock& clock;
  Doorbell& doorbell;
  Stats& stats;
  Instant now;         // As of the start of this turn.
  Duration wall_lead;  // Of the wall clock over that one.
  std::uint64_t turn = 0;
  // Names the run that is being delivered. Its top 16 bits say which shard of which node it was
  // published on, and the rest rise with each run from there.
  std::uint64_t serial = 0;

  Pool pool;
  TimerWheel timers;
  RouteTable routes;

  Outbox outbox{*this};
  Inbox inbox{*this};
  Notices notices{*this};
  Barriers barriers{*this};
  Backpressure backpressure{*this};
  Shutdown shutdown{*this};
  Commits commits;
  StateLog state_log;
  MetadataStore metadata;
  TransactionalOutbox transactions;
  PayloadLogs payload_logs{*this};
  BacklogLogs backlog_logs{*this};
  BacklogReader backlog_reader{*this};
  Backlogs backlogs{*this};
  Orphans orphans{*this};
  Snapshots snapshots{*this};
  Partitions partitions{*this};
  Streams streams{*this};
  StreamLine stream_line{*this};
  NamedFetches fetches{*this};
  NamedSubscriptions named{*this};
  NamedConsumers consumers{*this};
  Recovery recovery{*this};
  Connections connections{*this};
  Sender sender{*this};
  Ingress ingress{*this};
  Pacer pacer{*this};
  PayloadChecks payload_checks{*this};
  Packets packets{*this};
  Admission admission{*this};
  Authorizer authorizer{*this};
  Logins logins{*this};
  Throttles throttles{*this};
  Sessions sessions{*this};
  Subscriptions subscriptions{*this};
  SubscribeJobs jobs{*this};
  Groups groups{*this};
  GroupSearch group_search{*this};
  Publisher publisher{*this};
  Sampler sampler{*this};
  Validation validation{*this};
  Quarantine quarantine{*this};
  DropReports drop_reports{*this};
  Watches watches{*this};
  Acks acks{*this};
  Fanout fanout{*this};
  Overflows overflows{*this};
  Cutoffs cutoffs{*this};
  Outbound outbound{*this};
  Retained retained{*this};
  RetainedWalks walks{*this};
  AckAggregators aggregators{*this};
  Views views{*this};
  ViewQueue view_queue{*this};
  ViewDelays view_delays{*this};
  DelayRecords delay_records{*this};
  ViewThrottles view_throttles{*this};
  References references{*this};
  SystemTopics system_topics{*this};
  Recent recent;
  Tasks tasks{*this};
  const std::unique_ptr<Peers> peers;  // Null unless it is part of a cluster.

 private:
  std::size_t expire_timers();
  void keep_house();

  Timer housekeeping_;
};

template <typename Record, typename... Tails>
void NamedSubscriptions::send(std::size_t to, const Record& record, Tails... tails) {
  if (shard_.peers) return shard_.peers->send(record, tails...);
  shard_.outbox.send(static_cast<ShardIndex>(to), record, tails...);
}

}  // namespace switchyard
