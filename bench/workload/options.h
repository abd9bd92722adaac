// What one run of the load generator was asked to do.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "bench/workload/workload.h"
#include "dataplane/base/time.h"
#include "dataplane/io/socket.h"

namespace switchyard::bench {

// What the flags change in a preset.
struct Overrides {
  double scale = 1;
  std::optional<std::size_t> publishers;
  std::optional<std::size_t> subscribers;
  std::optional<std::size_t> topics;  // Of each publisher.
  std::optional<Routing> routing;
  std::optional<int> qos;
  std::optional<std::size_t> payload_bytes;
  std::optional<std::size_t> batch;
  std::optional<std::size_t> window;
  std::optional<std::size_t> inflight;
  std::optional<std::size_t> rate;
  std::optional<mqtt::Version> version;
  std::optional<mqtt::Version> subscriber_version;
  bool interleave = false;
  bool shared = false;
  bool properties = false;
  bool retain = false;
  bool persistent = false;
  bool persistent_subscribers = false;
  bool tls = false;
  bool websocket = false;
  bool user_per_client = false;
  bool through_view = false;
};

struct Options {
  std::string scenario;
  Overrides shape;

  io::Endpoint broker{"127.0.0.1", 1883};
  std::optional<io::Endpoint> subscriber_broker;  // Another node, for the subscribers.
  std::vector<pid_t> broker_pids;
  std::string dpdk_address;  // Empty: the clients use the kernel's sockets.
  std::string dpdk_eal;
  std::optional<std::string> bare_disk;  // A folder to write to, in place of a broker.

  std::string protocol = "mqtt";
  bool resumes_tls = true;
  std::optional<std::string> username;
  std::optional<std::string> password;
  std::vector<std::string> publisher_ids;
  std::vector<std::string> subscriber_ids;
  std::optional<std::string> filter;  // In place of the one for the whole fleet.
  bool keeps_state = false;           // Sessions and retained messages, before and after the run.

  Duration warm_up = std::chrono::seconds(1);
  Duration duration = std::chrono::seconds(5);
  Duration timeout = std::chrono::seconds(10);
  std::optional<std::size_t> messages;  // In place of a duration.
  bool sweeps = false;
  Duration max_latency = std::chrono::milliseconds(10);  // The p99 at which a sweep ends.
};

}  // namespace switchyard::bench
