// The routes by which a node describes itself.
#include "control/rest/route.h"

namespace switchyard {
namespace {

Json describe_storage(const Call& call) {
  const Broker& broker = call.services.broker;
  const auto snapshot = call.snapshot();
  std::uint64_t bytes = 0;
  for (const auto& entry : snapshot->directory.streams) bytes += stored_bytes(*entry.second);
  return Json::Object{{"health", health_name(broker.storage_health())},
                      {"fsync", call.services.fsync == Fsync::always ? "always" : "interval"},
                      {"streams", snapshot->directory.streams.size()},
                      {"partitions", snapshot->partitions},
                      {"subscriptions", snapshot->subscriptions},
                      {"stream_bytes", bytes},
                      {"backlog_bytes", broker.total(Stat::backlog_bytes)}};
}

double seconds_of(Duration time) { return std::chrono::duration<double>(time).count(); }

Json describe_totals(const Broker& broker) {
  return Json::Object{{"clients", broker.total(Stat::clients_connected)},
                      {"sessions", broker.total(Stat::sessions)},
                      {"subscriptions", broker.total(Stat::subscriptions)},
                      {"retained", broker.total(Stat::retained)},
                      {"messages_received", broker.total(Stat::publishes_received)},
                      {"messages_sent", broker.total(Stat::publishes_sent)},
                      {"received_bytes", broker.total(Stat::bytes_received)},
                      {"sent_bytes", broker.total(Stat::bytes_sent)}};
}

Json describe_drops(const Broker& broker) {
  Json::Object drops;
  for (std::uint8_t index = 0; DropCause{index} != DropCause::count; ++index)
    drops.push_back({std::string(name_of(DropCause{index})), broker.total(DropCause{index})});
  return drops;
}

Json describe_latency(const Broker& broker) {
  Json::Array bounds;
  for (std::size_t bucket = 0; bucket < Histogram::kBounds; ++bucket)
    bounds.emplace_back(seconds_of(Histogram::bound(bucket)));
  const auto counts_of = [&](Histogram Stats::*which) {
    const Histogram::Sum sum = broker.sum(which);
    return Json::Array(sum.counts.begin(), sum.counts.end());
  };
  return Json::Object{{"bounds_seconds", std::move(bounds)},
                      {"turn", counts_of(&Stats::turns)},
                      {"commit", counts_of(&Stats::commits)}};
}

HttpAnswer get_status(const Call& call) {
  Broker& broker = call.services.broker;
  Json::Array shards;
  for (std::size_t shard = 0; shard < broker.shards(); ++shard) {
    const Stats& stats = broker.stats(shard);
    shards.emplace_back(Json::Object{{"shard", shard},
                                     {"cpu_seconds", seconds_of(broker.cpu_time(shard))},
                                     {"busy_seconds", seconds_of(stats.turns.time())},
                                     {"messages_received", stats[Stat::publishes_received].get()},
                                     {"messages_sent", stats[Stat::publishes_sent].get()},
                                     {"clients", stats[Stat::clients_connected].get()},
                                     {"memory_bytes", stats[Stat::memory_bytes].get()}});
  }
  const Duration uptime = SteadyClock().now() - call.services.started;
  return json_answer(Json::Object{
      {"version", broker.version()},
      {"io", broker.backend_name()},
      {"uptime", std::to_string(uptime / std::chrono::seconds(1)) + 's'},
      {"uptime_seconds", seconds_of(uptime)},
      {"users", call.services.registry.snapshot()->acl_snapshot->users.size()},
      {"token", Json::Object{{"name", call.actor},
                             {"role", kRoleNames[static_cast<std::size_t>(call.role)]}}},
      {"storage", describe_storage(call)},
      {"totals", describe_totals(broker)},
      {"drops", describe_drops(broker)},
      {"latency", describe_latency(broker)},
      {"shards", std::move(shards)}});
}

}  // namespace

std::vector<ApiRoute> node_routes() {
  // clang-format off
  return {
      {"GET", "/v1/status", Role::read, scope::kHere,
       "The version, the back end, storage and each shard's load", get_status, "Status"},
      {"GET", "/v1/openapi.json", Role::read, scope::kHere, "This document", get_openapi,
       "OpenApi"},
  };
  // clang-format on
}

}  // namespace switchyard
