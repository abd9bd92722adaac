#include "dataplane/validation/catalog_tasks.h"

#include "dataplane/runtime/tasks.h"
#include "dataplane/validation/validation.h"

namespace switchyard {

std::vector<std::function<Task(std::size_t)>> command::install_events(
    const catalog::Directory& directory) {
  const auto governing =
      std::make_shared<const std::set<catalog::EventId>>(catalog::governing(directory));
  Task learn = [&directory, governing](Validation& validation) {
    validation.learn(directory, *governing);
  };
  Task route = until_routed([](Validation& validation) { validation.change_routes(); });
  return {[=](std::size_t) { return learn; }, [=](std::size_t) { return route; }};
}

Task query::event_counts(std::map<catalog::EventId, catalog::Counts>& found) {
  return [&](Validation& validation) {
    for (const auto& [id, live] : validation.all()) found[id] = live.counts;
  };
}

Task query::violations(std::vector<catalog::Violation>& found) {
  return [&, next = catalog::EventId{0}](Validation& validation) mutable {
    constexpr std::size_t kEventsATurn = 64;
    std::map<catalog::EventId, const Validation::LiveEvent*> some;
    for (const auto& [id, live] : validation.all()) {
      if (live.noted == 0 || id < next) continue;
      some.emplace(id, &live);
      if (some.size() > kEventsATurn) some.erase(std::prev(some.end()));
    }
    for (const auto& [id, live] : some) {
      for (std::size_t back = 1; back <= live->recent.size(); ++back)
        found.push_back(live->recent[(live->noted - back) % Validation::kViolationsAnEvent]);
      next = id + 1;
    }
    return some.size() < kEventsATurn ? Progress::done : Progress::working;
  };
}

}  // namespace switchyard
