#include "dataplane/api/broker.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/socket.h>

#include <algorithm>
#include <functional>
#include <future>
#include <optional>
#include <random>
#include <thread>

#include "dataplane/api/calls.h"
#include "dataplane/api/host.h"
#include "dataplane/api/listeners.h"
#include "dataplane/api/mixed_transport.h"
#include "dataplane/connections/certificate_review.h"
#include "dataplane/disk/folder.h"
#include "dataplane/disk/thread_disk.h"
#include "dataplane/disk/uring_disk.h"
#include "dataplane/epoll/epoll_transport.h"
#include "dataplane/layers/layered_transport.h"
#include "dataplane/peers/peer_tasks.h"
#include "dataplane/replication/replication_tasks.h"
#include "dataplane/shard/idle_strategy.h"
#include "dataplane/shard/placement.h"
#include "dataplane/uring/uring_transport.h"

namespace switchyard {
namespace {

// Descriptors that clients may not take: for the admin server, files, and each shard's own.
constexpr std::size_t kReservedDescriptors = 64;
constexpr std::size_t kDescriptorsAShard =
    2 + std::max(disk::kThreadDiskDescriptors, disk::kUringDiskDescriptors);

constexpr std::size_t kPeersAShard = std::size_t{2} * cluster::kLastNode;
// Connections over DPDK need no descriptor.
constexpr std::size_t kBypassConnections = 10'000'000;
// TCP's own buffers may take this part of --max-memory again.
constexpr std::size_t kBypassMemoryShare = 4;

Result<Limits> resolve_limits(Limits limits, std::size_t shards, bool bypasses, bool has_peers) {
  const std::size_t descriptors = io::raise_descriptor_limit();
  const std::size_t reserved = kReservedDescriptors + Broker::descriptors_for_requests() +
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

// A shard and its thread. The transport is made on that thread, as io_uring needs, and the shard
// too, so that their memory comes from that thread's heap and NUMA node.
struct Broker::Runner {
  Result<> set_up(Broker& broker, const BrokerSettings& settings, Backend backend,
                  ShardIndex index) {
    pthread_setname_np(pthread_self(), fmt::format("shard-{}", index).c_str());
    pthread_getcpuclockid(pthread_self(), &cpu_clock);
    if (Result<> pinned = pin_thread({&settings.shard_cpus[index], 1}); !pinned) return pinned;
    prefer_prompt_wakeups();
    io::KernelSources sources{.doorbell = broker.fabric_.port(index).doorbell.descriptor()};
    for (const io::ListeningSocket& socket : broker.sockets_)
      sources.listeners.push_back(socket.descriptor.get());
    auto made =
        backend == Backend::uring ? uring::make_transport(sources) : epoll::make_transport(sources);
    if (!made) return made.error();
    transport = std::move(*made);
    Doorbell& doorbell = broker.fabric_.port(index).doorbell;
    auto opened = backend == Backend::uring ? disk::make_uring_disk(settings.log_folder, doorbell)
                                            : disk::make_thread_disk(settings.log_folder, doorbell);
    if (!opened) return opened.error();
    disk = std::move(*opened);
    if (broker.bypass_) {
      Result<std::unique_ptr<tcp::Device>> queue = broker.bypass_->port().take_queue(index);
      if (!queue) return queue.error();
      transport = std::make_unique<MixedTransport>(
          std::move(*queue), broker.bypass_->shared(), index, std::move(transport),
          sources.listeners.size() + (settings.affiliation ? 1 : 0),
          io::raise_descriptor_limit() - kReservedDescriptors - descriptors_for_requests(), clock);
    }
    if (broker.layers_) {
      transport = std::make_unique<layers::LayeredTransport>(std::move(transport), *broker.layers_,
                                                             index, clock);
    }
    return {};
  }

  void run(Fabric& fabric, ShardIndex index, durable::Share share, IdleSettings settings,
           bool shares_cpu, bool polls_device) {
    shard.emplace(fabric, index, *transport, *disk, clock, std::move(share));
    IdleStrategy idle(*shard, settings, shares_cpu, polls_device);
    for (Duration wait{0}; !fabric.has_shut_down();) wait = idle.after(shard->run_once(wait));
    shard->runtime.tasks.abandon();
    disk->abandon();
  }

  SteadyClock clock;
  std::unique_ptr<io::Transport> transport;
  std::unique_ptr<io::Disk> disk;
  std::optional<Shard> shard;
  clockid_t cpu_clock = 0;
  std::promise<Result<>> outcome;
  std::jthread thread;
};

Broker::Broker(ShardSettings settings, std::vector<io::ListeningSocket> sockets)
    : fabric_(std::move(settings)), sockets_(std::move(sockets)) {
  for (std::size_t index = 0; index < sockets_.size(); ++index) {
    listeners_.push_back({sockets_[index].bound, fabric_.settings.listeners[index].anonymous});
  }
}

Broker::~Broker() { stop(); }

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
    broker->listeners_[index].description = describe(listeners[index]);
  if (settings.affiliation ||
      !std::all_of(listeners.begin(), listeners.end(), std::mem_fn(&ListenerSettings::is_plain)))
    broker->layers_ = std::make_unique<layers::Commons>(std::move(*loaded), shards);
  if (Result<> recovered = broker->recover(settings); !recovered) return recovered.error();
  Result<> started = broker->start_shards(
      settings, settings.backend == Backend::epoll ? Backend::epoll : Backend::uring);
  if (!started && settings.backend == Backend::automatic) {
    broker->fallback_reason_ = started.error().message;
    started = broker->start_shards(settings, Backend::epoll);
  }
  if (!started) return started.error();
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
  Result<durable::Estate> estate = durable::open_estate(**folder, placement);
  if (!estate) return estate.error();
  for (const durable::Share& share : estate->shares) {
    if (const Result<> known = cluster::check_epoch_caches(share.state.metadata); !known)
      return Error{fmt::format("{}: {}", settings.log_folder.string(), known.error().message)};
  }
  estate_ = std::make_unique<durable::Estate>(std::move(*estate));
  return {};
}

const std::vector<std::string>& Broker::recovery_remarks() const { return estate_->remarks; }

Result<> Broker::await_serving() {
  Doorbell& doorbell = fabric_.starter_doorbell;
  for (doorbell.arm(); !fabric_.is_serving(); doorbell.arm()) {
    const log::Health health = storage_health();
    if (health == log::Health::failed) return Error{"cannot start: the disk has failed"};
    if (health == log::Health::full && estate_->if_disk_is_full) return *estate_->if_disk_is_full;
    doorbell.wait(std::chrono::seconds(1));
  }
  return {};
}

// No shard runs until all can, so that a failure leaves nothing to undo.
Result<> Broker::start_shards(const BrokerSettings& settings, Backend backend) {
  backend_ = backend;
  std::promise<bool> all_set_up;
  const std::shared_future<bool> may_run = all_set_up.get_future();
  Result<> outcome;
  for (ShardIndex index = 0; index < shards() && outcome; ++index) {
    Runner& runner = *runners_.emplace_back(std::make_unique<Runner>());
    const IdleSettings idle = settings.idle;
    const bool shares_cpu = std::count(settings.shard_cpus.begin(), settings.shard_cpus.end(),
                                       settings.shard_cpus[index]) > 1;
    std::future<Result<>> set_up = runner.outcome.get_future();
    runner.thread = std::jthread([=, this, &runner, &settings] {
      runner.outcome.set_value(runner.set_up(*this, settings, backend, index));
      if (may_run.get())
        runner.run(fabric_, index, std::move(estate_->shares[index]), idle, shares_cpu,
                   bypass_ != nullptr);
    });
    outcome = set_up.get();
  }
  all_set_up.set_value(static_cast<bool>(outcome));
  if (!outcome) runners_.clear();
  return outcome;
}

Result<> Broker::reload(const BrokerSettings& settings) {
  Result<Limits> limits = resolve_limits(settings.limits, shards(), bypass_ != nullptr,
                                         fabric_.settings.node.has_value());
  if (!limits) return limits.error();
  Result<layers::Listeners> loaded = load_layers(numbered_listeners(settings));
  if (!loaded) return loaded.error();
  SWITCHYARD_ASSERT(loaded->size() == listeners_.size());
  if (Result<> set = controls_.set_limits(*limits); !set) return set;
  if (!layers_) return {};
  layers_->replace(std::move(*loaded));
  if (!run_everywhere(fabric_, [](std::size_t) { return command::review_certificates(); }))
    return stopping();
  return {};
}

std::vector<std::pair<std::string_view, std::uint64_t>> Broker::layer_refusals() const {
  std::vector<std::pair<std::string_view, std::uint64_t>> counts;
  for (int index = 0; index < static_cast<int>(framing::Refusal::count); ++index) {
    const auto refusal = static_cast<framing::Refusal>(index);
    counts.emplace_back(name_of(refusal), layers_ ? layers_->total(refusal) : 0);
  }
  return counts;
}

void Broker::stop() {
  fabric_.begin_shutdown();
  // This frees the ports at once, though a ring may hold on to a socket for a while after exit.
  for (const io::ListeningSocket& socket : sockets_) shutdown(socket.descriptor.get(), SHUT_RDWR);
  for (const auto& runner : runners_) {
    if (runner->thread.joinable()) runner->thread.join();
  }
}

Duration Broker::cpu_time(std::size_t shard) const {
  timespec time{};
  clock_gettime(runners_[shard]->cpu_clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace switchyard
