#include "dataplane/api/view_controls.h"

#include "dataplane/api/calls.h"
#include "dataplane/shard/view_errands.h"

namespace switchyard {

Result<> ViewControls::install(const std::shared_ptr<const views::Directory>& directory) {
  for (const auto& step : command::install_views(*directory)) {
    if (!run_everywhere(fabric_, step)) return stopping();
  }
  return {};
}

Result<std::map<views::ViewId, views::Counts>> ViewControls::counts(
    std::span<const views::ViewId> ids) {
  return sum_everywhere(fabric_, query::some_view_counts, ids);
}

Result<std::map<views::ViewId, views::Counts>> ViewControls::counts() {
  return sum_everywhere(fabric_, query::view_counts);
}

Result<std::optional<std::string>> ViewControls::retained_value(const std::string& topic) {
  std::string payload;
  if (!run_on(fabric_, fabric_.owner_of(topic), query::retained_payload(topic, payload)))
    return stopping();
  return payload.empty() ? std::nullopt : std::optional(std::move(payload));
}

}  // namespace switchyard
