#include "tests/simulator/simulator.h"

#include <algorithm>

#include "dataplane/shard/placement.h"
#include "dataplane/streaming/stream_tasks.h"
#include "dataplane/validation/catalog_tasks.h"
#include "dataplane/view_engine/view_tasks.h"
#include "tests/simulator/lan.h"

namespace switchyard::testing {

ShardSettings usual_settings() {
  ShardSettings settings{
      .shards = 2, .listeners = {{.anonymous = Anonymous::always}}, .version = "1.2.3", .seed = 1};
  settings.limits.max_connections = 1000;
  settings.limits.max_memory_bytes = 1024 * kMiB;
  settings.sampled_topics = 64;
  return settings;
}

Simulator::Runner::Runner(Simulator& simulator, ShardIndex index, durable::RecoveredShard recovered)
    : transport(simulator.network_), disk(simulator.drive_, simulator.random_),
      shard(simulator.fabric(), index,
            simulator.broker_->lan ? static_cast<io::Transport&>(simulator.lan().transports[index])
                                   : transport,
            disk, simulator.clock_, std::move(recovered)) {}

Simulator::Simulator(Random& random, ShardSettings settings, const LanSettings* lan)
    : next_settings(std::move(settings)), random_(random) {
  if (lan != nullptr) clock_.instant = lan->broker_start;
  SWITCHYARD_ASSERT(start(lan));
  while (!fabric().is_serving()) step_or_wait();
}

Simulator::~Simulator() = default;

Simulator::Broker::Broker(ShardSettings settings) : fabric(std::move(settings)) {}

Simulator::Broker::~Broker() = default;

Result<> Simulator::start() { return start(nullptr); }

Result<> Simulator::start(const LanSettings* lan) {
  // A directory's figures belong to one run.
  const stream::Directory* const directory = next_settings.directory.get();
  for (const auto& [name, space] : directory->spaces) space.bytes->store(0);
  for (const auto& [id, stream] : directory->streams) {
    for (const auto& gauge : stream->gauges) gauge->bytes.set(0);
  }
  broker_ = std::make_unique<Broker>(next_settings);
  durable::Placement placement = placement_for(fabric());
  placement.gives_up = gives_up;
  Result<durable::RecoveredState> restored = durable::recover_state(drive_, placement);
  if (!restored) {
    broker_.reset();
    return restored.error();
  }
  log_.insert(log_.end(), restored->remarks.begin(), restored->remarks.end());
  if (lan != nullptr)
    broker_->lan = std::make_unique<Lan>(random_, clock_, fabric(), network_, *lan);
  for (ShardIndex index = 0; index < fabric().shards(); ++index)
    broker_->runners.emplace_back(*this, index, std::move(restored->shards[index]));
  return {};
}

void Simulator::kill() {
  network_.break_all();
  broker_.reset();
}

void Simulator::cut_power() {
  kill();
  drive_.cut_power();
}

void Simulator::stop() {
  fabric().begin_shutdown();
  while (!fabric().has_shut_down()) step_or_wait();
  kill();
}

void Simulator::run_on(std::size_t shard, Task task) {
  run_everywhere(
      [&](std::size_t each) { return each == shard ? task : Task([] { return Progress::done; }); });
}

void Simulator::run_everywhere(const std::function<Task(std::size_t)>& make) {
  std::size_t left = fabric().shards();
  for (std::size_t shard = 0; shard < fabric().shards(); ++shard) {
    fabric().post(shard, [&left, task = make(shard)](TaskContext& there) {
      const Progress progress = task(there);
      if (progress == Progress::done) --left;
      return progress;
    });
  }
  while (left != 0) step_or_wait();
}

void Simulator::install(std::shared_ptr<const stream::Directory> directory) {
  next_settings.directory = std::move(directory);
  run_everywhere([&](std::size_t) { return command::open_partitions(next_settings.directory); });
  run_everywhere([&](std::size_t) { return command::follow(next_settings.directory); });
}

void Simulator::install(std::shared_ptr<const views::Directory> directory) {
  next_settings.views = std::move(directory);
  for (const auto& step : command::install_views(*next_settings.views)) run_everywhere(step);
}

void Simulator::install(std::shared_ptr<const catalog::Directory> directory) {
  next_settings.events = std::move(directory);
  for (const auto& step : command::install_events(*next_settings.events)) run_everywhere(step);
}

stream::Offsets Simulator::fence(const stream::Stream& stream) {
  stream::Offsets offsets(stream.partitions());
  std::string error;
  run_everywhere([&](std::size_t) { return command::fence(stream.id); });
  run_everywhere([&](std::size_t) { return command::settle(stream, offsets, error); });
  SWITCHYARD_ASSERT(error.empty());
  return offsets;
}

Instant Simulator::next_wake() const {
  Instant next = Instant::max();
  for (const Runner& runner : broker_->runners) next = std::min(next, runner.wakes_at);
  return next;
}

void Simulator::step_or_wait() {
  if (!step()) clock_.instant = std::max(next_wake(), clock_.now());
}

Client& Simulator::add_client(Client::Options options) {
  return clients_.emplace_back(network_, std::move(options));
}

bool Simulator::is_runnable(const Runner& runner) const {
  const bool has_events =
      broker_->lan ? clock_.now() >=
                         broker_->lan->ethernet.queue(Ethernet::server, runner.shard.runtime.index)
                             .next_event()
                   : runner.transport.has_events();
  return runner.wait == Duration::zero() || !runner.shard.runtime.doorbell.is_armed() ||
         clock_.now() >= runner.wakes_at || has_events || runner.disk.has_finished_jobs();
}

void Simulator::run(Runner& runner) {
  const std::size_t work = runner.shard.run_once(runner.wait);
  runner.wait = {work == 0 ? runner.shard.prepare_to_sleep() : Duration::zero()};
  if (broker_->lan)
    runner.wait =
        std::min(runner.wait, broker_->lan->transports[runner.shard.runtime.index].longest_wait());
  runner.wakes_at = clock_.now() + runner.wait;
  drain_notices(fabric(), [&](Bytes line) { log_.emplace_back(line); });
}

bool Simulator::route_changes_wait() {
  for (std::size_t index = 0; index < fabric().shards(); ++index) {
    if (fabric().port(index).route_changes.has_records()) return true;
  }
  return false;
}

// The actors are the shards, their disks, the route writer, the clients, and their machine if there
// is a LAN. One of the first three kinds lags for a while, as a descheduled thread would, which
// opens the windows that races need.
bool Simulator::step() {
  std::deque<Runner>& runners = broker_->runners;
  const std::size_t writer = 2 * runners.size();
  const std::size_t actors = writer + 1 + clients_.size() + (broker_->lan ? 1 : 0);
  const auto try_actor = [&](std::size_t actor) {
    if (actor > writer + clients_.size()) return broker_->lan->dialer.step();
    if (actor > writer) return clients_[actor - writer - 1].step();
    if (actor < writer && actor >= runners.size())
      return !disk_stalls && runners[actor - runners.size()].disk.step();
    if (actor == writer && fabric().payload_checks.has_mail()) {
      catalog::Validator validator{catalog::Validator::kOffShard};
      return drain_payload_checks(fabric(), validator) != 0;
    }
    if (actor == writer ? !route_changes_wait() : !is_runnable(broker_->runners[actor]))
      return false;
    if (actor == writer) {
      drain_route_changes(fabric());
      fabric().trie.reclaim();
    }
    if (actor < writer) run(broker_->runners[actor]);
    return true;
  };
  // Time never stands quite still between two turns.
  clock_.instant += Duration(100);
  if (random_.one_in(200)) laggard_ = random_.below(writer + 2);
  const std::size_t first = random_.below(random_.one_in(2) ? writer + 1 : actors);
  for (std::size_t offset = 0; offset < actors; ++offset) {
    const std::size_t actor = (first + offset) % actors;
    if (actor != laggard_ && try_actor(actor)) return true;
  }
  return laggard_ < actors && try_actor(laggard_);
}

void Simulator::settle() {
  constexpr std::size_t kStepsOfALivelock = 5'000'000;
  for (std::size_t steps = 0; step(); ++steps) SWITCHYARD_ASSERT(steps < kStepsOfALivelock);
}

void Simulator::advance(Duration duration) {
  const Instant end = clock_.now() + duration;
  for (settle(); clock_.now() < end; settle()) {
    const Instant next = broker_->lan ? std::min(end, broker_->lan->next_event()) : end;
    clock_.instant = std::max(std::min(next, next_wake()), clock_.now());
  }
}

}  // namespace switchyard::testing
