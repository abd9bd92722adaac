#include "dataplane/replication/replication_tasks.h"

#include <fmt/core.h>

#include "dataplane/replication/module.h"

namespace switchyard::cluster {

Result<> check_epoch_caches(const std::map<std::uint64_t, std::string>& stored) {
  constexpr int kKnown = static_cast<unsigned char>(LeaderEpochCache::kVersion);
  for (const auto& [key, text] : stored) {
    if (!Replica::is_store_key(key) || text.empty()) continue;
    if (const int version = static_cast<unsigned char>(text[0]); version > kKnown) {
      return Error{
          fmt::format("a replica's lineage has version {}, and this program reads up to {}: use a "
                      "newer Switchyard",
                      version, kKnown)};
    }
  }
  return {};
}

Task refresh_gauges() {
  return [token = std::optional<std::uint32_t>(), deadline = Instant()](
             Runtime& runtime, RemoteGauges& gauges) mutable {
    if (!token) {
      token = gauges.poll();
      deadline = runtime.now + std::chrono::seconds(1);
    }
    return gauges.has_answers(*token) || runtime.now >= deadline ? Progress::done
                                                                 : Progress::waiting;
  };
}

Task drain_stream(stream::StreamId id, std::string& error) {
  return [id, &error, deadline = std::optional<Instant>()](Runtime& runtime,
                                                           Producers& producers) mutable {
    if (!deadline) deadline = runtime.now + std::chrono::seconds(5);
    if (producers.is_idle(id)) return Progress::done;
    if (runtime.now < *deadline) return Progress::waiting;
    error = "a partition of the stream takes no messages at present";
    return Progress::done;
  };
}

}  // namespace switchyard::cluster
