// What the control plane tells the dataplane at the start.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "dataplane/io/socket.h"
#include "dataplane/shard/settings.h"

namespace switchyard {

enum class Backend : std::uint8_t { automatic, uring, epoll };

struct ListenerSettings {
  io::Endpoint endpoint;
  ListenerRules rules;  // A loopback listener admits anonymous clients whatever these say.
};

struct IdleSettings {
  bool busy_poll = false;
  Duration coalesce = std::chrono::microseconds(200);
};

struct BrokerSettings {
  std::vector<ListenerSettings> listeners;
  std::vector<unsigned> shard_cpus;  // One shard on each; a CPU may repeat.
  Backend backend = Backend::automatic;
  IdleSettings idle;
  Limits limits;
  std::string version;
};

}  // namespace switchyard
