// A whole broker on one thread: its shards and route writer take turns in an order drawn from a
// seed, against a simulated network, disk and clock. A shard that goes to sleep is not run until
// something wakes it, so a lost wake-up shows as a stall.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "dataplane/broker/workers.h"
#include "dataplane/shard/shard.h"
#include "tests/simulator/client.h"
#include "tests/simulator/clock.h"
#include "tests/simulator/drive.h"
#include "tests/simulator/network.h"

namespace switchyard::testing {

struct Lan;
struct LanSettings;

// Two shards, one open listener, and room to spare.
ShardSettings usual_settings();

class Simulator {
 public:
  // With `lan`, the shards use their own TCP/IP, and the clients reach them over Ethernet.
  Simulator(Random& random, ShardSettings settings, const LanSettings* lan = nullptr);
  // One of several that share a clock. It has yet to be started.
  Simulator(Random& random, ShardSettings settings, SimulatedClock& clock)
      : next_settings(std::move(settings)), random_(random), clock_(clock) {}
  ~Simulator();

  Fabric& fabric() { return broker_->fabric; }
  Drive& drive() { return drive_; }
  Network& network() { return network_; }
  Lan& lan() { return *broker_->lan; }
  Instant now() const { return clock_.now(); }
  Shard& shard(std::size_t index) { return broker_->runners[index].shard; }
  const std::vector<std::string>& log() const { return log_; }

  // A client that has not connected yet.
  Client& add_client(Client::Options options);

  // Gives one turn to a shard, the route writer or a client. False when none has anything to do.
  bool step();
  bool is_running() const { return broker_ != nullptr; }
  // When the first of its shards wakes by itself.
  Instant next_wake() const;
  // Steps until nothing is left to do at the present time.
  void settle();
  // Lets time pass, settling whenever a timer falls due or a frame arrives.
  void advance(Duration duration);

  // Runs tasks to their end, as the control plane would. Everything else goes on meanwhile.
  void run_on(std::size_t shard, Task task);
  void run_everywhere(const std::function<Task(std::size_t)>& make);
  // The directory is also that of the next start.
  void install(std::shared_ptr<const stream::Directory> directory);
  void install(std::shared_ptr<const views::Directory> directory);
  void install(std::shared_ptr<const catalog::Directory> directory);
  stream::Offsets fence(const stream::Stream& stream);

  // Each ends the broker, and every connection with it. The first two do so between any two steps.
  void kill();
  void cut_power();
  void stop();
  // Time passes while it is down.
  void wait(Duration duration) { clock_.instant += duration; }
  // Recovers the disk, and starts under `next_settings`. The shards have yet to restore.
  Result<> start();

  ShardSettings next_settings;
  log::GivesUp gives_up;
  bool disk_stalls = false;

 private:
  struct Runner {
    Runner(Simulator& simulator, ShardIndex index, durable::RecoveredShard recovered);

    SimulatedTransport transport;
    SimulatedDisk disk;
    Shard shard;
    Duration wait{0};
    Instant wakes_at;
  };

  struct Broker {
    explicit Broker(ShardSettings settings);
    ~Broker();

    Fabric fabric;
    std::unique_ptr<Lan> lan;
    std::deque<Runner> runners;
  };

  Result<> start(const LanSettings* lan);
  void step_or_wait();
  bool is_runnable(const Runner& runner) const;
  void run(Runner& runner);
  bool route_changes_wait();

  Random& random_;
  SimulatedClock own_clock_;
  SimulatedClock& clock_ = own_clock_;
  Network network_{random_};
  Drive drive_{random_};
  std::unique_ptr<Broker> broker_;
  std::deque<Client> clients_;
  std::vector<std::string> log_;
  std::size_t laggard_ = 0;  // The actor that gets few turns for now.
};

}  // namespace switchyard::testing
