#include "dataplane/admin/system_topics.h"

#include <fmt/core.h>

#include <algorithm>

#include "dataplane/routing/router.h"

namespace switchyard {

SystemTopics::SystemTopics(Runtime& runtime, Router& router)
    : runtime_(runtime), router_(router), started_(runtime.now) {}

void SystemTopics::update() {
  const Fabric& fabric = runtime_.fabric;
  const std::uint64_t connected = fabric.total(Stat::clients_connected);
  // The shards count on while their counters are read.
  const std::uint64_t sessions = std::max(connected, fabric.total(Stat::sessions));
  const std::uint64_t received = fabric.total(Stat::publishes_received);
  const std::uint64_t sent = fabric.total(Stat::publishes_sent);
  const std::uint64_t retained = fabric.total(Stat::retained);
  most_clients_ = std::max(most_clients_, connected);

  const std::pair<Bytes, std::uint64_t> figures[] = {
      {"clients/connected", connected},
      {"clients/active", connected},
      {"clients/disconnected", sessions - connected},
      {"clients/inactive", sessions - connected},
      {"clients/total", sessions},
      {"clients/maximum", most_clients_},
      {"clients/expired", fabric.total(Stat::sessions_expired)},
      {"messages/received", received + fabric.total(Stat::other_packets_received)},
      {"messages/sent", sent + fabric.total(Stat::other_packets_sent)},
      {"publish/messages/received", received},
      {"publish/messages/sent", sent},
      {"publish/messages/dropped", fabric.total_dropped()},
      {"bytes/received", fabric.total(Stat::bytes_received)},
      {"bytes/sent", fabric.total(Stat::bytes_sent)},
      {"subscriptions/count", fabric.total(Stat::subscriptions)},
      {"retained messages/count", retained},
  };
  set("version", "switchyard version " + fabric.settings.version);
  set("uptime", fmt::format("{} seconds", (runtime_.now - started_) / std::chrono::seconds(1)));
  for (const auto& [name, figure] : figures) set(name, std::to_string(figure));
}

void SystemTopics::set(Bytes name, std::string value) {
  std::string& published = published_[name];
  if (published == value) return;
  published = std::move(value);
  const std::string topic = fmt::format("$SYS/broker/{}", name);
  const std::string packet = mqtt::encode_publish(
      {.topic = topic, .payload = published, .retain = true}, mqtt::Version::v5);
  router_.publish({packet}, {PublishSource::broker}, {});
}

}  // namespace switchyard
