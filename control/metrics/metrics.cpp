#include "control/metrics/metrics.h"

#include <fmt/core.h>

#include "control/cluster/cluster.h"

namespace switchyard {
namespace {

constexpr Metric<Stat> kShardMetrics[] = {
    {Stat::clients_connected, "clients_connected", "Clients that are connected."},
    {Stat::sessions, "sessions", "Sessions, connected or not."},
    {Stat::subscriptions, "subscriptions", "Subscriptions."},
    {Stat::retained, "retained_messages", "Retained messages, those under $SYS apart."},
    {Stat::memory_bytes, "memory_bytes",
     "Memory in queues, partial packets and retained messages."},
    {Stat::quarantine_bytes, "quarantine_bytes", "The size of the quarantine on disk."},
    {Stat::quarantined, "quarantined_total", "Rejected messages put in the quarantine."},
    {Stat::accepted, "connections_accepted_total", "Network connections accepted."},
    {Stat::accept_failures, "accept_failures_total", "Times that accepting failed, and rested."},
    {Stat::connects, "connects_total", "CONNECT packets that succeeded."},
    {Stat::sessions_expired, "sessions_expired_total", "Sessions whose expiry interval passed."},
    {Stat::sessions_cut_off, "sessions_cut_off_total",
     "Sessions whose subscriptions ended at their quota."},
    {Stat::bytes_received, "received_bytes_total", "Bytes received from clients."},
    {Stat::bytes_sent, "sent_bytes_total", "Bytes sent to clients."},
    {Stat::publishes_received, "messages_received_total", "PUBLISH packets received."},
    {Stat::publishes_sent, "messages_sent_total", "PUBLISH packets sent."},
    {Stat::publishes_forwarded, "messages_forwarded_total", "Messages passed to another shard."},
    {Stat::holds, "publisher_holds_total", "Times that a full queue or ring held a publisher."},
    {Stat::throttled, "publisher_throttles_total", "Times that a rate limit held a publisher."},
    {Stat::notices_suppressed, "log_lines_suppressed_total",
     "Log lines left out by the rate limit."},
    {Stat::commits, "storage_commits_total", "Groups of records that were committed together."},
    {Stat::stored_bytes, "storage_committed_bytes_total", "Bytes committed, each counted once."},
    {Stat::stream_messages, "stream_messages_total", "Messages appended to partitions."},
    {Stat::storage_errors, "storage_errors_total", "Operations that the disk failed."},
    {Stat::damaged_reads, "storage_damaged_reads_total", "Reads that found damage."},
    {Stat::samples_too_long, "samples_too_long_total",
     "Sampled messages whose topic was too long to remember."},
    {Stat::backlog_bytes, "session_backlog_bytes", "What sessions have spilled to disk."},
};
constexpr Metric<Stat> kNodeMetrics[] = {
    {Stat::sent_to_nodes, "cluster_messages_sent_total",
     "Messages sent to other nodes, once for each."},
    {Stat::received_from_nodes, "cluster_messages_received_total",
     "Messages received from other nodes."},
    {Stat::replicated_bytes, "cluster_replicated_bytes_total", "Bytes of logs sent to followers."},
    {Stat::peer_connections_lost, "cluster_connections_lost_total",
     "Connections with other nodes that ended."},
};
static_assert(std::size(kShardMetrics) + std::size(kNodeMetrics) + 2 ==
                  static_cast<std::size_t>(Stat::count),
              "the other two serve $SYS");

using tcp::Count;
constexpr Metric<Count> kTcpMetrics[] = {
    {Count::frames_received, "frames_received_total", "Ethernet frames received."},
    {Count::frames_sent, "frames_sent_total", "Ethernet frames sent."},
    {Count::frames_steered, "frames_steered_total", "Frames passed to another shard."},
    {Count::segments_resent, "tcp_retransmissions_total", "Segments of data sent again."},
    {Count::fast_recoveries, "tcp_fast_recoveries_total", "Losses that acknowledgements showed."},
    {Count::timeouts, "tcp_timeouts_total", "Times that the retransmission timer ran out."},
    {Count::window_probes, "tcp_window_probes_total", "Probes of a closed window."},
    {Count::cookies_sent, "tcp_cookies_sent_total", "SYNs answered with a cookie."},
    {Count::cookies_accepted, "tcp_cookies_accepted_total", "Connections opened by a cookie."},
    {Count::challenges_sent, "tcp_challenges_total", "Doubtful segments that were answered."},
    {Count::resets_sent, "tcp_resets_sent_total", "Resets sent."},
    {Count::resets_received, "tcp_resets_received_total", "Connections that their peer reset."},
    {Count::abandoned, "tcp_abandoned_total", "Connections given up, for silence or at a limit."},
    {Count::path_mtu_cuts, "tcp_path_mtu_cuts_total", "Times that a path needed smaller segments."},
    {Count::connections, "tcp_connections", "TCP connections, in any state."},
    {Count::half_open, "tcp_half_open", "Those whose handshake is not over."},
    {Count::closing, "tcp_closing", "Those that the broker has closed, and TCP has not."},
    {Count::time_wait, "tcp_time_wait", "Those in TIME-WAIT."},
    {Count::memory_bytes, "tcp_memory_bytes",
     "Memory for data that is unacknowledged, unread or out of order."},
};
static_assert(std::size(kTcpMetrics) == static_cast<std::size_t>(Count::count));

std::string shard_label(std::size_t shard) { return fmt::format("shard=\"{}\"", shard); }

// `counters_of` gives a shard's counters.
template <typename Metrics, typename CountersOf>
void add_by_shard(MetricsPage& page, const Metrics& metrics, std::size_t shards,
                  CountersOf counters_of) {
  for (const auto& metric : metrics) {
    page.begin(metric.name, metric.help);
    for (std::size_t shard = 0; shard < shards; ++shard)
      page.add(shard_label(shard), counters_of(shard)[metric.stat].get());
  }
}

template <typename Cause, typename CountersOf>
void add_by_reason(MetricsPage& page, std::size_t shards, CountersOf counters_of) {
  for (std::uint8_t cause = 0; Cause{cause} != Cause::count; ++cause) {
    std::uint64_t total = 0;
    for (std::size_t shard = 0; shard < shards; ++shard)
      total += counters_of(shard)[Cause{cause}].get();
    page.add(reason_label(name_of(Cause{cause})), total);
  }
}

void add_dpdk(MetricsPage& page, const Broker::DpdkStatus& dpdk) {
  const auto counters = [&](std::size_t shard) -> auto& { return *dpdk.counters[shard]; };
  page.add_single("dpdk_port_up", "Whether the DPDK port has a link.", dpdk.is_up ? 1 : 0);
  add_by_shard(page, kTcpMetrics, dpdk.counters.size(), counters);
  page.begin("frames_dropped_total", "Ethernet frames dropped.");
  add_by_reason<tcp::Drop>(page, dpdk.counters.size(), counters);
  for (const auto& [reason, count] : dpdk.device_losses) page.add(reason_label(reason), count);
}

void add_storage_health(MetricsPage& page, log::Health health) {
  page.begin("storage_health", "1 for the state of the worst shard's disk, and 0 for the others.");
  for (const log::Health state : {log::Health::well, log::Health::full, log::Health::failed})
    page.add(fmt::format("state=\"{}\"", health_name(state)), state == health ? 1 : 0);
}

// A node's name has no character that a label must escape.
void add_cluster(MetricsPage& page, const cluster::Cluster& cluster) {
  const std::shared_ptr<const cluster::EtcdSnapshot> snapshot = cluster.snapshot();
  page.add_single("cluster_etcd_up", "Whether this node reaches etcd.",
                  cluster.reaches_etcd() ? 1 : 0);
  page.add_single("cluster_connections_refused_total",
                  "Connections that did not prove to be a node's.", cluster.refused_connections());
  page.begin("cluster_node_up", "Whether the node holds its lease.");
  for (const auto& [id, record] : snapshot->nodes)
    page.add(fmt::format("node=\"{}\"", record.member.name),
             snapshot->metadata.live.contains(id) ? 1 : 0);
  const auto roles = cluster::roles_of(snapshot->metadata);
  page.add_single("cluster_leaderless", "Partitions and subscriptions that no live node leads.",
                  roles[cluster::kNoNode].leads);
  page.add_single("cluster_leads", "Partitions and subscriptions that this node leads.",
                  roles[cluster.self()].leads);
  page.add_single("cluster_replicas", "Those of which it has a replica.",
                  roles[cluster.self()].replicas);
  page.add_single("cluster_replicas_out_of_sync", "Those of its replicas that are not in sync.",
                  roles[cluster.self()].out_of_sync);
}

void add_control_plane(MetricsPage& page, const MetricSources& sources,
                       const RequestCounts& requests) {
  constexpr std::string_view kResults[] = {"accepted", "cached", "refused", "expired",
                                           "overloaded"};
  static_assert(std::size(kResults) == static_cast<std::size_t>(LoginResult::count));
  page.begin("logins_total", "Passwords checked. A cached one was accepted without its hash.");
  for (std::uint8_t result = 0; LoginResult{result} != LoginResult::count; ++result) {
    page.add(fmt::format("result=\"{}\"", kResults[result]),
             sources.logins.total(LoginResult{result}));
  }
  page.add_single("logins_waiting", "Passwords that wait for a worker.", sources.logins.waiting());
  page.begin("admin_requests_total", "Requests answered on the admin port.");
  for (const std::size_t digit : {2, 4, 5})
    page.add(fmt::format("code=\"{}xx\"", digit), requests[digit].load(std::memory_order_relaxed));
  const std::shared_ptr<const AccessRules> rules = sources.registry.snapshot();
  page.add_single("users", "Users.", rules->acl_snapshot->users.size());
  page.add_single("profiles", "Profiles, with the two that are built in.", rules->profiles.size());
}

}  // namespace

const char* health_name(log::Health health) {
  return health == log::Health::well   ? "ok"
         : health == log::Health::full ? "disk_full"
                                       : "disk_failed";
}

std::string render_metrics(const MetricSources& sources, const RequestCounts& requests) {
  Broker& broker = sources.broker;
  MetricsPage page;
  page.begin("build_info", "The version, and the back end in use.");
  page.add(fmt::format("version=\"{}\",io=\"{}\"", broker.version(), broker.backend_name()), 1);
  page.add_single("memory_limit_bytes", "The limit on the sum of switchyard_memory_bytes.",
                  broker.limits().max_memory_bytes);
  page.add_single("connections_limit", "The most connections that are admitted.",
                  broker.limits().max_connections);

  const auto stats = [&](std::size_t shard) -> auto& { return broker.stats(shard); };
  add_by_shard(page, kShardMetrics, broker.shards(), stats);
  page.begin("shard_cpu_seconds_total", "CPU time of the shard's thread, user and kernel.");
  for (std::size_t shard = 0; shard < broker.shards(); ++shard) {
    page.add(shard_label(shard), std::chrono::duration<double>(broker.cpu_time(shard)).count());
  }
  page.add_histogram("turn_seconds", "How long a turn of a shard's loop took, if it found work.",
                     broker.sum(&Stats::turns));
  page.add_histogram("storage_commit_seconds", "How long a commit took.",
                     broker.sum(&Stats::commits));
  page.begin("messages_dropped_total", "Messages dropped.");
  add_by_reason<DropCause>(page, broker.shards(), stats);
  page.begin("connections_closed_total", "Connections ended or refused.");
  add_by_reason<CloseCause>(page, broker.shards(), stats);
  page.begin("layer_refusals_total", "Connections that PROXY, TLS or WebSocket ended.");
  for (const auto& [reason, count] : broker.layer_refusals()) page.add(reason_label(reason), count);
  if (const auto dpdk = broker.dpdk_status()) add_dpdk(page, *dpdk);
  if (sources.cluster != nullptr) {
    add_by_shard(page, kNodeMetrics, broker.shards(), stats);
    add_cluster(page, *sources.cluster);
  }
  add_storage_health(page, broker.storage_health());
  add_definition_metrics(page, sources);
  add_control_plane(page, sources, requests);
  return page.take();
}

}  // namespace switchyard
