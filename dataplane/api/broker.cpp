#include "dataplane/api/broker.h"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/socket.h>

#include <algorithm>
#include <functional>
#include <future>
#include <optional>
#include <random>

#include "dataplane/admin/commands.h"
#include "dataplane/api/node_admin.h"
#include "dataplane/api/platform.h"
#include "dataplane/broker/bypass.h"
#include "dataplane/broker/listeners.h"
#include "dataplane/broker/mixed_transport.h"
#include "dataplane/broker/shard_calls.h"
#include "dataplane/broker/workers.h"
#include "dataplane/connections/certificate_review.h"
#include "dataplane/connections/connections.h"
#include "dataplane/disk/folder.h"
#include "dataplane/disk/thread_disk.h"
#include "dataplane/disk/uring_disk.h"
#include "dataplane/epoll/epoll_transport.h"
#include "dataplane/layers/layered_transport.h"
#include "dataplane/peers/peer_tasks.h"
#include "dataplane/protocols/mqtt/logins.h"
#include "dataplane/replication/replication_tasks.h"
#include "dataplane/shard/placement.h"
#include "dataplane/shard/shard_loop.h"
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

  SteadyClock clock;
  std::unique_ptr<io::Transport> transport;
  std::unique_ptr<io::Disk> disk;
  std::shared_ptr<void> shard;
  clockid_t cpu_clock = 0;
  std::promise<Result<>> outcome;
  std::jthread thread;
};

Broker::Broker(ShardSettings settings, std::vector<io::ListeningSocket> sockets)
    : own_fabric_(std::make_unique<Fabric>(std::move(settings))), sockets_(std::move(sockets)) {
  for (ShardIndex index = 0; index < fabric_.shards(); ++index)
    stats_.push_back(&fabric_.port(index).stats);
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

Result<> Broker::await_serving() {
  Doorbell& doorbell = fabric_.starter_doorbell;
  for (doorbell.arm(); !fabric_.is_serving(); doorbell.arm()) {
    const log::Health health = storage_health();
    if (health == log::Health::failed) return Error{"cannot start: the disk has failed"};
    if (health == log::Health::full && restored_->if_disk_is_full)
      return *restored_->if_disk_is_full;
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
        runner.shard =
            run_shard(fabric_, index, *runner.transport, *runner.disk, runner.clock,
                      std::move(restored_->shards[index]), idle, shares_cpu, bypass_ != nullptr);
    });
    outcome = set_up.get();
  }
  all_set_up.set_value(static_cast<bool>(outcome));
  if (!outcome) runners_.clear();
  return outcome;
}

// The route writer has a thread to itself, so that no SUBACK waits behind other control work.
void Broker::start_workers() {
  route_writer_ = std::jthread([this](const std::stop_token& until) {
    using namespace std::chrono_literals;
    prefer_prompt_wakeups();
    Duration longest_sleep{};
    const auto drain = [&] {
      const std::size_t changes = drain_route_changes(fabric_);
      // What the changes replaced can be freed only once no shard reads it.
      longest_sleep = fabric_.trie.reclaim() != 0 ? Duration(10ms) : Duration(1h);
      return changes;
    };
    run_worker("route-writer", until, fabric_.route_writer_doorbell, drain, longest_sleep);
  });
  payload_checker_ = std::jthread([this](const std::stop_token& until) {
    catalog::Validator validator{catalog::Validator::kOffShard};
    run_worker("payload-checks", until, fabric_.checker_doorbell,
               [&] { return drain_payload_checks(fabric_, validator); });
  });
}

void Broker::read_logins(const std::stop_token& until, const std::function<void(Login)>& take) {
  run_worker("logins", until, fabric_.login_doorbell, [&] { return drain_logins(fabric_, take); });
}

void Broker::read_notices(const std::stop_token& until,
                          const std::function<void(Bytes)>& write_to_log) {
  run_worker("log", until, fabric_.logger_doorbell,
             [&] { return drain_notices(fabric_, write_to_log); });
}

void Broker::answer_login(const Login& login, bool is_correct) {
  switchyard::answer_login(fabric_, login, is_correct);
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

std::vector<std::pair<std::string_view, std::uint64_t>> Broker::layer_refusals() const {
  std::vector<std::pair<std::string_view, std::uint64_t>> counts;
  for (int index = 0; index < static_cast<int>(framing::RejectReason::count); ++index) {
    const auto refusal = static_cast<framing::RejectReason>(index);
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

NodeAdmin Broker::node_admin() { return {fabric_, *layers_}; }
std::size_t Broker::most_unanswered_logins() const { return shards() * Logins::kMostWaiting; }
log::Health Broker::storage_health() const { return fabric_.storage_health(); }
Limits Broker::limits() const { return fabric_.limits(); }
const std::string& Broker::version() const { return fabric_.settings.version; }
bool Broker::is_stopping() const { return fabric_.is_shutting_down(); }

Histogram::Sum Broker::sum(Histogram Stats::*which) const {
  Histogram::Sum all;
  for (const Stats* const each : stats_) all.add(each->*which);
  return all;
}

std::optional<Broker::DpdkStatus> Broker::dpdk_status() const {
  if (!bypass_) return std::nullopt;
  const dpdk::Port& port = bypass_->port();
  const auto [ring_full, no_buffer, errors] = port.losses();
  DpdkStatus status{
      port.description(),
      port.is_up(),
      {},
      {{"device_ring_full", ring_full}, {"device_no_buffer", no_buffer}, {"device_error", errors}}};
  for (std::size_t shard = 0; shard < shards(); ++shard)
    status.counters.push_back(&bypass_->shared().counters(shard));
  return status;
}

Duration Broker::cpu_time(std::size_t shard) const {
  timespec time{};
  clock_gettime(runners_[shard]->cpu_clock, &time);
  return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
}

}  // namespace switchyard
