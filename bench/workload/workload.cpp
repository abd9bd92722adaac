#include "bench/workload/workload.h"

#include <fmt/core.h>

#include <algorithm>

namespace switchyard::bench {
namespace {

constexpr std::size_t kRegions = 10;

}  // namespace

bool Workload::needs_mqtt() const {
  return is_shared || retains || persistent_publishers || persistent_subscribers ||
         uses_websocket || !view.empty() || qos == mqtt::Qos::exactly_once ||
         version == mqtt::Version::v5 || subscriber_version == mqtt::Version::v5;
}

std::size_t Workload::audience_of(std::size_t device) const {
  return (is_interleaved ? device : device / devices_per_publisher) %
         std::max<std::size_t>(audiences, 1);
}

std::vector<std::size_t> Workload::devices_of(std::size_t audience) const {
  const std::size_t run = is_interleaved ? 1 : devices_per_publisher;
  std::vector<std::size_t> found;
  for (std::size_t first = audience * run; first < devices(); first += audiences * run) {
    for (std::size_t device = first; device < first + run; ++device) found.push_back(device);
  }
  return found;
}

char Workload::region_of(std::size_t device) const {
  if (routing == Routing::by_region) return kRegionNames[audience_of(device)];
  return kRegionNames[(routing == Routing::by_device ? device / audiences : device) % kRegions];
}

std::string Workload::describe(std::size_t client) const {
  if (client < subscribers()) return fmt::format("subscriber {}", client);
  return fmt::format("publisher {}", client - subscribers());
}

}  // namespace switchyard::bench
