#include "dataplane/shard/view_errands.h"

#include "dataplane/shard/shard.h"
#include "dataplane/shard/view_survey.h"

namespace switchyard {

std::vector<std::function<Task(std::size_t)>> command::install_views(
    const views::Directory& directory) {
  Task learn = [&directory](Shard& shard) {
    shard.views.learn(directory);
    return Progress::done;
  };
  Task route = change_routes([](Shard& shard) { shard.views.change_routes(); });
  Task forget = [](Shard& shard) {
    shard.views.forget_removed();
    return Progress::done;
  };
  return {[=](std::size_t) { return learn; }, [=](std::size_t) { return route; },
          [](std::size_t) { return Task(ViewSurvey()); }, [=](std::size_t) { return forget; }};
}

Task query::view_counts(std::map<views::ViewId, views::Counts>& found) {
  return [&](Shard& shard) {
    for (const auto& [id, live] : shard.views.all()) found[id] = live.counts;
    return Progress::done;
  };
}

Task query::some_view_counts(std::map<views::ViewId, views::Counts>& found,
                             std::span<const views::ViewId> ids) {
  return [&found, ids](Shard& shard) {
    for (const views::ViewId id : ids) {
      if (const LiveView* const live = shard.views.find(id)) found[id] = live->counts;
    }
    return Progress::done;
  };
}

Task query::retained_payload(const std::string& topic, std::string& found) {
  return [&](Shard& shard) {
    found = shard.retained.payload_of(topic);
    return Progress::done;
  };
}

}  // namespace switchyard
