#include "tests/simulator/simulator.h"

#include <algorithm>

#include "tests/simulator/lan.h"

namespace switchyard::testing {

ShardSettings usual_settings() {
  ShardSettings settings{
      .shards = 2, .listeners = {{.anonymous = Anonymous::always}}, .version = "1.2.3", .seed = 1};
  settings.limits.max_connections = 1000;
  settings.limits.max_memory_bytes = 1024 * kMiB;
  return settings;
}

Simulator::Runner::Runner(Simulator& simulator, ShardIndex index)
    : transport(simulator.network_),
      shard(simulator.fabric_, index,
            simulator.lan_ ? static_cast<io::Transport&>(simulator.lan_->transports[index])
                           : transport,
            simulator.clock_) {}

Simulator::Simulator(Random& random, ShardSettings settings, const LanSettings* lan)
    : random_(random), fabric_(std::move(settings)) {
  if (lan != nullptr) {
    clock_.instant = lan->broker_start;
    lan_ = std::make_unique<Lan>(random, clock_, fabric_, network_, *lan);
  }
  for (ShardIndex index = 0; index < fabric_.shards(); ++index) runners_.emplace_back(*this, index);
}

Simulator::~Simulator() = default;

Client& Simulator::add_client(Client::Options options) {
  return clients_.emplace_back(network_, std::move(options));
}

bool Simulator::is_runnable(const Runner& runner) const {
  const bool has_events =
      lan_ ? clock_.now() >= lan_->ethernet.queue(Ethernet::server, runner.shard.index).next_event()
           : runner.transport.has_events();
  return runner.wait == Duration::zero() || !runner.shard.doorbell.is_armed() ||
         clock_.now() >= runner.wakes_at || has_events;
}

void Simulator::run(Runner& runner) {
  const std::size_t work = runner.shard.run_once(runner.wait);
  runner.wait = {work == 0 ? runner.shard.prepare_to_sleep() : Duration::zero()};
  if (lan_) runner.wait = std::min(runner.wait, lan_->transports[runner.shard.index].patience());
  runner.wakes_at = clock_.now() + runner.wait;
  notice_feed_.drain([&](Bytes line) { log_.emplace_back(line); });
}

bool Simulator::route_changes_wait() {
  for (std::size_t index = 0; index < fabric_.shards(); ++index) {
    if (fabric_.port(index).route_changes.has_records()) return true;
  }
  return false;
}

// The actors are the shards, then the route writer, then the clients, then their machine if there
// is a LAN. One of the first two kinds lags for a while, as a descheduled thread would, which opens
// the windows that races need.
bool Simulator::step() {
  const std::size_t writer = runners_.size();
  const std::size_t actors = writer + 1 + clients_.size() + (lan_ ? 1 : 0);
  const auto try_actor = [&](std::size_t actor) {
    if (actor > writer + clients_.size()) return lan_->dialer.step();
    if (actor > writer) return clients_[actor - writer - 1].step();
    if (actor == writer ? !route_changes_wait() : !is_runnable(runners_[actor])) return false;
    if (actor == writer) route_writer_.run_once();
    if (actor < writer) run(runners_[actor]);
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
    Instant next = lan_ ? std::min(end, lan_->next_event()) : end;
    for (const Runner& runner : runners_) next = std::min(next, runner.wakes_at);
    clock_.instant = std::max(next, clock_.now());
  }
}

}  // namespace switchyard::testing
