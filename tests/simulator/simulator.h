// A whole broker on one thread: its shards and route writer take turns in an order drawn from a
// seed, against a simulated network and clock. A shard that goes to sleep is not run until
// something wakes it, so a lost wake-up shows as a stall.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "control/routes/route_writer.h"
#include "dataplane/shard/shard.h"
#include "tests/simulator/client.h"
#include "tests/simulator/clock.h"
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
  ~Simulator();

  Fabric& fabric() { return fabric_; }
  Network& network() { return network_; }
  Lan& lan() { return *lan_; }
  Instant now() const { return clock_.now(); }
  Shard& shard(std::size_t index) { return runners_[index].shard; }
  const std::vector<std::string>& log() const { return log_; }

  // A client that has not connected yet.
  Client& add_client(Client::Options options);

  // Gives one turn to a shard, the route writer or a client. False when none has anything to do.
  bool step();
  // Steps until nothing is left to do at the present time.
  void settle();
  // Lets time pass, settling whenever a timer falls due or a frame arrives.
  void advance(Duration duration);

 private:
  struct Runner {
    Runner(Simulator& simulator, ShardIndex index);

    SimulatedTransport transport;
    Shard shard;
    Duration wait{0};
    Instant wakes_at;
  };

  bool is_runnable(const Runner& runner) const;
  void run(Runner& runner);
  bool route_changes_wait();

  Random& random_;
  SimulatedClock clock_;
  Network network_{random_};
  Fabric fabric_;
  RouteFeed route_feed_{fabric_};
  NoticeFeed notice_feed_{fabric_};
  RouteWriter route_writer_{route_feed_};
  std::unique_ptr<Lan> lan_;
  std::deque<Runner> runners_;
  std::deque<Client> clients_;
  std::vector<std::string> log_;
  std::size_t laggard_ = 0;  // The actor that gets few turns for now.
};

}  // namespace switchyard::testing
