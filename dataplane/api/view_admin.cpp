#include "dataplane/api/view_admin.h"

#include "dataplane/broker/shard_calls.h"
#include "dataplane/view_engine/view_tasks.h"

namespace switchyard {

Result<> ViewAdmin::install(const std::shared_ptr<const views::Directory>& directory) {
  return run_steps(fabric_, command::install_views(*directory));
}

Result<std::map<views::ViewId, views::Counts>> ViewAdmin::counts(
    std::span<const views::ViewId> ids) {
  return sum_everywhere<views::ViewId, views::Counts>(
      fabric_, [&](auto& found) { return query::some_view_counts(found, ids); });
}

Result<std::map<views::ViewId, views::Counts>> ViewAdmin::counts() {
  return sum_everywhere<views::ViewId, views::Counts>(fabric_, query::view_counts);
}

Result<std::optional<std::string>> ViewAdmin::retained_value(const std::string& topic) {
  std::string payload;
  if (!run_on(fabric_, fabric_.owner_of(topic), query::retained_payload(topic, payload)))
    return stopping();
  return payload.empty() ? std::nullopt : std::optional(std::move(payload));
}

}  // namespace switchyard
