// What one run of the load generator was asked to do.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "dataplane/base/time.h"
#include "dataplane/io/socket.h"
#include "dataplane/mqtt/protocol.h"

namespace switchyard::bench {

struct Options {
  std::string scenario;
  io::Endpoint broker{"127.0.0.1", 1883};
  std::optional<io::Endpoint> subscriber_broker;  // Another node, for the subscribers.
  std::vector<pid_t> broker_pids;
  std::string dpdk_address;  // Empty: the clients use the kernel's sockets.
  std::string dpdk_eal;
  bool tls = false;
  std::optional<std::string> bare_disk;  // A folder to write to, in place of a broker.

  std::string protocol = "mqtt";
  mqtt::Version version = mqtt::Version::v311;
  std::optional<std::string> username;
  std::optional<std::string> password;
  std::vector<std::string> publisher_ids;
  std::vector<std::string> subscriber_ids;
  std::string filter = "$sub/bench/fleet/all";  // What `consume` subscribes to.
  bool persistent = false;
  bool through_view = false;
  bool retain = false;

  Duration warm_up = std::chrono::seconds(1);
  Duration duration = std::chrono::seconds(5);
  Duration timeout = std::chrono::seconds(10);
  std::optional<std::size_t> messages;  // In place of a duration.
  double scale = 1;
  std::size_t payload_bytes = 64;
  std::optional<std::size_t> window_messages;
  std::size_t messages_per_second = 10'000;
};

}  // namespace switchyard::bench
