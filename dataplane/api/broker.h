// The dataplane as the control plane sees it: listeners, and a pinned thread for each shard.
#pragma once

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "dataplane/api/backup.h"
#include "dataplane/api/bypass.h"
#include "dataplane/api/catalog_controls.h"
#include "dataplane/api/check_feed.h"
#include "dataplane/api/controls.h"
#include "dataplane/api/feeds.h"
#include "dataplane/api/link_controls.h"
#include "dataplane/api/node_controls.h"
#include "dataplane/api/quarantine_controls.h"
#include "dataplane/api/settings.h"
#include "dataplane/api/stream_controls.h"
#include "dataplane/api/subscription_controls.h"
#include "dataplane/api/traffic_controls.h"
#include "dataplane/api/view_controls.h"

namespace switchyard {

namespace layers {
class Commons;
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

  // Listens, recovers the log, and starts the shards. Each feed needs a reader from then until
  // `stop` has returned.
  static Result<std::unique_ptr<Broker>> start(const BrokerSettings& settings);
  // How many descriptors clients leave for admin requests that wait.
  static std::size_t descriptors_for_requests();
  // The feeds' readers must have stopped.
  ~Broker();

  // Returns once the shards have restored what was stored, and accept clients.
  Result<> await_serving();
  // What recovery cut off, for the log.
  const std::vector<std::string>& recovery_remarks() const;
  // Sends what has been taken, tells every client, and waits for the shards to finish.
  void stop();

  // Takes up new limits, certificates and lists of proxies, or changes nothing. The listeners must
  // be the same otherwise. One thread at a time.
  Result<> reload(const BrokerSettings& settings);

  Controls& controls() { return controls_; }
  StreamControls stream_controls() { return StreamControls(fabric_); }
  SubscriptionControls subscription_controls() { return SubscriptionControls(fabric_); }
  ViewControls view_controls() { return ViewControls(fabric_); }
  LinkControls link_controls() { return LinkControls(fabric_); }
  CatalogControls catalog_controls() { return CatalogControls(fabric_); }
  QuarantineControls quarantine_controls() { return QuarantineControls(fabric_); }
  TrafficControls traffic_controls() { return TrafficControls(fabric_); }
  // Only for a node of a cluster.
  NodeControls node_controls() { return {fabric_, *layers_}; }
  Result<std::unique_ptr<LogCut>> cut_log() { return LogCut::take(fabric_); }
  CheckFeed& check_feed() { return check_feed_; }
  LoginFeed& login_feed() { return login_feed_; }
  RouteFeed& route_feed() { return route_feed_; }
  NoticeFeed& notice_feed() { return notice_feed_; }

  // Any thread.
  ShardIndex shards() const { return fabric_.shards(); }
  const Stats& stats(std::size_t shard) { return fabric_.port(shard).stats; }
  template <typename Which>
  std::uint64_t total(Which which) const {
    return fabric_.total(which);
  }
  Histogram::Sum sum(Histogram Stats::*which) const { return fabric_.sum(which); }
  // How many connections PROXY, TLS and WebSocket have refused, for every reason.
  std::vector<std::pair<std::string_view, std::uint64_t>> layer_refusals() const;
  // The worst of the shards'.
  log::Health storage_health() const { return fabric_.storage_health(); }
  Duration cpu_time(std::size_t shard) const;
  Limits limits() const { return fabric_.limits(); }
  const std::string& version() const { return fabric_.settings.version; }
  const std::vector<Listener>& listeners() const { return listeners_; }
  std::string_view backend_name() const {
    return bypass_ ? "dpdk" : backend_ == Backend::uring ? "io_uring" : "epoll";
  }
  // Null without DPDK.
  Bypass* bypass() { return bypass_.get(); }
  // Why `automatic` did not give io_uring, or nothing.
  const std::string& fallback_reason() const { return fallback_reason_; }
  bool is_stopping() const { return fabric_.is_shutting_down(); }

 private:
  struct Runner;

  Broker(ShardSettings settings, std::vector<io::ListeningSocket> sockets);
  Result<> open_bypass(const BypassSettings& settings, std::vector<io::Endpoint> endpoints);
  Result<> recover(const BrokerSettings& settings);
  Result<> start_shards(const BrokerSettings& settings, Backend backend);

  Fabric fabric_;
  RouteFeed route_feed_{fabric_};
  NoticeFeed notice_feed_{fabric_};
  LoginFeed login_feed_{fabric_};
  CheckFeed check_feed_{fabric_};
  Controls controls_{fabric_};
  std::vector<io::ListeningSocket> sockets_;
  std::vector<Listener> listeners_;               // The kernel's, then DPDK's.
  std::unique_ptr<layers::SharedLayers> layers_;  // Null when nothing needs TLS or another layer.
  std::unique_ptr<Bypass> bypass_;
  Backend backend_ = Backend::uring;
  std::string fallback_reason_;
  std::unique_ptr<durable::RecoveredState> restored_;
  std::vector<std::unique_ptr<Runner>> runners_;
};

}  // namespace switchyard
