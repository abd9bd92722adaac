#include "dataplane/api/catalog_controls.h"

#include <algorithm>

#include "dataplane/api/calls.h"
#include "dataplane/api/traffic_controls.h"
#include "dataplane/shard/catalog_errands.h"

namespace switchyard {

Result<> CatalogControls::install(const std::shared_ptr<const catalog::Directory>& directory) {
  for (const auto& step : command::install_events(*directory)) {
    if (!run_everywhere(fabric_, step)) return stopping();
  }
  return {};
}

Result<std::map<catalog::EventId, catalog::Counts>> CatalogControls::counts() {
  return sum_everywhere(fabric_, query::event_counts);
}

Result<std::vector<catalog::Violation>> CatalogControls::violations() {
  Result<std::vector<catalog::Violation>> all =
      gather_everywhere<catalog::Violation>(fabric_, query::violations);
  if (all) std::ranges::stable_sort(*all, std::greater(), &catalog::Violation::time);
  return all;
}

Result<std::optional<Rejection>> CatalogControls::first_rejection(
    std::span<const std::string> packets) {
  std::optional<Rejection> found;
  if (!run_on(fabric_, 0, query::first_rejection(packets, found))) return stopping();
  return found;
}

bool CatalogControls::is_sampling() const { return fabric_.settings.sampled_topics != 0; }

Result<std::vector<catalog::SampledTopic>> CatalogControls::samples() {
  return TrafficControls(fabric_).samples({});
}

}  // namespace switchyard
