// The dataplane as the control plane sees it: listeners, and a pinned thread for each shard. No
// header in this folder includes one of a shard's modules, so those are free to change.
#pragma once

#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "dataplane/api/backup.h"
#include "dataplane/api/catalog_admin.h"
#include "dataplane/api/link_gateway.h"
#include "dataplane/api/mqtt_admin.h"
#include "dataplane/api/quarantine_admin.h"
#include "dataplane/api/settings.h"
#include "dataplane/api/stream_admin.h"
#include "dataplane/api/subscription_admin.h"
#include "dataplane/api/traffic_admin.h"
#include "dataplane/api/view_admin.h"
#include "dataplane/log/health.h"
#include "dataplane/tcp/ip/counters.h"
#include "dataplane/values/stats.h"

namespace switchyard {

class Bypass;
class NodeAdmin;
struct ShardSettings;

namespace layers {
class SharedLayers;
}
namespace durable {
struct RecoveredState;
}

class Broker {
 public:
  struct Listener {
    io::Endpoint bound;
    Anonymous anonymous;
    std::string description = "MQTT";  // For the log: "MQTT over TLS", say.
  };

  struct DpdkStatus {
    std::string port;  // Its description.
    bool is_up = false;
    std::vector<tcp::StackCounters*> counters;                              // By shard.
    std::vector<std::pair<std::string_view, std::uint64_t>> device_losses;  // Frames, by reason.
  };

  // Descriptors that clients may not take: for the admin server and files.
  static constexpr std::size_t kReservedDescriptors = 64;

  // Listens, recovers the log, and starts the shards.
  static Result<std::unique_ptr<Broker>> start(const BrokerSettings& settings);
  // How many descriptors clients leave for admin requests that wait.
  static std::size_t descriptors_for_requests();
  // Whether their certificates and keys can be loaded.
  static Result<> check_listeners(std::span<const ListenerSettings> listeners);
  // `read_logins` and `read_notices` must have returned.
  ~Broker();

  // Returns once the shards have restored what was stored, and accept clients, or once it
  // `is_interrupted`.
  Result<> await_serving(const std::function<bool()>& is_interrupted);
  // What recovery cut off, for the log.
  const std::vector<std::string>& recovery_remarks() const;
  // Sends what has been taken, tells every client, and waits for the shards to finish.
  void stop();

  // Takes up new limits, certificates and lists of proxies, or changes nothing. The listeners must
  // be the same otherwise. One thread at a time.
  Result<> reload(const BrokerSettings& settings);

  MqttAdmin mqtt_admin() { return MqttAdmin(fabric_); }
  StreamAdmin stream_admin() { return StreamAdmin(fabric_); }
  SubscriptionAdmin subscription_admin() { return SubscriptionAdmin(fabric_); }
  ViewAdmin view_admin() { return ViewAdmin(fabric_); }
  LinkGateway link_gateway() { return LinkGateway(fabric_); }
  CatalogAdmin catalog_admin() { return CatalogAdmin(fabric_); }
  QuarantineAdmin quarantine_admin() { return QuarantineAdmin(fabric_); }
  TrafficAdmin traffic_admin() { return TrafficAdmin(fabric_); }
  // Only for a node of a cluster.
  NodeAdmin node_admin();
  Result<std::unique_ptr<LogCut>> cut_log() { return LogCut::take(fabric_); }

  // Each of these two needs a thread of its own until `stop` has returned, and runs until `until`.
  void read_logins(const std::stop_token& until, const std::function<void(Login)>& take);
  void read_notices(const std::stop_token& until, const std::function<void(Bytes)>& write_to_log);

  // Any thread.
  void answer_login(const Login& login, bool is_correct);
  std::size_t most_unanswered_logins() const;
  std::uint16_t shards() const { return static_cast<std::uint16_t>(stats_.size()); }
  const Stats& stats(std::size_t shard) const { return *stats_[shard]; }
  // The sum of a counter, or of a histogram, over the shards.
  template <typename Which>
  std::uint64_t total(Which which) const {
    std::uint64_t sum = 0;
    for (const Stats* const each : stats_) sum += (*each)[which].get();
    return sum;
  }
  Histogram::Sum sum(Histogram Stats::*which) const;
  // How many connections PROXY, TLS and WebSocket have refused, for every reason.
  std::vector<std::pair<std::string_view, std::uint64_t>> layer_refusals() const;
  // The worst of the shards'.
  log::Health storage_health() const;
  Duration cpu_time(std::size_t shard) const;
  Limits limits() const;
  const std::string& version() const;
  const std::vector<Listener>& listeners() const { return listeners_; }
  std::string_view backend_name() const {
    return bypass_ ? "dpdk" : backend_ == Backend::uring ? "io_uring" : "epoll";
  }
  // Nothing without DPDK.
  std::optional<DpdkStatus> dpdk_status() const;
  // Why `automatic` did not give io_uring, or nothing.
  const std::string& fallback_reason() const { return fallback_reason_; }
  bool is_stopping() const;

 private:
  struct Runner;

  Broker(ShardSettings settings, std::vector<io::ListeningSocket> sockets);
  Result<> open_bypass(const BypassSettings& settings, std::vector<io::Endpoint> endpoints);
  Result<> recover(const BrokerSettings& settings);
  Result<> start_shards(const BrokerSettings& settings, Backend backend);
  void start_workers();

  const std::unique_ptr<Fabric> own_fabric_;
  Fabric& fabric_ = *own_fabric_;
  std::vector<const Stats*> stats_;  // By shard.
  std::vector<io::ListeningSocket> sockets_;
  std::vector<Listener> listeners_;               // The kernel's, then DPDK's.
  std::unique_ptr<layers::SharedLayers> layers_;  // Null when nothing needs TLS or another layer.
  std::unique_ptr<Bypass> bypass_;
  Backend backend_ = Backend::uring;
  std::string fallback_reason_;
  std::unique_ptr<durable::RecoveredState> restored_;
  std::vector<std::unique_ptr<Runner>> runners_;
  std::jthread route_writer_;
  std::jthread payload_checker_;
};

}  // namespace switchyard
