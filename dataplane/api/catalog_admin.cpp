#include "dataplane/api/catalog_admin.h"

#include <algorithm>

#include "dataplane/admin/publishing.h"
#include "dataplane/api/traffic_admin.h"
#include "dataplane/broker/shard_calls.h"
#include "dataplane/validation/catalog_tasks.h"

namespace switchyard {

Result<> CatalogAdmin::install(const std::shared_ptr<const catalog::Directory>& directory) {
  return run_steps(fabric_, command::install_events(*directory));
}

Result<std::map<catalog::EventId, catalog::Counts>> CatalogAdmin::counts() {
  return sum_everywhere<catalog::EventId, catalog::Counts>(fabric_, query::event_counts);
}

Result<std::vector<catalog::Violation>> CatalogAdmin::violations() {
  Result<std::vector<catalog::Violation>> all =
      gather_everywhere<catalog::Violation>(fabric_, query::violations);
  if (all) std::ranges::stable_sort(*all, std::greater(), &catalog::Violation::time);
  return all;
}

Result<std::optional<Rejection>> CatalogAdmin::first_rejection(
    std::span<const std::string> packets) {
  std::optional<Rejection> found;
  if (!run_on(fabric_, 0, query::first_rejection(packets, found))) return stopping();
  return found;
}

bool CatalogAdmin::is_sampling() const { return fabric_.settings.sampled_topics != 0; }

Result<std::vector<catalog::SampledTopic>> CatalogAdmin::samples() {
  return TrafficAdmin(fabric_).samples({});
}

}  // namespace switchyard
