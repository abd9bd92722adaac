// What every shard is told at the start. Read-only from then on; any thread.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/catalog/directory.h"
#include "dataplane/log/tuning.h"
#include "dataplane/stream/directory.h"
#include "dataplane/values/settings.h"
#include "dataplane/views/directory.h"
#include "matcher/filter.h"

namespace switchyard {

// What a connection speaks. See `Protocol`.
enum class ProtocolKind : std::uint8_t { mqtt, peer, relay, count };

struct ListenerRules {
  matcher::Dialect wildcards = matcher::Dialect::mqtt;
  Anonymous anonymous = Anonymous::never;
  ProtocolKind protocol = ProtocolKind::mqtt;
};

namespace cluster {
struct ClusterMetadata;
struct NodeState;
}  // namespace cluster

// What a node of a cluster has besides.
struct NodeSettings {
  std::uint8_t id = 0;
  // Of the wall clock over the steady one, as of the start. Stamps travel and are stored with it.
  Duration wall_lead{};
  // How far the stamps of other nodes have been ahead of the clock. Relaxed: it only grows, and
  // what is ordered by it is ordered by lanes and sockets too.
  std::shared_ptr<std::atomic<Duration>> stamp_lead = std::make_shared<std::atomic<Duration>>();
  std::uint32_t session_partitions = 0;
  cluster::NodeState* state = nullptr;
  std::shared_ptr<const cluster::ClusterMetadata> metadata;  // The first.
};

struct ShardSettings {
  std::size_t shards = 1;
  Limits limits;  // With the connection and memory limits worked out.
  std::vector<ListenerRules> listeners;
  std::string version;
  std::uint64_t seed = 0;             // For hash tables and assigned client ids.
  std::size_t lane_bytes = 2 * kMiB;  // Past this much unread, a lane holds its publishers.
  std::shared_ptr<const access::AclSnapshot> acl_snapshot =
      std::make_shared<access::AclSnapshot>();  // The first.
  std::shared_ptr<const stream::Directory> directory = std::make_shared<stream::Directory>();
  std::shared_ptr<const views::Directory> views = std::make_shared<views::Directory>();
  std::shared_ptr<const catalog::Directory> events = std::make_shared<catalog::Directory>();
  std::size_t sampled_topics = kSampledTopics;  // On each shard. 0 turns sampling off.
  Fsync fsync = Fsync::always;
  Duration longest_gathering = std::chrono::milliseconds(2);  // See `Sender::may_gather`.
  bool writes_few_routes = false;                             // See `Outbox::write_routes_here`.
  log::Tuning storage;
  std::optional<NodeSettings> node;
};

}  // namespace switchyard
