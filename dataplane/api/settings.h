// What the control plane tells the dataplane at the start.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/access/acl_snapshot.h"
#include "dataplane/catalog/directory.h"
#include "dataplane/cluster/metadata.h"
#include "dataplane/log/recovery.h"
#include "dataplane/stream/directory.h"
#include "dataplane/values/listener_settings.h"
#include "dataplane/values/settings.h"
#include "dataplane/views/directory.h"

namespace switchyard {

enum class Backend : std::uint8_t { automatic, uring, epoll };

namespace cluster {
struct NodeState;
}

// For a node of a cluster.
struct Affiliation {
  cluster::NodeState* node_state = nullptr;  // It must outlive the broker.
  std::shared_ptr<const cluster::ClusterMetadata> metadata;
  log::GivesUp gives_up;
};

struct BrokerSettings {
  std::vector<ListenerSettings> listeners;
  std::vector<unsigned> shard_cpus;      // One shard on each; a CPU may repeat.
  Backend backend = Backend::automatic;  // For the kernel's sockets.
  std::optional<BypassSettings> bypass;  // With it, DPDK serves the listeners on its address.
  IdleSettings idle;
  Limits limits;
  std::shared_ptr<const access::AclSnapshot> acl_snapshot = std::make_shared<access::AclSnapshot>();
  std::shared_ptr<const stream::Directory> directory = std::make_shared<stream::Directory>();
  std::shared_ptr<const views::Directory> views = std::make_shared<views::Directory>();
  std::shared_ptr<const catalog::Directory> events = std::make_shared<catalog::Directory>();
  std::size_t sampled_topics = kSampledTopics;
  std::filesystem::path log_folder;
  Fsync fsync = Fsync::always;
  std::string version;
  std::optional<Affiliation> affiliation;
};

}  // namespace switchyard
