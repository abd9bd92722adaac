// What a running broker tells of itself.
#include "dataplane/api/broker.h"
#include "dataplane/api/node_admin.h"
#include "dataplane/broker/bypass.h"
#include "dataplane/runtime/fabric.h"

namespace switchyard {

std::vector<std::pair<std::string_view, std::uint64_t>> Broker::layer_refusals() const {
  std::vector<std::pair<std::string_view, std::uint64_t>> counts;
  for (int index = 0; index < static_cast<int>(framing::RejectReason::count); ++index) {
    const auto refusal = static_cast<framing::RejectReason>(index);
    counts.emplace_back(name_of(refusal), layers_ ? layers_->total(refusal) : 0);
  }
  return counts;
}

NodeAdmin Broker::node_admin() { return {fabric_, *layers_}; }
log::Health Broker::storage_health() const { return fabric_.storage_health(); }
Limits Broker::limits() const { return fabric_.limits(); }
const std::string& Broker::version() const { return fabric_.settings.version; }
bool Broker::is_stopping() const { return fabric_.is_shutting_down(); }

Histogram::Sum Broker::sum(Histogram Stats::*which) const {
  Histogram::Sum all;
  for (const Stats* const each : stats_) all.add(each->*which);
  return all;
}

std::optional<Broker::DpdkStatus> Broker::dpdk_status() const {
  if (!bypass_) return std::nullopt;
  const dpdk::Port& port = bypass_->port();
  const auto [ring_full, no_buffer, errors] = port.losses();
  DpdkStatus status{
      port.description(),
      port.is_up(),
      {},
      {{"device_ring_full", ring_full}, {"device_no_buffer", no_buffer}, {"device_error", errors}}};
  for (std::size_t shard = 0; shard < shards(); ++shard)
    status.counters.push_back(&bypass_->shared().counters(shard));
  return status;
}

}  // namespace switchyard
