// The routes by which a node describes itself.
#include "control/rest/openapi.h"
#include "control/rest/route.h"

namespace switchyard {
namespace {

Json describe_storage(const Call& call) {
  const Broker& broker = call.services.broker;
  const auto book = call.book();
  std::uint64_t bytes = 0;
  for (const auto& entry : book->directory.streams) bytes += stored_bytes(*entry.second);
  return Json::Object{{"health", health_name(broker.storage_health())},
                      {"fsync", call.services.fsync == Fsync::always ? "always" : "interval"},
                      {"streams", book->directory.streams.size()},
                      {"partitions", book->partitions},
                      {"subscriptions", book->subscriptions},
                      {"stream_bytes", bytes},
                      {"backlog_bytes", broker.total(Stat::backlog_bytes)}};
}

HttpAnswer get_status(const Call& call) {
  Broker& broker = call.services.broker;
  Json::Array shards;
  for (std::size_t shard = 0; shard < broker.shards(); ++shard) {
    const Stats& stats = broker.stats(shard);
    shards.emplace_back(
        Json::Object{{"shard", shard},
                     {"cpu_seconds", std::chrono::duration<double>(broker.cpu_time(shard)).count()},
                     {"clients", stats[Stat::clients_connected].get()},
                     {"memory_bytes", stats[Stat::memory_bytes].get()}});
  }
  const auto seconds = (SteadyClock().now() - call.services.started) / std::chrono::seconds(1);
  return json_answer(Json::Object{{"version", broker.version()},
                                  {"io", broker.backend_name()},
                                  {"uptime", std::to_string(seconds) + 's'},
                                  {"users", call.services.registry.rules()->rulebook->users.size()},
                                  {"storage", describe_storage(call)},
                                  {"shards", std::move(shards)}});
}

HttpAnswer get_openapi(const Call& call) {
  return json_answer(describe_api(all_routes(), call.services.broker.version()));
}

}  // namespace

std::vector<ApiRoute> node_routes() {
  return {
      {"GET", "/v1/status", Role::read, "The version, the back end, storage and each shard's load",
       get_status, "Status"},
      {"GET", "/v1/openapi.json", Role::read, "This document", get_openapi, "OpenApi"},
  };
}

}  // namespace switchyard
