// Applies the broker's settings, at its start and at each reload.
#include "dataplane/api/broker.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "dataplane/admin/commands.h"
#include "dataplane/api/platform.h"
#include "dataplane/broker/bypass.h"
#include "dataplane/broker/listeners.h"
#include "dataplane/broker/shard_calls.h"
#include "dataplane/connections/certificate_review.h"
#include "dataplane/connections/connections.h"
#include "dataplane/disk/folder.h"
#include "dataplane/disk/thread_disk.h"
#include "dataplane/disk/uring_disk.h"
#include "dataplane/peers/peer_tasks.h"
#include "dataplane/replication/replicas.h"
#include "dataplane/shard/placement.h"

namespace switchyard {
namespace {

// Each shard's own descriptors, which clients may not take.
constexpr std::size_t kDescriptorsAShard =
    2 + std::max(disk::kThreadDiskDescriptors, disk::kUringDiskDescriptors);

constexpr std::size_t kPeersAShard = std::size_t{2} * cluster::kLastNode;
// Connections over DPDK need no descriptor.
constexpr std::size_t kBypassConnections = 10'000'000;
// TCP's own buffers may take this part of --max-memory again.
constexpr std::size_t kBypassMemoryShare = 4;

Result<Limits> resolve_limits(Limits limits, std::size_t shards, bool bypasses, bool has_peers) {
  const std::size_t descriptors = io::raise_descriptor_limit();
  const std::size_t reserved = Broker::kReservedDescriptors + Broker::descriptors_for_requests() +
                               Connections::kSpare + kDescriptorsAShard * shards +
                               (has_peers ? std::min(kPeersAShard * shards, descriptors / 4) : 0);
  const std::size_t needed =
      reserved + (bypasses ? 1 : std::max<std::size_t>(limits.max_connections, 1));
  if (descriptors < needed) {
    return Error{fmt::format(
        "the descriptor limit is {}, and at least {} are needed: raise it with ulimit -n",
        descriptors, needed)};
  }
  if (limits.max_connections == 0) {
    limits.max_connections = bypasses
                                 ? kBypassConnections
                                 : std::min(descriptors - reserved, Slab<Connection>::kMaxSize / 2);
  }
  if (limits.max_memory_bytes == 0) limits.max_memory_bytes = allowed_memory_bytes() / 2;
  return limits;
}

bool is_bypassed(const ListenerSettings& listener, const BrokerSettings& settings) {
  return settings.bypass &&
         listener.endpoint.host == settings.bypass->attachment.subnet.address.text();
}

// In the order of their numbers: the kernel's, then DPDK's.
std::vector<ListenerSettings> numbered_listeners(const BrokerSettings& settings) {
  std::vector<ListenerSettings> listeners;
  for (const bool bypassed : {false, true}) {
    for (const ListenerSettings& listener : settings.listeners) {
      if (is_bypassed(listener, settings) == bypassed) listeners.push_back(listener);
    }
  }
  return listeners;
}

}  // namespace

std::size_t Broker::descriptors_for_requests() {
  return std::min<std::size_t>(io::raise_descriptor_limit() / 32, 512);
}

Result<std::unique_ptr<Broker>> Broker::start(const BrokerSettings& settings) {
  const std::size_t shards = settings.shard_cpus.size();
  if (shards == 0 || shards > RouteAddress::kMaxShards) {
    return Error{fmt::format("there must be from 1 to {} shards", RouteAddress::kMaxShards)};
  }
  Result<Limits> limits = resolve_limits(settings.limits, shards, settings.bypass.has_value(),
                                         settings.affiliation.has_value());
  if (!limits) return limits.error();
  std::random_device random;
  ShardSettings shared{
      shards, *limits, {}, settings.version, std::uint64_t{random()} << 32 | random()};

  shared.acl_snapshot = settings.acl_snapshot;
  shared.directory = settings.directory;
  shared.views = settings.views;
  shared.events = settings.events;
  shared.sampled_topics = settings.sampled_topics;
  shared.fsync = settings.fsync;
  shared.writes_few_routes = true;
  shared.longest_gathering = settings.idle.busy_poll ? Duration() : 10 * settings.idle.coalesce;
  if (settings.affiliation)
    shared.node = cluster::settings_for(*settings.affiliation->node_state,
                                        settings.affiliation->metadata, SteadyClock());

  const std::vector<ListenerSettings> listeners = numbered_listeners(settings);
  Result<layers::Listeners> loaded = load_layers(listeners);
  if (!loaded) return loaded.error();
  std::vector<io::ListeningSocket> sockets;
  std::vector<io::Endpoint> bypassed;
  for (const ListenerSettings& listener : listeners) {
    if (is_bypassed(listener, settings)) {
      bypassed.push_back(listener.endpoint);
      shared.listeners.push_back(rules_of(listener, false));
      continue;
    }
    Result<io::ListeningSocket> socket = io::listen_on(listener.endpoint);
    if (!socket) return socket.error();
    shared.listeners.push_back(rules_of(listener, socket->loopback));
    sockets.push_back(std::move(*socket));
  }

  std::unique_ptr<Broker> broker(new Broker(std::move(shared), std::move(sockets)));
  if (settings.bypass) {
    if (Result<> opened = broker->open_bypass(*settings.bypass, bypassed); !opened)
      return opened.error();
  }
  for (std::size_t index = 0; index < listeners.size(); ++index)
    broker->listeners_[index].description = listeners[index].description();
  if (settings.affiliation ||
      !std::all_of(listeners.begin(), listeners.end(), std::mem_fn(&ListenerSettings::is_plain)))
    broker->layers_ = std::make_unique<layers::SharedLayers>(std::move(*loaded), shards);
  if (Result<> recovered = broker->recover(settings); !recovered) return recovered.error();
  Result<> started = broker->start_shards(
      settings, settings.backend == Backend::epoll ? Backend::epoll : Backend::uring);
  if (!started && settings.backend == Backend::automatic) {
    broker->fallback_reason_ = started.error().message;
    started = broker->start_shards(settings, Backend::epoll);
  }
  if (!started) return started.error();
  broker->start_workers();
  return broker;
}

Result<> Broker::open_bypass(const BypassSettings& settings, std::vector<io::Endpoint> endpoints) {
  std::vector<Doorbell*> doorbells;
  for (ShardIndex index = 0; index < shards(); ++index)
    doorbells.push_back(&fabric_.port(index).doorbell);
  Result<std::unique_ptr<Bypass>> opened =
      Bypass::open(settings, endpoints, listeners_.size(),
                   limits().max_memory_bytes / kBypassMemoryShare, doorbells);
  if (!opened) return opened.error();
  bypass_ = std::move(*opened);
  for (const io::Endpoint& endpoint : endpoints)
    listeners_.push_back({endpoint, fabric_.settings.listeners[listeners_.size()].anonymous});
  return {};
}

Result<> Broker::recover(const BrokerSettings& settings) {
  Result<std::unique_ptr<io::Folder>> folder = disk::open_folder(settings.log_folder);
  if (!folder) return folder.error();
  durable::Placement placement = placement_for(fabric_);
  if (settings.affiliation) placement.gives_up = settings.affiliation->gives_up;
  Result<durable::RecoveredState> restored = durable::recover_state(**folder, placement);
  if (!restored) return restored.error();
  for (const durable::RecoveredShard& recovered : restored->shards) {
    if (const Result<> known = cluster::check_epoch_caches(recovered.state.metadata); !known)
      return Error{fmt::format("{}: {}", settings.log_folder.string(), known.error().message)};
  }
  restored_ = std::make_unique<durable::RecoveredState>(std::move(*restored));
  return {};
}

const std::vector<std::string>& Broker::recovery_remarks() const { return restored_->remarks; }

Result<> Broker::await_serving(const std::function<bool()>& is_interrupted) {
  Doorbell& doorbell = fabric_.starter_doorbell;
  for (doorbell.arm(); !fabric_.is_serving(); doorbell.arm()) {
    const log::Health health = storage_health();
    if (health == log::Health::failed) return Error{"cannot start: the disk has failed"};
    if (health == log::Health::full && restored_->if_disk_is_full)
      return *restored_->if_disk_is_full;
    if (is_interrupted()) return Error{"told to stop before it was ready"};
    doorbell.wait(std::chrono::seconds(1));
  }
  return {};
}

Result<> Broker::check_listeners(std::span<const ListenerSettings> listeners) {
  const Result<layers::Listeners> loaded = load_layers(listeners);
  return loaded ? Result<>() : loaded.error();
}

// What a client was told at CONNACK stands.
Result<> Broker::reload(const BrokerSettings& settings) {
  Result<Limits> limits = resolve_limits(settings.limits, shards(), bypass_ != nullptr,
                                         fabric_.settings.node.has_value());
  if (!limits) return limits.error();
  Result<layers::Listeners> loaded = load_layers(numbered_listeners(settings));
  if (!loaded) return loaded.error();
  SWITCHYARD_ASSERT(loaded->size() == listeners_.size());
  if (!run_steps(fabric_, {command::set_limits(*limits)})) return stopping();
  fabric_.note_limits(*limits);
  if (!layers_) return {};
  layers_->replace(std::move(*loaded));
  return run_steps(fabric_, {command::review_certificates()});
}

}  // namespace switchyard
