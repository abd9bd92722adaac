#include "dataplane/view_engine/view_tasks.h"

#include "dataplane/view_engine/views.h"

namespace switchyard {

std::vector<std::function<Task(std::size_t)>> command::install_views(
    const views::Directory& directory) {
  Task learn = [&directory](Views& views) { views.learn(directory); };
  Task route = until_routed([](Views& views) { views.change_routes(); });
  Task forget = [](Views& views) { views.forget_removed(); };
  // Each shard needs a `ViewRescan` of its own, since copies of one share a flag.
  const auto rescan = [](std::size_t) -> Task {
    return [own = ViewRescan()](ViewRescans& rescans) mutable { return rescans.advance(own); };
  };
  return {[=](std::size_t) { return learn; }, [=](std::size_t) { return route; }, rescan,
          [=](std::size_t) { return forget; }};
}

Task query::view_counts(std::map<views::ViewId, views::Counts>& found) {
  return [&](Views& views) {
    for (const auto& [id, live] : views.all()) found[id] = live.counts;
  };
}

Task query::some_view_counts(std::map<views::ViewId, views::Counts>& found,
                             std::span<const views::ViewId> ids) {
  return [&found, ids](Views& views) {
    for (const views::ViewId id : ids) {
      if (const LiveView* const live = views.find(id)) found[id] = live->counts;
    }
  };
}

Task query::retained_payload(const std::string& topic, std::string& found) {
  return [&](Retained& retained) { found = retained.payload_of(topic); };
}

}  // namespace switchyard
