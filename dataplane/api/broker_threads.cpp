// The broker's threads: one for each shard, and the workers to which the shards hand slow work.
#include <fmt/core.h>
#include <pthread.h>
#include <sys/socket.h>

#include <future>

#include "dataplane/api/broker.h"
#include "dataplane/api/platform.h"
#include "dataplane/broker/bypass.h"
#include "dataplane/broker/mixed_transport.h"
#include "dataplane/broker/workers.h"
#include "dataplane/disk/thread_disk.h"
#include "dataplane/disk/uring_disk.h"
#include "dataplane/epoll/epoll_transport.h"
#include "dataplane/layers/layered_transport.h"
#include "dataplane/protocols/mqtt/logins.h"
#include "dataplane/shard/shard_loop.h"
#include "dataplane/uring/uring_transport.h"

namespace switchyard {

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
      const std::scoped_lock lock(fabric_.trie_writing);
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

std::size_t Broker::most_unanswered_logins() const { return shards() * Logins::kMostWaiting; }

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
